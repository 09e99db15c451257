#include "model/device.h"

#include <stdlib.h>

const char *const far_end_names[FAR_END_COUNT] = {"unknown", "gpu", "cpu", "switch"};

Device device_blank(void) {
    Device device = {.vulkan_group = NOT_LISTED, .numa_node = NO_NODE, .details = json_object()};
    for (Api api = 0; api < API_COUNT; api++) {
        device.index[api] = NOT_LISTED;
    }
    return device;
}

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

PciAddress pci_address(uint32_t domain, uint32_t bus, uint32_t slot, uint32_t function) {
    PciAddress address = {{0}};
    TEXT_SET(address.text, "%04x:%02x:%02x.%x", domain, bus, slot, function);
    return address;
}

Label link_name(PcieLink link) {
    return link.generation > 0 ? label("Gen%u x%u", link.generation, link.width) : label("unknown");
}

PcieLink link_from_json(const json_t *object, const char *key) {
    const json_t *const link = json_object_get(object, key);
    return (PcieLink){(uint32_t)json_get_integer(link, "gen"), (uint32_t)json_get_integer(link, "width")};
}

void link_to_json(json_t *object, const char *key, PcieLink link) {
    if (link.generation > 0) {
        json_object_set_new(object, key, json_pack("{s:i,s:i}", "gen", link.generation, "width", link.width));
    }
}

Api device_first_api(const Device *device) {
    Api api = 0;
    while (api < API_CPU && device->index[api] == NOT_LISTED) {
        api++;
    }
    return api;
}

bool device_reaches(const Device *device, const Device *peer, Api api) {
    return peer->index[api] != NOT_LISTED && device->peers[api][peer->index[api]];
}

Device *device_list_add(DeviceList *listing) {
    Device *const device = APPEND(listing->devices, listing->device_count);
    *device = device_blank();
    return device;
}

void device_list_free(DeviceList *listing) {
    for (size_t i = 0; i < listing->device_count; i++) {
        json_decref(listing->devices[i].details);
    }
    json_decref(listing->host_facts);
    free(listing->devices);
    *listing = (DeviceList){0};
}
