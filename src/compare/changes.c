#include "compare/changes.h"

#include "model/limits.h"

#include <inttypes.h>
#include <string.h>

/* In the order tried: a card that moved is found by its UUID, one that was replaced by its address, and
 * another machine's by model and order. */
typedef enum { BY_UUID_AND_ADDRESS, BY_UUID, BY_ADDRESS, BY_MODEL, BY_ORDER, MATCH_KEY_COUNT } MatchKey;

static bool agree(const char *a, const char *b) {
    return a[0] != '\0' && strcmp(a, b) == 0;
}

static bool match_by(MatchKey key, const Device *a, const Device *b) {
    const bool same_uuid = agree(a->uuid, b->uuid);
    const bool same_address = agree(a->pci.text, b->pci.text);
    const bool matches[MATCH_KEY_COUNT] = {same_uuid && same_address, same_uuid, same_address,
                                           agree(a->name, b->name), true};
    return matches[key] && a->software == b->software;
}

static bool needs_match(const PairedRun *run, const Device *device) {
    return !is_gpu(run->matches[device->id.index]) &&
           (run->node.gpus[device->id.index].is_card || device->software);
}

void match_gpus(PairedRun *old, PairedRun *new) {
    for (MatchKey key = 0; key < MATCH_KEY_COUNT; key++) {
        FOR_EACH_DEVICE(was, &old->report) {
            FOR_EACH_DEVICE(is, &new->report) {
                if (needs_match(old, was) && needs_match(new, is) && match_by(key, was, is)) {
                    old->matches[was->id.index] = is->id;
                    new->matches[is->id.index] = was->id;
                }
            }
        }
    }
}

/* A fact that only one of the runs knows is no change. */
static void add_change(Comparison *comparison, const char *what, Endpoint device, const char *was,
                       const char *is) {
    if (was[0] != '\0' && is[0] != '\0' && strcmp(was, is) != 0) {
        *APPEND(comparison->changes, comparison->change_count) = (MachineChange){
            .what = text_copy(what), .old = text_copy(was), .new = text_copy(is), .device = device};
    }
}

static const char *driver_state(const SourceState *state) {
    return !state->tried                  ? ""
           : state->cause == CAUSE_NONE   ? state->version
           : cause_is_fault(state->cause) ? "broken"
                                          : "absent";
}

static void add_host_changes(Comparison *comparison, const PairedRun *old, const PairedRun *new) {
    const HostInfo *const was = &old->report.host;
    const HostInfo *const is = &new->report.host;
    add_change(comparison, "host", NO_ENDPOINT, was->name, is->name);
    add_change(comparison, "busmeter", NO_ENDPOINT, old->node.run.version, new->node.run.version);
    add_change(comparison, "CPU", NO_ENDPOINT, was->cpu.model, is->cpu.model);
    add_change(comparison, "system", NO_ENDPOINT, was->os, is->os);
    add_change(comparison, "kernel", NO_ENDPOINT, was->kernel, is->kernel);
    add_change(comparison, "product", NO_ENDPOINT, was->product, is->product);
    add_change(comparison, "firmware", NO_ENDPOINT, was->bios, is->bios);
    for (Source source = 0; source <= SOURCE_NVML; source++) {
        /* NVML's version is the one that people call the driver's. */
        const Label what = label("%s driver", source == SOURCE_NVML ? "NVIDIA" : source_title(source));
        add_change(comparison, what.text, NO_ENDPOINT, driver_state(&old->report.sources[source]),
                   driver_state(&new->report.sources[source]));
    }
    add_change(comparison, "confidential computing", NO_ENDPOINT, was->confidential ? "on" : "off",
               is->confidential ? "on" : "off");
    add_change(comparison, "GPUs", NO_ENDPOINT, label("%u", old->node.run.gpus).text,
               label("%u", new->node.run.gpus).text);
}

/* Each is empty if it is unknown. */
typedef struct {
    Label link, bridge, nvlinks, peers, numa_node, iommu, ecc, power_limit, corrected;
} GpuFacts;

static GpuFacts describe_gpu(const Report *report, const Device *device) {
    GpuFacts facts = {0};
    if (device->links.pcie.loaded.generation > 0) {
        const Hop hop = narrowest_hop(device);
        facts.link = link_name(device->links.pcie.loaded);
        facts.bridge = hop.pci != NULL ? link_name(hop.trained) : label("none");
    }
    if (device->links.nvlink_count > 0) {
        facts.nvlinks = label("%u", active_nvlinks(&device->links));
    }
    if (!report_is_imported(report)) {
        size_t peers = 0;
        FOR_EACH_DEVICE(peer, report) {
            peers += device_reaches(device, peer, device_first_api(device));
        }
        facts.peers = label("%zu", peers);
    }
    if (device->numa_node != NO_NODE) {
        facts.numa_node = label("%d", device->numa_node);
    }
    if (device->iommu != IOMMU_UNREAD) {
        facts.iommu = label("%s", iommu_names[device->iommu]);
    }
    if (IS_KNOWN(device->status.ecc)) {
        facts.ecc = label("%s", device->status.ecc.value ? "on" : "off");
    }
    if (IS_KNOWN(device->status.power_limit_watts)) {
        facts.power_limit = label("%.0f W", device->status.power_limit_watts.value);
    }
    if (IS_KNOWN(device->status.ecc_corrected)) {
        facts.corrected = label("%" PRIu64, device->status.ecc_corrected.value);
    }
    return facts;
}

static void add_gpu_changes(Comparison *comparison, const PairedRun *old, const Device *was,
                            const PairedRun *new) {
    const Endpoint gpu = old->matches[was->id.index];
    const Device *const is = report_device(&new->report, gpu);
    const GpuFacts before = describe_gpu(&old->report, was);
    const GpuFacts after = describe_gpu(&new->report, is);
    add_change(comparison, "number", gpu, endpoint_name(was->id).text, endpoint_name(gpu).text);
    add_change(comparison, "model", gpu, was->name, is->name);
    add_change(comparison, "UUID", gpu, was->uuid, is->uuid);
    add_change(comparison, "PCI address", gpu, was->pci.text, is->pci.text);
    add_change(comparison, "VBIOS", gpu, was->part.vbios, is->part.vbios);
    add_change(comparison, "link", gpu, before.link.text, after.link.text);
    add_change(comparison, "narrowest bridge", gpu, before.bridge.text, after.bridge.text);
    add_change(comparison, "active NVLinks", gpu, before.nvlinks.text, after.nvlinks.text);
    /* Another count of GPUs changes every GPU's count of peers, and is listed only once. */
    if (old->node.run.gpus == new->node.run.gpus) {
        add_change(comparison, "direct peers", gpu, before.peers.text, after.peers.text);
    }
    add_change(comparison, "NUMA node", gpu, before.numa_node.text, after.numa_node.text);
    add_change(comparison, "IOMMU", gpu, before.iommu.text, after.iommu.text);
    add_change(comparison, "ECC", gpu, before.ecc.text, after.ecc.text);
    add_change(comparison, "power limit", gpu, before.power_limit.text, after.power_limit.text);
    add_change(comparison, "corrected ECC errors", gpu, before.corrected.text, after.corrected.text);
    for (Api api = 0; api < API_COUNT; api++) {
        add_change(comparison, label("%s driver", api_titles[api]).text, gpu,
                   json_get_text(was->properties[api], "driver_version"),
                   json_get_text(is->properties[api], "driver_version"));
    }
}

void list_changes(const PairedRun *old, const PairedRun *new, Comparison *comparison) {
    add_host_changes(comparison, old, new);
    FOR_EACH_DEVICE(was, &old->report) {
        if (is_gpu(old->matches[was->id.index])) {
            add_gpu_changes(comparison, old, was, new);
        }
    }
}
