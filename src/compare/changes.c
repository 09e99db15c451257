#include "compare/changes.h"

#include "health/health.h"

#include <string.h>

typedef enum { BY_BOTH, BY_UUID, BY_ADDRESS, BY_MODEL, BY_ORDER, CLUE_COUNT } Clue;

static bool agree(const char *a, const char *b) {
    return a[0] != '\0' && strcmp(a, b) == 0;
}

static bool fits(Clue clue, const Device *a, const Device *b) {
    const bool has_uuid = agree(a->uuid, b->uuid);
    const bool has_address = agree(a->pci.text, b->pci.text);
    const bool fit[CLUE_COUNT] = {has_uuid && has_address, has_uuid, has_address, agree(a->name, b->name),
                                  true};
    return fit[clue] && a->software == b->software;
}

static bool is_present(const Run *run, End end) {
    return run->node.gpus[end].is_card || run->report.devices[end].software;
}

/* A card that moved is followed, one that was replaced is found by its slot, and another machine's by order.
 */
void match_gpus(const Run *old, const Run *new, End matches[DEVICE_MAX]) {
    bool taken[DEVICE_MAX] = {false};
    for (size_t i = 0; i < DEVICE_MAX; i++) {
        matches[i] = NO_MATCH;
    }
    for (Clue clue = 0; clue < CLUE_COUNT; clue++) {
        for (End was = 0; was < (End)old->report.device_count; was++) {
            for (End is = 0; is < (End) new->report.device_count &&matches[was] == NO_MATCH; is++) {
                if (!taken[is] && is_present(old, was) && is_present(new, is) &&
                    fits(clue, &old->report.devices[was], &new->report.devices[is])) {
                    matches[was] = is;
                    taken[is] = true;
                }
            }
        }
    }
}

/* What only one of the runs knows is no change. */
static void add_change(json_t *changes, const char *what, End end, const char *was, const char *is) {
    if (was[0] != '\0' && is[0] != '\0' && strcmp(was, is) != 0) {
        json_t *const change = json_append_object(changes);
        json_put_text(change, "what", what);
        json_put_text(change, "device", end != HOST ? end_name(end).text : NULL);
        json_put_text(change, "old", was);
        json_put_text(change, "new", is);
    }
}

static const char *driver_state(const SourceState *state) {
    const Cause cause = state->error.cause;
    return !state->tried           ? ""
           : cause == CAUSE_NONE   ? state->version
           : cause_is_fault(cause) ? "broken"
                                   : "absent";
}

static void add_host_changes(json_t *changes, const Run *old, const Run *new) {
    static const char *const facts[][2] = {
        {"os", "system"}, {"kernel", "kernel"}, {"product", "product"}, {"bios", "firmware"}};
    add_change(changes, "host", HOST, old->report.host_name, new->report.host_name);
    add_change(changes, "busmeter", HOST, node_text(&old->node, "version"), node_text(&new->node, "version"));
    add_change(changes, "CPU", HOST, old->node.cpu, new->node.cpu);
    for (size_t i = 0; i < COUNT_OF(facts); i++) {
        add_change(changes, facts[i][1], HOST, json_get_text(old->report.host, facts[i][0]),
                   json_get_text(new->report.host, facts[i][0]));
    }
    for (Source source = 0; source <= SOURCE_NVML; source++) {
        /* NVML's version is the one that people call the driver's. */
        add_change(changes, label("%s driver", source == SOURCE_NVML ? "NVIDIA" : source_title(source)).text,
                   HOST, driver_state(&old->report.sources[source]),
                   driver_state(&new->report.sources[source]));
    }
    add_change(changes, "confidential computing", HOST, old->report.confidential ? "on" : "off",
               new->report.confidential ? "on" : "off");
}

typedef enum {
    FACT_LINK,
    FACT_BRIDGE,
    FACT_NVLINKS,
    FACT_PEERS,
    FACT_NODE,
    FACT_IOMMU,
    FACT_ECC,
    FACT_POWER,
    FACT_VULKAN,
    FACT_COUNT
} Fact;

static const char *const fact_names[FACT_COUNT] = {"link",         "narrowest bridge", "active NVLinks",
                                                   "direct peers", "NUMA node",        "IOMMU",
                                                   "ECC",          "power limit",      "Vulkan driver"};

static void describe_links(const Run *run, End end, Label facts[FACT_COUNT]) {
    const Device *const device = &run->report.devices[end];
    if (device->links.loaded.generation > 0) {
        const Hop hop = narrowest_hop(device);
        facts[FACT_LINK] = link_name(device->links.loaded);
        facts[FACT_BRIDGE] = hop.pci != NULL ? link_name(hop.trained) : label("none");
    }
    if (device->links.nvlink_count > 0) {
        facts[FACT_NVLINKS] = label("%u", run->node.gpus[end].nvlinks);
    }
    if (run->report.origin[0] == '\0') {
        size_t peers = 0;
        for (size_t i = 0; i < run->report.device_count; i++) {
            peers += device_reaches(device, &run->report.devices[i], device_first_api(device));
        }
        facts[FACT_PEERS] = label("%zu", peers);
    }
}

static void describe_gpu(const Run *run, End end, Label facts[FACT_COUNT]) {
    const Device *const device = &run->report.devices[end];
    describe_links(run, end, facts);
    if (device->numa_node != NO_NODE) {
        facts[FACT_NODE] = label("%d", device->numa_node);
    }
    facts[FACT_IOMMU] = label("%s", json_get_text(device->details, "iommu"));
    if (json_is_boolean(nvml_fact(device, "ecc"))) {
        facts[FACT_ECC] = label("%s", json_is_true(nvml_fact(device, "ecc")) ? "on" : "off");
    }
    if (json_is_number(nvml_fact(device, "power_limit_watts"))) {
        facts[FACT_POWER] = label("%.0f W", json_number_value(nvml_fact(device, "power_limit_watts")));
    }
    facts[FACT_VULKAN] =
        label("%s", json_get_text(json_object_get(device->details, "vulkan"), "driver_version"));
}

static void add_gpu_changes(json_t *changes, const Run *old, End was, const Run *new, End is) {
    const Device *const before = &old->report.devices[was];
    const Device *const after = &new->report.devices[is];
    add_change(changes, "number", is, end_name(was).text, end_name(is).text);
    add_change(changes, "model", is, before->name, after->name);
    add_change(changes, "UUID", is, before->uuid, after->uuid);
    add_change(changes, "PCI address", is, before->pci.text, after->pci.text);
    Label facts[2][FACT_COUNT] = {0};
    describe_gpu(old, was, facts[0]);
    describe_gpu(new, is, facts[1]);
    /* The count of peers falls with the count of GPUs, which is told once. */
    if (old->node.card_count != new->node.card_count) {
        facts[0][FACT_PEERS] = facts[1][FACT_PEERS];
    }
    for (Fact fact = 0; fact < FACT_COUNT; fact++) {
        add_change(changes, fact_names[fact], is, facts[0][fact].text, facts[1][fact].text);
    }
}

json_t *list_changes(const Run *old, const Run *new, const End *matches) {
    json_t *const changes = json_array();
    add_host_changes(changes, old, new);
    add_change(changes, "GPUs", HOST, label("%zu", old->node.card_count).text,
               label("%zu", new->node.card_count).text);
    for (End was = 0; was < (End)old->report.device_count; was++) {
        if (matches[was] != NO_MATCH) {
            add_gpu_changes(changes, old, was, new, matches[was]);
        }
    }
    return changes;
}
