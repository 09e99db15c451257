#include "model/device.h"

#include "model/field_json.h"
#include "util/units.h"

const char *const iommu_names[IOMMU_UNREAD] = {"off", "passthrough", "translated", "unknown"};

#define RECORD ApiOrdinals
#define ORDINAL_FIELD(api, name, title, capabilities) {FIELD_AS(name, of[api]), .most = DEVICE_MAX - 1},
static FIELD_TABLE(ordinal_fields, "apis",
    API_TABLE(ORDINAL_FIELD));
#undef RECORD

#define RECORD PartIdentity
FIELD_TABLE(part_fields, "part",
    {FIELD(serial)},
    {FIELD(part_number)},
    {FIELD(module)},
    {FIELD(vbios)});
#undef RECORD

static json_t *write_peers(const void *record) {
    const Device *const device = record;
    json_t *lists = NULL;
    for (Api api = 0; api < API_COUNT; api++) {
        if (!device_has_api(device, api)) {
            continue;
        }
        lists = lists != NULL ? lists : json_object();
        json_t *const list = json_array_at(lists, api_names[api]);
        for (size_t peer = 0; peer < DEVICE_MAX; peer++) {
            if (device->peers[api][peer]) {
                json_array_append_new(list, json_string(endpoint_name(gpu_endpoint(peer)).text));
            }
        }
    }
    return lists;
}

static void read_peers(void *record, json_t *lists, const JsonPlace *place) {
    json_expect(place, json_is_object(lists), "is not an object");
    for (Api api = 0; api < API_COUNT; api++) {
        const json_t *const list = json_object_get(lists, api_names[api]);
        const JsonPlace *const here = PLACE_OF_KEY(place, api_names[api]);
        const size_t count = list != NULL ? json_list_length(list, DEVICE_MAX, here) : 0;
        for (size_t i = 0; i < count; i++) {
            const Endpoint peer =
                endpoint_named(json_text_of(json_array_get(list, i)), place->source->device_count);
            if (json_expect(here, is_gpu(peer), "names no device that is listed")) {
                ((Device *)record)->peers[api][peer.index] = true;
            }
        }
    }
}

#define RECORD Device
#define PROPERTIES_FIELD(api, name, title, capabilities)                                                     \
    {FIELD_AS(name, properties[api]), .schema = "{\"type\": \"object\"}"},
FIELD_TABLE(device_fields, "device",
    {FIELD(id), .flags = FIELD_REQUIRED},
    {FIELD(name), .flags = FIELD_ALWAYS},
    {FIELD(uuid)},
    {FIELD(luid)},
    {FIELD(luid_nodes), .flags = FIELD_INTERNAL},
    {FIELD_AS("pci", pci.text)},
    {FIELD(host)},
    {INLINE(part, part_fields)},
    {FIELD_AS("apis", ordinal), .table = &ordinal_fields, .flags = FIELD_ALWAYS},
    {COMPUTED("peers"), .write = write_peers, .read = read_peers,
     .schema = "{\"type\": \"object\", \"additionalProperties\": {\"type\": \"array\", \"items\": {\"$ref\": \"#/$defs/endpoint\"}}}"},
    {FIELD(nvidia)},
    {FIELD(software), .flags = FIELD_ALWAYS},
    {FIELD(integrated)},
    {FIELD(selected), .flags = FIELD_ALWAYS},
    {FIELD(repeat), .flags = FIELD_IF_TRUE},
    {FIELD(layered), .flags = FIELD_INTERNAL},
    {FIELD(vulkan_group), .most = DEVICE_MAX - 1},
    {FIELD(numa_node), .flags = FIELD_ALWAYS, .most = NODE_MAX - 1},
    {FIELD(socket)},
    {FIELD(memory_bytes), .most = SIZE_MAX_BYTES},
    {FIELD(cache_bytes), .most = SIZE_MAX_BYTES},
    {FIELD(memory_limit), .flags = FIELD_POSITIVE},
    {INLINE(links, links_fields)},
    {FIELD(iommu), CHOICES(iommu_names), .flags = FIELD_OPTIONAL},
    {FIELD_AS("nvml", status), .table = &device_status_fields},
    API_TABLE(PROPERTIES_FIELD));

void device_set_uuid(Device *device, const uint8_t uuid[16]) {
    device->uuid[0] = '\0';
    for (size_t i = 0; i < 16; i++) {
        TEXT_APPEND(device->uuid, "%s%02x", i == 4 || i == 6 || i == 8 || i == 10 ? "-" : "", uuid[i]);
    }
}

void device_set_luid(Device *device, const uint8_t luid[8], uint32_t nodes) {
    device->luid_nodes = nodes;
    device->luid[0] = '\0';
    for (size_t i = 0; i < 8; i++) {
        TEXT_APPEND(device->luid, "%02x", luid[i]);
    }
}

Api device_first_api(const Device *device) {
    Api api = 0;
    while (api < API_CPU && !device_has_api(device, api)) {
        api++;
    }
    return api;
}

LongLabel describe_part(const PartIdentity *part) {
    const Label module = part->module > 0 ? label("%u", part->module) : (Label){{0}};
    const char *const items[][2] = {{"serial", part->serial},
                                    {"part number", part->part_number},
                                    {"module", module.text},
                                    {"VBIOS", part->vbios}};
    LongLabel text = {{0}};
    FOR_EACH(item, items, COUNT_OF(items)) {
        if ((*item)[1][0] != '\0') {
            TEXT_APPEND(text.text, "%s%s %s", text.text[0] != '\0' ? ", " : "", (*item)[0], (*item)[1]);
        }
    }
    return text;
}
