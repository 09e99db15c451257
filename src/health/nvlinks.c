/* Checks that a GPU has all the NVLinks or XGMI links that its model and its siblings have, at their rate. */
#include "health/check.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

/* The best among the other GPUs of this model, whether or not this job may use them. */
typedef struct {
    uint32_t count, active;
    double rate;
    bool on_switch; /* this GPU counts here too */
} NvlinkSiblings;

static void add_sibling(NvlinkSiblings *siblings, const Device *device, const OtherGpu *other) {
    if (strcmp(other->name, device->name) == 0 && !pci_same_device(&other->pci, &device->pci)) {
        *siblings = (NvlinkSiblings){siblings->count + 1, MAX(siblings->active, other->active_nvlinks),
                                     fmax(siblings->rate, other->nvlink_rate),
                                     siblings->on_switch || other->on_nvlink_switch};
    }
}

static NvlinkSiblings find_siblings(const Report *report, const Device *device) {
    NvlinkSiblings siblings = {.on_switch = reaches_nvlink_switch(&device->links)};
    FOR_EACH_DEVICE(other, report) {
        if (other == device) {
            continue;
        }
        add_sibling(&siblings, device,
                    &(OtherGpu){other->name, other->pci, active_nvlinks(&other->links),
                                fastest_nvlink(&other->links), reaches_nvlink_switch(&other->links), false});
    }
    FOR_EACH(other, report->host.other_gpus, report->host.other_gpu_count) {
        add_sibling(&siblings, device, other);
    }
    return siblings;
}

/* How many links must be active. A driver may leave dead links out of its list. */
static uint32_t nvlinks_due(const Device *device, const NvlinkSiblings *siblings) {
    const GpuModel *const model = gpu_model_of(device);
    const uint32_t listed = (uint32_t)device->links.nvlink_count;
    const uint32_t active = active_nvlinks(&device->links);
    if (siblings->on_switch || gpu_is_module(device)) {
        const uint32_t full = gpu_is_module(device) ? model->nvlinks : 0;
        /* With no link active anywhere, the modules may not be on a board that joins them. */
        return active > 0 || siblings->active > 0 ? MAX(siblings->active, full)
               : siblings->count > 0              ? MIN(full, listed)
                                                  : 0;
    }
    /* Bridges are optional, and one card may have more of them than another; but each comes whole. */
    if (model != NULL && model->form == FORM_BRIDGED) {
        return MIN((uint32_t)round_up(active, model->nvlinks), listed);
    }
    return active > 0 ? siblings->active : 0;
}

/* Returns the finding, if there is one. */
static const Finding *check_count(CheckContext *context, const NvlinkSiblings *siblings) {
    const Device *const device = context->device;
    const GpuModel *const model = gpu_model_of(device);
    const uint32_t active = active_nvlinks(&device->links);
    const uint32_t due = nvlinks_due(device, siblings);
    const bool is_guest = device->links.pcie.slot.generation == 0;
    /* Links that are listed but inactive, where nothing says how many there should be. */
    const bool is_odd =
        active < device->links.nvlink_count && due <= active &&
        (active > 0 ? model == NULL : gpu_is_module(device) && model->nvlinks > 0 && !is_guest);
    if (active >= due && !is_odd) {
        return NULL;
    }
    /* An output does not show where links lead. A guest with part of a mesh lacks a third of them or more, on
     * each of its GPUs. */
    const bool is_part_of_mesh =
        !report_is_imported(context->report) || (siblings->active <= active && 3 * active <= 2 * due);
    const bool may_be_meant = is_odd || (is_guest && !siblings->on_switch && is_part_of_mesh);
    Finding *const finding =
        add_gpu_finding(context, may_be_meant ? FINDING_NVLINK_DOUBT : FINDING_NVLINK_DOWN,
                        " has %u active NVLinks where %zu are %s", active,
                        is_odd ? device->links.nvlink_count : due, is_odd ? "listed" : "expected");
    const char *separator = "; inactive: ";
    FOR_EACH(link, device->links.nvlinks, device->links.nvlink_count) {
        if (!link->active) {
            text_extend(&finding->message, "%s%u", separator, link->index);
            separator = ", ";
        }
    }
    text_extend(&finding->message, ".");
    return finding;
}

static const Finding *check_rate(CheckContext *context, const NvlinkSiblings *siblings) {
    const Device *const device = context->device;
    const GpuModel *const model = gpu_model_of(device);
    const double due =
        fmax(fmax(siblings->rate, fastest_nvlink(&device->links)), model != NULL ? model->nvlink_rate : 0);
    const NvLink *slowest = NULL;
    FOR_EACH(link, device->links.nvlinks, device->links.nvlink_count) {
        if (link->active && link->rate > 0 &&
            link->rate < (slowest != NULL ? slowest->rate : due * LIMIT_SHARE_OF_SIBLING)) {
            slowest = link;
        }
    }
    return slowest == NULL ? NULL
                           : add_gpu_finding(context, FINDING_NVLINK_SLOW,
                                             " has NVLinks that run at %.1f GB/s, where %.1f is expected.",
                                             slowest->rate, due);
}

static bool is_standing_failure(const Report *report, const Finding *finding) {
    return finding != NULL && finding->severity == SEVERITY_FAIL && !is_ignored(report, finding);
}

const char *check_nvlinks(CheckContext *context) {
    const Device *const device = context->device;
    /* MIG turns a card's NVLinks off, and a vGPU is not shown them. */
    if (device->status.mig.value || gpu_is_slice(device) || !device->nvidia) {
        return NOT_APPLICABLE;
    }
    if (report_is_imported(context->report) ? device->links.nvlink_count == 0
                                            : device->status.index.state == FACT_UNREAD) {
        return why_unread(context);
    }
    const NvlinkSiblings siblings = find_siblings(context->report, device);
    const RealFact share = device->status.nvlink_bandwidth_share;
    if (IS_KNOWN(share) && share.value < 1) {
        add_gpu_finding(context, FINDING_NVLINK_MODE,
                        " is in a bandwidth mode that leaves its NVLinks %.0f%% of their rate.",
                        100 * share.value);
        /* Whether the spare links still read as active is unconfirmed. */
        return "a power-saving mode is on";
    }
    bool *const explained = &context->gpus[device->id.index].peers_explained;
    *explained |= is_standing_failure(context->report, check_count(context, &siblings));
    *explained |= is_standing_failure(context->report, check_rate(context, &siblings));
    return active_nvlinks(&device->links) > 0 ? NULL : NOT_APPLICABLE;
}

/* Like GPUs are wired alike. On a switch, every pair has all of the links. */
const char *check_nvlink_topology(CheckContext *context) {
    const DeviceStatus *const own = &context->device->status;
    uint64_t best = 0;
    uint64_t most = 0;
    size_t count = 0;
    FOR_EACH_DEVICE(other, context->report) {
        if (strcmp(other->name, context->device->name) == 0) {
            count += IS_KNOWN(other->status.nvlinks_to_best_peer);
            best = MAX(best, other->status.nvlinks_to_best_peer.value);
            most = MAX(most, other->status.nvlinks_to_all_peers.value);
        }
    }
    const uint64_t full =
        gpu_is_module(context->device) && count > 1 ? gpu_model_of(context->device)->nvlinks : 0;
    if (!IS_KNOWN(own->nvlinks_to_best_peer) || most + full == 0 || context->device->links.nvlink_count > 0 ||
        own->mig.value) {
        return NOT_APPLICABLE;
    }
    const bool has_switch = best >= SWITCHED_NVLINKS && most >= 2 * best;
    const uint64_t to_best = own->nvlinks_to_best_peer.value;
    if (has_switch && to_best < best) {
        add_gpu_finding(context, FINDING_NVLINK_DOWN,
                        " reaches its peers over at most %" PRIu64 " NVLinks, where other GPUs have %" PRIu64
                        ".",
                        to_best, best);
    } else if (to_best > 0 && own->nvlinks_to_all_peers.value < most) {
        add_gpu_finding(context, FINDING_NVLINK_DOUBT,
                        " has %" PRIu64 " NVLinks to its peers in all, where another GPU has %" PRIu64 ".",
                        own->nvlinks_to_all_peers.value, most);
    } else if (to_best < full && own->nvlinks_to_all_peers.value != full) {
        /* A switch gives each pair all of the links, and a mesh divides them among the peers. */
        add_gpu_finding(context, FINDING_NVLINK_DOUBT,
                        " reaches its peers over at most %" PRIu64 " NVLinks, where its model has %" PRIu64
                        ".",
                        to_best, full);
    }
    return NULL;
}

const char *check_xgmi_links(CheckContext *context) {
    const Device *const device = context->device;
    uint64_t most = 0;
    size_t linked = 0;
    size_t alike = 0;
    FOR_EACH_DEVICE(other, context->report) {
        if (!other->nvidia && strcmp(other->name, device->name) == 0) {
            most = MAX(most, other->status.xgmi_links.value);
            linked += other->status.xgmi_links.value > 0;
            alike++;
        }
    }
    /* A card with no count is in no hive. That is odd only where most of its like are in one. */
    const CountFact own = device->status.xgmi_links;
    const bool is_missing =
        IS_KNOWN(own) || (gpu_market(device) == MARKET_DATA_CENTRE && 4 * linked >= 3 * alike);
    if (own.value < most && is_missing) {
        add_gpu_finding(context, FINDING_XGMI_DOWN,
                        " has %" PRIu64 " XGMI links, where a like GPU has %" PRIu64 ".", own.value, most);
    }
    return most > 0 ? NULL : NOT_APPLICABLE;
}
