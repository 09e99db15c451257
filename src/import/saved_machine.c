/* What a saved report says of the machine. */
#include "import/saved.h"
#include "util/units.h"

#include <math.h>
#include <string.h>

#define LINK_NUMBER_MAX 1024
#define DRIVERS_MAX 64

/* Renderers take the entries of these lists for strings. NOLINTNEXTLINE(misc-no-recursion) */
static void check_word_lists(const Fields *owner, const char *name, json_t *value) {
    const bool is_word_list = strcmp(name, "flags") == 0 || strcmp(name, "implausible") == 0;
    for (size_t i = 0; i < json_array_size(value); i++) {
        if (is_word_list && !json_is_string(json_array_get(value, i))) {
            fields_reject(owner, name, "holds something other than text");
        }
        check_word_lists(owner, "", json_array_get(value, i));
    }
    for (void *entry = json_object_iter(value); entry != NULL; entry = json_object_iter_next(value, entry)) {
        check_word_lists(owner, json_object_iter_key(entry), json_object_iter_value(entry));
    }
}

void saved_keep_details(const Fields *fields, const char *const *own_keys, json_t *details) {
    json_object_update(details, fields->object);
    for (; *own_keys != NULL; own_keys++) {
        json_object_del(details, *own_keys);
    }
    check_word_lists(fields, "", details);
}

static void read_host(const Fields *root, Report *report) {
    const Fields host = fields_within(root, "host");
    TEXT_SET(report->host_name, "%s", fields_text(&host, "name"));
    report->confidential = fields_flag(&host, "confidential");
    fields_count(&host, "numa_nodes", NODE_MAX);
    saved_keep_details(&host, (const char *const[]){"name", "confidential", NULL}, report->host);
}

static void read_driver(const Fields *fields, SourceState *state) {
    const char *const status = fields_text(fields, "status");
    Cause cause = fields_choice(fields, "cause", cause_names, CAUSE_COUNT);
    if (cause == CAUSE_NONE && strcmp(status, "ok") != 0) {
        cause = strcmp(status, "broken") == 0 ? CAUSE_FAILED : CAUSE_UNSUPPORTED;
    }
    if (cause == CAUSE_INVALID) {
        fields_reject(fields, "cause", "is not one that a driver can have");
    }
    state->tried = true;
    state->required = fields_flag(fields, "required");
    TEXT_SET(state->version, "%s", fields_text(fields, "version"));
    error_set(&state->error, cause, "%s", fields_text(fields, "reason"));
    state->error.code = (int32_t)json_get_integer(fields->object, "error");
}

static void read_drivers(const Fields *root, Report *report) {
    const size_t count = fields_count(root, "drivers", DRIVERS_MAX);
    for (size_t i = 0; i < count; i++) {
        const Fields fields = fields_item(root, "drivers", i);
        for (Source source = 0; source < SOURCE_COUNT; source++) {
            if (strcmp(fields_code(&fields, "name"), source_name(source)) == 0) {
                read_driver(&fields, &report->sources[source]);
            }
        }
    }
}

static double positive_or_zero(const Fields *fields, const char *key) {
    const double number = fields_positive(fields, key);
    return isnan(number) ? 0 : number;
}

static PcieLink read_pcie_link(const Fields *pcie, const char *key) {
    const Fields link = fields_within(pcie, key);
    return (PcieLink){(uint32_t)fields_integer(&link, "gen", LINK_NUMBER_MAX, 0),
                      (uint32_t)fields_integer(&link, "width", LINK_NUMBER_MAX, 0)};
}

static void read_links(const Fields *device, Links *links) {
    const Fields pcie = fields_within(device, "pcie");
    links->idle = read_pcie_link(&pcie, "idle");
    links->loaded = read_pcie_link(&pcie, "loaded");
    links->maximum = read_pcie_link(&pcie, "maximum");
    links->card = read_pcie_link(&pcie, "card");
    links->slot = read_pcie_link(&pcie, "slot");
    links->chip_to_chip = fields_flag(device, "chip_to_chip");
    links->nvlink_count = (uint32_t)fields_count(device, "nvlinks", NVLINK_MAX);
    for (uint32_t i = 0; i < links->nvlink_count; i++) {
        const Fields fields = fields_item(device, "nvlinks", i);
        NvLink *const link = &links->nvlinks[i];
        link->index = (uint32_t)fields_integer(&fields, "index", NVLINK_MAX - 1, i);
        link->active = fields_flag(&fields, "active");
        link->peer_to_peer = fields_flag(&fields, "peer_to_peer");
        link->sli = fields_flag(&fields, "sli");
        link->rate = positive_or_zero(&fields, "rate");
        link->far_end = fields_choice(&fields, "far_end", far_end_names, FAR_END_COUNT);
        TEXT_SET(link->far_pci.text, "%s", fields_text(&fields, "far_pci"));
    }
}

static void read_device(const Fields *fields, End end, Device *device) {
    static const char *const own_keys[] = {"id",           "name",         "uuid",         "luid",
                                           "pci",          "apis",         "peers",        "nvidia",
                                           "software",     "selected",     "vulkan_group", "numa_node",
                                           "memory_bytes", "integrated",   "cache_bytes",  "memory_limit",
                                           "pcie",         "chip_to_chip", "nvlinks",      NULL};
    if (strcmp(fields_text(fields, "id"), end_name(end).text) != 0) {
        fields_reject(fields, "id", label("is not %s", end_name(end).text).text);
    }
    TEXT_SET(device->name, "%s", fields_text(fields, "name"));
    TEXT_SET(device->uuid, "%s", fields_text(fields, "uuid"));
    TEXT_SET(device->luid, "%s", fields_text(fields, "luid"));
    TEXT_SET(device->pci.text, "%s", fields_text(fields, "pci"));
    const Fields apis = fields_within(fields, "apis");
    for (Api api = 0; api < API_COUNT; api++) {
        device->index[api] = (int32_t)fields_integer(&apis, api_names[api], DEVICE_MAX - 1, NOT_LISTED);
    }
    device->nvidia =
        fields_have(fields, "nvidia") ? fields_flag(fields, "nvidia") : device->index[API_CUDA] != NOT_LISTED;
    device->software = fields_flag(fields, "software");
    device->integrated = fields_flag(fields, "integrated");
    device->selected = fields_flag(fields, "selected") || !fields_have(fields, "selected");
    device->vulkan_group = (int32_t)fields_integer(fields, "vulkan_group", DEVICE_MAX - 1, NOT_LISTED);
    device->numa_node = (int32_t)fields_integer(fields, "numa_node", NODE_MAX - 1, NO_NODE);
    device->memory_bytes = (uint64_t)fields_integer(fields, "memory_bytes", SIZE_MAX_BYTES, 0);
    device->cache_bytes = (uint64_t)fields_integer(fields, "cache_bytes", SIZE_MAX_BYTES, 0);
    device->memory_limit = positive_or_zero(fields, "memory_limit");
    read_links(fields, &device->links);
    saved_keep_details(fields, own_keys, device->details);
}

static void read_peers(const Fields *fields, const Report *report, Device *device) {
    const Fields peers = fields_within(fields, "peers");
    for (Api api = 0; api < API_COUNT; api++) {
        const char *const key = api_names[api];
        const size_t count = fields_count(&peers, key, DEVICE_MAX);
        for (size_t i = 0; i < count; i++) {
            const End peer = fields_end(&peers, key, json_array_get(json_object_get(peers.object, key), i),
                                        report->device_count);
            if (peer != HOST && report->devices[peer].index[api] != NOT_LISTED) {
                device->peers[api][report->devices[peer].index[api]] = true;
            }
        }
    }
}

void saved_read_machine(const Fields *root, Report *report) {
    read_host(root, report);
    read_drivers(root, report);
    const size_t count = fields_count(root, "devices", DEVICE_MAX);
    for (size_t i = 0; i < count; i++) {
        const Fields fields = fields_item(root, "devices", i);
        Device *const device = APPEND(report->devices, report->device_count);
        *device = device_blank();
        read_device(&fields, (End)i, device);
    }
    /* Peers are kept by their numbers under each API, which are only now all known. */
    for (size_t i = 0; i < count; i++) {
        const Fields fields = fields_item(root, "devices", i);
        read_peers(&fields, report, &report->devices[i]);
    }
}
