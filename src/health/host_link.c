/* Checks the rates of a GPU's host link. A circumstance lowers the bar by what it can explain, and no more.
 */
#include "health/causes.h"
#include "health/siblings.h"
#include "model/limits.h"

#include <math.h>

/* What a sound link gives as a rule, as a share of its limit. */
#define USUAL_SHARE 0.88

/* From the best to the worst. */
typedef enum { WAY_SOUND, WAY_HOST_BUSY, WAY_LOW, WAY_IN_GUEST, WAY_FAR, WAY_ODD, WAY_SLOW } WayGrade;

/* One direction of the link. */
typedef struct {
    WayGrade grade;
    TransferResult *copy;
    Label measure; /* what it was held against */
} Way;

/* What the figures prove of the link itself. */
typedef struct {
    double fastest;    /* either way, the aliased copy included */
    double host_share; /* of the link's rate, that the host's memory is shown to leave; 1 without such
                          evidence */
    bool by_alias;
} LinkProof;

static LinkProof prove_link(const Report *report, Endpoint gpu) {
    const double down = judged_rate(report, gpu, HOST);
    const double ordinary = fmax(judged_rate(report, HOST, gpu), down);
    const double aliased = aliased_rate(report, gpu);
    return (LinkProof){fmax(ordinary, aliased), fmin(1, down / aliased), aliased > ordinary};
}

static bool is_proven(const LinkProof *proof, const TransferResult *copy) {
    return proof->fastest >= copy->limit * LINK_SOUND_SHARE;
}

/* With no limit to go by, only the model can say that a lone figure is low. */
static Way grade_by_model(const Report *report, TransferResult *copy) {
    const Device *const device = gpu_of(report, copy);
    const GpuModel *const model = gpu_model_of(device);
    const double rate = rate_of(copy);
    if (is_chip_to_chip(device)) {
        const bool fails =
            rate < CHIP_TO_CHIP_FAIL_RATE && !report_is_imported(report) && !gpu_is_slice(device);
        return (Way){fails                           ? WAY_SLOW
                     : rate < CHIP_TO_CHIP_WARN_RATE ? WAY_LOW
                                                     : WAY_SOUND,
                     copy, label("less than a sound NVLink-C2C gives")};
    }
    if (model != NULL && model->link.generation > 0) {
        const double full = pcie_rate(model->link);
        return (Way){rate < full * FAIL_SHARE ? WAY_LOW : WAY_SOUND, copy,
                     label("%.0f%% of the %.1f that the card's %s carries", 100 * rate / full, full,
                           link_name(model->link).text)};
    }
    return (Way){rate < GEN3_X16_LEAST_RATE ? WAY_LOW : WAY_SOUND, copy,
                 label("less than any Gen3 x16 link gives")};
}

/* A guest cannot see its neighbours, but it can see that its link is whole and free of errors. */
static bool is_guest_on_whole_link(const Report *report, const Device *device) {
    return device->links.pcie.slot.generation == 0 &&
           !link_is_below(device->links.pcie.loaded, link_due(report, device)) &&
           device->status.pcie_replays_gained.value == 0;
}

static WayGrade grade_by_limit(const Report *report, const TransferResult *copy, const LinkProof *proof,
                               double siblings) {
    const Device *const device = gpu_of(report, copy);
    const double share = rate_of(copy) / copy->limit;
    const bool is_odd = rate_of(copy) < siblings * ODD_SHARE;
    if (share >= expected_share(report, copy) && !is_odd) {
        return WAY_SOUND;
    }
    if (is_proven(proof, copy) && !report_is_imported(report) && !is_far_from_memory(report, copy) &&
        share >= fmax(NEIGHBOURS_SHARE, PROVEN_LINK_SHARE * proof->host_share)) {
        return rate_of(copy) < siblings * ODD_SHARE * proof->host_share ? WAY_LOW : WAY_HOST_BUSY;
    }
    /* A slice shares its link with other tenants, and another tool's figure may have had company too. */
    const bool may_only_warn = gpu_is_slice(device) || report_is_imported(report) ||
                               is_tunnelled(&device->links) ||
                               (gpu_market(device) == MARKET_LAPTOP && share >= POWER_SAVING_SHARE);
    if (is_odd) {
        return is_tunnelled(&device->links)           ? WAY_LOW
               : share < FAIL_SHARE && !may_only_warn ? WAY_SLOW
                                                      : WAY_ODD;
    }
    if (share >= NEIGHBOURS_SHARE && !may_only_warn && is_guest_on_whole_link(report, device)) {
        return WAY_IN_GUEST;
    }
    return share >= FAIL_SHARE || may_only_warn ? WAY_LOW : WAY_SLOW;
}

static Way grade(const Report *report, TransferResult *copy, const LinkProof *proof) {
    if (copy == NULL || copy->base.explained) {
        return (Way){.copy = copy};
    }
    const double siblings = best_of_siblings(report, copy);
    Way way = {.copy = copy};
    if (!report->host.confidential && !isnan(copy->limit)) {
        way.grade = grade_by_limit(report, copy, proof, siblings);
        way.measure = label("%.0f%% of the limit of %.1f", 100 * rate_of(copy) / copy->limit, copy->limit);
    } else if (rate_of(copy) < siblings * ODD_SHARE) {
        way.grade = WAY_ODD;
    } else if (!report->host.confidential) {
        way = grade_by_model(report, copy);
    }
    if (way.grade == WAY_ODD) {
        way.measure = label("where a like GPU gives %.1f", siblings);
    }
    if (way.grade > WAY_SOUND && is_far_from_memory(report, copy) &&
        (way.grade < WAY_ODD || rate_of(copy) >= fmin(FAR_MEMORY_RATE, copy->limit * FAR_MEMORY_SHARE))) {
        way.grade = WAY_FAR;
    }
    return way;
}

static void add_explanation(Finding *finding, const Report *report, const Way *worst,
                            const LinkProof *proof) {
    const Device *const device = gpu_of(report, worst->copy);
    const PcieLinks *const pcie = &device->links.pcie;
    if (is_far_from_memory(report, worst->copy)) {
        text_extend(&finding->message, " It is on NUMA node %d, and its host memory on another%s.",
                    device->numa_node, worst->grade == WAY_FAR ? "" : ", which cannot explain so little");
    }
    if (worst->grade == WAY_FAR) {
        return;
    }
    const bool knows_link = pcie->loaded.generation > 0 && !is_chip_to_chip(device);
    if (knows_link) {
        text_extend(&finding->message, " Its link is %s%s.", link_name(pcie->loaded).text,
                    is_tunnelled(&device->links) ? ", through Thunderbolt or USB4" : "");
    }
    if (is_proven(proof, worst->copy)) {
        text_extend(&finding->message, " The link itself carries %.1f GB/s %s.", proof->fastest,
                    proof->by_alias ? "when the copy stays in the CPU's cache" : "the other way");
        if (worst->grade > WAY_HOST_BUSY) {
            text_assign(
                &finding->advice,
                "The link has its full width and speed. Stop other work on the host and run again; if it "
                "stays slow, look at the host's memory, the IOMMU and the link's error counters.");
        }
    } else if (!is_chip_to_chip(device) &&
               !(knows_link && (pcie->slot.generation > 0 || worst->grade < WAY_ODD))) {
        /* No link that is too slow for the faster way can be the cause. */
        add_links_that_explain(finding, proof->fastest);
    }
    if (worst->grade == WAY_IN_GUEST) {
        text_extend(
            &finding->message,
            " The link reads as whole and shows no errors. The slot is hidden, as in a virtual machine, "
            "so other guests may be using the host's memory or its PCIe.");
        text_assign(
            &finding->advice,
            "Run again later. If it stays, ask for another host; to fail on a rate, give it with --min.");
    }
    if (worst->grade > WAY_HOST_BUSY) {
        add_gpu_causes(finding, device, true);
        add_unknown_load(finding, report, device);
    }
}

const char *check_host_link_rate(CheckContext *context) {
    static const FindingCode codes[] = {
        [WAY_HOST_BUSY] = FINDING_HOST_BUSY,    [WAY_LOW] = FINDING_HOST_LINK_LOW,
        [WAY_IN_GUEST] = FINDING_HOST_LINK_LOW, [WAY_FAR] = FINDING_NUMA_PLACEMENT,
        [WAY_ODD] = FINDING_ODD_ONE_OUT,        [WAY_SLOW] = FINDING_HOST_LINK_SLOW};
    const Report *const report = context->report;
    const Endpoint gpu = context->device->id;
    const LinkProof proof = prove_link(report, gpu);
    const Way ways[] = {grade(report, judged_copy(report, HOST, gpu), &proof),
                        grade(report, judged_copy(report, gpu, HOST), &proof)};
    const bool down_is_worse =
        ways[1].grade > ways[0].grade ||
        (ways[1].grade == ways[0].grade && rate_of(ways[1].copy) < rate_of(ways[0].copy));
    const Way *const worst = &ways[down_is_worse];
    GpuState *const state = &context->gpus[gpu.index];
    FOR_EACH(way, ways, COUNT_OF(ways)) {
        if (way->grade > WAY_SOUND) {
            way->copy->base.suspect |= way->grade >= WAY_ODD;
            /* With the limit unknown there is no telling how much it explains. */
            state->host_link_share =
                fmin(state->host_link_share, fmax(0, rate_of(way->copy) / (way->copy->limit * USUAL_SHARE)));
        }
    }
    state->host_is_cause = worst->grade == WAY_HOST_BUSY || worst->grade == WAY_FAR;
    /* A binding that went astray has its finding already. */
    if (worst->grade > WAY_SOUND && !(worst->grade == WAY_FAR && transfer_is_misplaced(worst->copy))) {
        const double other_way = rate_of(ways[!down_is_worse].copy);
        add_explanation(
            add_gpu_finding(context, codes[worst->grade], " gets %.1f GB/s %s the host%s, %s.",
                            rate_of(worst->copy), down_is_worse ? "to" : "from",
                            isnan(other_way) ? "" : label(" (%.1f the other way)", other_way).text,
                            worst->measure.text),
            report, worst, &proof);
    }
    return ways[0].copy == NULL || ways[1].copy == NULL ? NO_LARGE_COPY
           : report->host.confidential && isnan(best_of_siblings(report, ways[0].copy))
               ? excuses[EXCUSE_ENCRYPTED]
               : NULL;
}
