/* Checks of what a GPU's PCIe links and its BAR1 say, whatever was measured over them. */
#include "health/causes.h"
#include "health/check.h"
#include "model/gpu_models.h"
#include "model/limits.h"
#include "util/units.h"

#include <math.h>
#include <string.h>

/* No server's slot for a card of Gen3 or later is this old. */
#define OBSOLETE_GENERATION 2
/* A slot with this share of a card's lanes costs more than most owners know. */
#define FEW_LANES_DIVISOR 4

/* A link that is below what the GPU could have. */
typedef struct {
    Label where;
    PcieLink link, could_be;
} ReducedLink;

/* Names a slot in which the card would be faster: an empty one, or one whose GPU would lose nothing by a
 * swap. */
static void add_better_slot(Finding *finding, const Report *report, const Device *device, PcieLink link) {
    const PcieLink wired = wired_link(device);
    const FreeSlot *best = NULL;
    FOR_EACH(slot, report->host.free_slots, report->host.free_slot_count) {
        if (pcie_rate(lesser_link(slot->link, wired)) >
            pcie_rate(best != NULL ? lesser_link(best->link, wired) : link)) {
            best = slot;
        }
    }
    if (best != NULL) {
        text_extend(&finding->message, " The empty slot at port %s offers %s.", best->pci.text,
                    link_name(best->link).text);
        return;
    }
    FOR_EACH_DEVICE(other, report) {
        const PcieLink theirs = other->links.pcie.slot;
        if (other != device && narrowest_hop(other).pci == NULL &&
            pcie_rate(lesser_link(theirs, wired)) > pcie_rate(link) &&
            pcie_rate(lesser_link(link, wired_link(other))) >= host_link_limit(other) &&
            pcie_rate(wired_link(other)) < pcie_rate(wired)) {
            text_extend(&finding->message, " Swapping it with %s, which needs less, would give it %s.",
                        endpoint_title(report, other->id).text, link_name(lesser_link(theirs, wired)).text);
            return;
        }
    }
}

/* For a link that may be its owner's design: says what it costs, how to declare it, and where to go. */
static void add_cost(Finding *finding, const CheckContext *context, const ReducedLink *reduced) {
    const Device *const device = context->device;
    text_extend(&finding->message,
                " That holds copies over PCIe to %.1f GB/s of %.1f; work within the GPU is not slowed.",
                pcie_rate(reduced->link), pcie_rate(reduced->could_be));
    if (gpu_market(device) != MARKET_LAPTOP && !gpu_is_module(device) && !is_tunnelled(&device->links)) {
        add_better_slot(finding, context->report, device, reduced->link);
    }
    if (gpu_market(device) == MARKET_LAPTOP && context->report->host.on_battery.value) {
        text_extend(&finding->message, " The machine is on battery.");
    }
    if (finding->severity == SEVERITY_WARN) {
        text_extend(&finding->message, " If it is meant, declare it with --expect-link %s=gen%ux%u.",
                    device->pci.text[0] != '\0' ? device->pci.text : endpoint_name(device->id).text,
                    reduced->link.generation, reduced->link.width);
    }
}

/* Whether a like module has a clearly better way to the host. A board wires all its modules alike. */
static bool trails_like_module(const Report *report, const Device *device, PcieLink link) {
    FOR_EACH_DEVICE(other, report) {
        if (gpu_is_module(device) && strcmp(other->name, device->name) == 0 &&
            pcie_rate(link) < host_link_limit(other) * ODD_SHARE) {
            return true;
        }
    }
    return false;
}

/* For a link that trained below what both its ends support. `sees_ends` is false where the slot is hidden. */
static void report_training(CheckContext *context, const ReducedLink *reduced, bool sees_ends) {
    const Device *const device = context->device;
    const PcieLink link = reduced->link;
    const bool lost_lanes = link.width < reduced->could_be.width;
    const bool lost_speed = link.generation < reduced->could_be.generation;
    const GpuMarket market = is_tunnelled(&device->links) ? MARKET_LAPTOP : gpu_market(device);
    const bool fails = market == MARKET_DATA_CENTRE
                           ? sees_ends || (lost_speed && link.generation <= OBSOLETE_GENERATION) ||
                                 trails_like_module(context->report, device, link)
                           : market == MARKET_DESKTOP && ((lost_speed && link.generation == 1) ||
                                                          (sees_ends && lost_lanes && link.width == 1));
    Finding *const finding =
        fails || sees_ends
            ? add_gpu_finding(context,
                              !fails       ? FINDING_PCIE_REDUCED
                              : lost_lanes ? FINDING_PCIE_WIDTH
                                           : FINDING_PCIE_GENERATION,
                              ": %s runs at %s under load, though %s %s.", reduced->where.text,
                              link_name(link).text, sees_ends ? "both its ends support" : "the card supports",
                              link_name(reduced->could_be).text)
            : add_gpu_finding(context, FINDING_PCIE_DOUBT,
                              " runs at %s under load; the card supports %s, and the slot is hidden.",
                              link_name(link).text, link_name(reduced->could_be).text);
    if (fails) {
        add_gpu_causes(finding, device, true);
    } else {
        add_cost(finding, context, reduced);
    }
}

/* Whether a port that supports no more than `link` is itself a fault. */
static bool is_impossible_limit(const CheckContext *context, PcieLink link) {
    const Device *const device = context->device;
    const bool is_older = link.generation < wired_link(device).generation;
    return gpu_market(device) == MARKET_DATA_CENTRE && !is_tunnelled(&device->links) &&
           ((is_older && link.generation == 1) || trails_like_module(context->report, device, link) ||
            (gpu_is_module(device) &&
             ((is_older && link.generation <= OBSOLETE_GENERATION) || link.width <= 2)));
}

static FindingCode code_for_slot(const CheckContext *context, PcieLink link, PcieLink wired) {
    const Device *const device = context->device;
    const bool is_poor =
        link.width * FEW_LANES_DIVISOR <= wired.width || (link.generation == 1 && wired.generation > 1);
    return is_impossible_limit(context, link) ? FINDING_PCIE_LIMIT
           : is_poor && gpu_market(device) != MARKET_LAPTOP && !is_tunnelled(&device->links)
               ? FINDING_PCIE_REDUCED
               : FINDING_PCIE_SLOT;
}

static void check_own_link(CheckContext *context) {
    const Device *const device = context->device;
    const PcieLink loaded = device->links.pcie.loaded;
    const PcieLink wired = wired_link(device);
    PcieLink due = link_due(context->report, device);
    /* A laptop's maker wires as many lanes as it likes, whatever the ends claim. */
    due.width = gpu_market(device) == MARKET_LAPTOP ? loaded.width : due.width;
    if (link_is_below(loaded, due)) {
        report_training(context, &(ReducedLink){label("its link"), loaded, due},
                        device->links.pcie.slot.generation > 0);
    } else if (link_is_below(loaded, wired)) {
        add_cost(add_gpu_finding(context, code_for_slot(context, loaded, wired),
                                 " is a %s card in a %s slot.", link_name(wired).text,
                                 link_name(loaded).text),
                 context, &(ReducedLink){.link = loaded, .could_be = wired});
    }
}

/* An idle link drops its generation, and a desktop's or a laptop's may drop lanes too. What its ends support
 * does not change. Returns whether there was anything to judge. */
static bool check_unloaded_link(CheckContext *context) {
    const Device *const device = context->device;
    const PcieLinks *const pcie = &device->links.pcie;
    /* An output is all there is to go by, so a desktop's lanes are worth a warning there. */
    const bool is_pasted = report_is_imported(context->report);
    const bool may_fail = gpu_market(device) == MARKET_DATA_CENTRE;
    if (!(may_fail || (is_pasted && gpu_market(device) == MARKET_DESKTOP)) || pcie->idle.generation == 0 ||
        (is_pasted && pcie->maximum.generation == 0) || gpu_is_slice(device) ||
        is_tunnelled(&device->links)) {
        return false;
    }
    const PcieLink due = link_due(context->report, device);
    if (declared_link(context->report, device).generation > 0) {
        return true;
    }
    if (pcie->idle.width < due.width) {
        bool trails = false;
        FOR_EACH_DEVICE(other, context->report) {
            trails |= gpu_is_module(device) && strcmp(other->name, device->name) == 0 &&
                      other->links.pcie.idle.width > pcie->idle.width;
        }
        add_gpu_finding(context,
                        pcie->slot.generation == 0 && !trails ? FINDING_PCIE_DOUBT
                        : may_fail                            ? FINDING_PCIE_WIDTH
                                                              : FINDING_PCIE_REDUCED,
                        " has a link of %u lanes, though %s %u.", pcie->idle.width,
                        pcie->slot.generation > 0 ? "both its ends support" : "the card supports", due.width);
    } else if (link_is_below(due, wired_link(device)) && (is_pasted || is_impossible_limit(context, due))) {
        add_gpu_finding(context, code_for_slot(context, due, wired_link(device)),
                        " is a %s card in a %s slot.", link_name(wired_link(device)).text,
                        link_name(due).text);
    }
    Hop hop;
    for (size_t i = 0; hop_at(device, i, &hop); i++) {
        const uint32_t width = device->links.bridges[1 + 2 * i].current.width;
        if (width > 0 && width < hop.supported.width && width < pcie->idle.width) {
            add_gpu_finding(context, may_fail ? FINDING_PCIE_WIDTH : FINDING_PCIE_REDUCED,
                            ": the link above bridge %s has %u lanes, though both its ends support %u.",
                            hop.pci, width, hop.supported.width);
        }
    }
    return true;
}

static const char *check_link(CheckContext *context) {
    const Device *const device = context->device;
    const PcieLink loaded = device->links.pcie.loaded;
    if (is_chip_to_chip(device)) {
        return NOT_APPLICABLE;
    }
    if (loaded.generation == 0) {
        const bool was_judged = check_unloaded_link(context);
        if (report_is_imported(context->report)) {
            return was_judged ? NULL : NOT_SHOWN;
        }
        return context->report->request.passive ? (was_judged ? NULL : excuses[EXCUSE_PASSIVE])
               : gpu_is_busy(device)            ? "the GPU was busy"
                                                : "its link under load is unknown";
    }
    /* The user's word on what the link should be replaces the hardware's. */
    const PcieLink declared = declared_link(context->report, device);
    if (declared.generation == 0) {
        check_own_link(context);
    }
    const Hop hop = narrowest_hop(device);
    if (hop.pci == NULL || pcie_rate(hop.trained) >= pcie_rate(declared)) {
        return NULL;
    }
    if (link_is_below(hop.trained, hop.supported)) {
        report_training(
            context, &(ReducedLink){label("the link above bridge %s", hop.pci), hop.trained, hop.supported},
            true);
    } else {
        add_cost(add_gpu_finding(context,
                                 is_impossible_limit(context, hop.trained) ? FINDING_PCIE_LIMIT
                                                                           : FINDING_PCIE_UPSTREAM,
                                 " has a %s link, but bridge %s above it has only %s.",
                                 link_name(loaded).text, hop.pci, link_name(hop.trained).text),
                 context, &(ReducedLink){.link = hop.trained, .could_be = loaded});
    }
    return NULL;
}

const char *check_pcie_link(CheckContext *context) {
    Report *const report = context->report;
    const Endpoint gpu = context->device->id;
    const size_t first = report->finding_count;
    const char *const skipped = check_link(context);
    /* The reader of a slow figure in one output is looking for this cause in another. */
    const double rate = fmin(judged_rate(report, HOST, gpu), judged_rate(report, gpu, HOST));
    if (report_is_imported(report) && report->finding_count > first &&
        rate >= host_link_limit(context->device) * FAIL_SHARE) {
        text_extend(&report->findings[first].message, " That explains its %.1f GB/s with the host.", rate);
    }
    return skipped;
}

const char *check_bar1(CheckContext *context) {
    const uint64_t own = context->device->status.bar1_total_bytes.value;
    uint64_t largest = 0;
    FOR_EACH_DEVICE(other, context->report) {
        if (other != context->device && gpus_are_alike(context->device, other)) {
            largest = MAX(largest, other->status.bar1_total_bytes.value);
        }
    }
    if (own > 0 && own < largest) {
        add_gpu_finding(context, FINDING_BAR1, " has a BAR1 of %s; a like GPU has %s.", format_size(own).text,
                        format_size(largest).text);
    }
    return own > 0 && largest > 0 ? NULL : NOT_APPLICABLE;
}
