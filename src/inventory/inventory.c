#include "inventory/inventory.h"

#include "inventory/pcie.h"

#include <stdlib.h>
#include <string.h>

typedef enum { BY_UUID, BY_LUID, BY_PCI, IDENTIFIER_COUNT } Identifier;

static const char *identifier(const Device *device, Identifier which) {
    return which == BY_UUID ? device->uuid : which == BY_LUID ? device->luid : device->pci.text;
}

/* The first of `devices` that is the same GPU as `wanted`, passing over those that `api` already lists.
 * `api` is API_COUNT to pass over none. */
static Device *find_match(Device *devices, size_t count, const Device *wanted, Api api) {
    for (Identifier which = 0; which < IDENTIFIER_COUNT; which++) {
        const char *const id = identifier(wanted, which);
        for (size_t i = 0; i < count && id[0] != '\0'; i++) {
            const bool is_other_node = which == BY_LUID && wanted->luid_nodes != 0 &&
                                       devices[i].luid_nodes != 0 &&
                                       wanted->luid_nodes != devices[i].luid_nodes;
            if (strcmp(id, identifier(&devices[i], which)) == 0 && !is_other_node &&
                (api == API_COUNT || devices[i].index[api] == NOT_LISTED)) {
                return &devices[i];
            }
        }
    }
    return NULL;
}

static void add_device(Report *report, const Device *seen) {
    if (report->device_count < DEVICE_MAX) {
        Device *const device = APPEND(report->devices, report->device_count);
        *device = *seen;
        device->details = json_deep_copy(seen->details);
    }
}

static void add_sighting(Report *report, Api api, const Device *seen) {
    Device *const known = find_match(report->devices, report->device_count, seen, api);
    if (known == NULL) {
        add_device(report, seen);
        return;
    }
    known->index[api] = seen->index[api];
    memcpy(known->peers[api], seen->peers[api], sizeof known->peers[api]);
    known->vulkan_group = MAX(known->vulkan_group, seen->vulkan_group);
    if (known->luid[0] == '\0') {
        TEXT_SET(known->luid, "%s", seen->luid);
        known->luid_nodes = seen->luid_nodes;
    }
    json_object_update(known->details, seen->details);
}

/* NVML also sees GPUs that this job may not use, so it adds a device only when CUDA is broken and cannot say.
 */
static void add_management(Report *report, const DeviceList *nvml) {
    const bool cuda_is_broken = cause_is_fault(report->sources[API_CUDA].error.cause);
    for (size_t i = 0; i < nvml->device_count && cuda_is_broken; i++) {
        if (find_match(report->devices, report->device_count, &nvml->devices[i], API_COUNT) == NULL) {
            add_device(report, &nvml->devices[i]);
        }
    }
    for (size_t i = 0; i < report->device_count; i++) {
        Device *const device = &report->devices[i];
        const Device *const managed = find_match(nvml->devices, nvml->device_count, device, API_COUNT);
        if (managed != NULL) {
            device->links = managed->links;
            json_object_update(device->details, managed->details);
        }
    }
}

static int compare_devices(const void *a, const void *b) {
    const Device *const left = a;
    const Device *const right = b;
    const size_t lengths[] = {strlen(left->pci.text), strlen(right->pci.text)};
    const int keys[] = {left->software - right->software,
                        (lengths[0] == 0) - (lengths[1] == 0),
                        (int)lengths[0] - (int)lengths[1], /* a domain may have more than four digits */
                        strcmp(left->pci.text, right->pci.text),
                        left->index[API_CUDA] - right->index[API_CUDA],
                        left->index[API_VULKAN] - right->index[API_VULKAN],
                        left->index[API_D3D12] - right->index[API_D3D12]};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        if (keys[i] != 0) {
            return keys[i];
        }
    }
    return 0;
}

void inventory_merge(const DeviceList lists[SOURCE_COUNT], Report *report) {
    for (Api api = 0; api < API_COUNT; api++) {
        for (size_t i = 0; i < lists[api].device_count; i++) {
            add_sighting(report, api, &lists[api].devices[i]);
        }
    }
    add_management(report, &lists[SOURCE_NVML]);
    for (size_t i = 0; i < report->device_count; i++) {
        pcie_describe(&report->devices[i]);
    }
    if (report->device_count > 0) {
        qsort(report->devices, report->device_count, sizeof *report->devices, compare_devices);
    }
}
