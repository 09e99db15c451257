/* Joins what each source lists into the report's host and its one numbered list of devices. */
#include "inventory/inventory.h"

#include <stdlib.h>
#include <string.h>

typedef enum { BY_UUID, BY_LUID, BY_PCI, IDENTIFIER_COUNT } DeviceIdentifier;

static const char *identifier(const Device *device, DeviceIdentifier which) {
    return which == BY_UUID ? device->uuid : which == BY_LUID ? device->luid : device->pci.text;
}

/* The first of `devices` that is the same GPU as `wanted`, which `source` lists. Two devices of one API are
 * never one GPU, so this skips those that the same API has already listed. */
static Device *find_match(Device *devices, size_t count, const Device *wanted, Source source) {
    for (DeviceIdentifier which = 0; which < IDENTIFIER_COUNT; which++) {
        const char *const id = identifier(wanted, which);
        for (size_t i = 0; i < count && id[0] != '\0'; i++) {
            const bool is_other_node = which == BY_LUID && wanted->luid_nodes != 0 &&
                                       devices[i].luid_nodes != 0 &&
                                       wanted->luid_nodes != devices[i].luid_nodes;
            if (strcmp(id, identifier(&devices[i], which)) == 0 && !is_other_node &&
                (source >= API_COUNT || !device_has_api(&devices[i], source))) {
                return &devices[i];
            }
        }
    }
    return NULL;
}

static void join(Device *known, const Device *listed, Api api) {
    known->ordinal.of[api] = listed->ordinal.of[api];
    memcpy(known->peers[api], listed->peers[api], sizeof known->peers[api]);
    known->properties[api] = json_incref(listed->properties[api]);
    known->vulkan_group = MAX(known->vulkan_group, listed->vulkan_group);
    if (known->luid[0] == '\0') {
        TEXT_SET(known->luid, "%s", listed->luid);
        known->luid_nodes = listed->luid_nodes;
    }
}

static void add_devices(Report *report, Source source, const DeviceList *list) {
    size_t left_out = list->left_out;
    FOR_EACH(listed, list->devices, list->device_count) {
        Device *const known = find_match(report->devices, report->device_count, listed, source);
        if (known == NULL && report->device_count == DEVICE_MAX) {
            left_out++;
        } else if (known == NULL) {
            record_merge(&device_fields, report_add_device(report), listed);
        } else if (source < API_COUNT) {
            join(known, listed, source);
        }
    }
    if (left_out > 0) {
        fprintf(stderr, "busmeter: leaving out %zu of %s's devices, since a report holds at most %d\n",
                left_out, source_title(source), DEVICE_MAX);
    }
}

static int compare_devices(const void *a, const void *b) {
    const Device *const left = a;
    const Device *const right = b;
    const size_t lengths[] = {strlen(left->pci.text), strlen(right->pci.text)};
    const int keys[] = {left->software - right->software, (lengths[0] == 0) - (lengths[1] == 0),
                        (int)lengths[0] - (int)lengths[1], /* a domain may have more than four digits */
                        strcmp(left->pci.text, right->pci.text)};
    int order = 0;
    for (size_t i = 0; i < COUNT_OF(keys) && order == 0; i++) {
        order = keys[i];
    }
    for (Api api = 0; api < API_COUNT && order == 0; api++) {
        order = left->ordinal.of[api] - right->ordinal.of[api];
    }
    return order;
}

/* Turns the device's peers from each API's ordinals into the report's indexes, which must be final. */
static void renumber_peers(const Report *report, Device *device) {
    for (Api api = 0; api < API_COUNT; api++) {
        bool by_index[DEVICE_MAX] = {0};
        for (size_t i = 0; i < report->device_count; i++) {
            const Ordinal peer = report->devices[i].ordinal.of[api];
            by_index[i] = peer != NO_ORDINAL && device->peers[api][peer];
        }
        memcpy(device->peers[api], by_index, sizeof by_index);
    }
}

/* record_merge also copies an empty name, zero CPU counts and a false flag, so keep the report's own. */
static void add_host_facts(HostInfo *host, HostInfo facts) {
    facts.name = host->name;
    facts.cpu = host->cpu;
    facts.confidential |= host->confidential;
    record_merge(&host_fields, host, &facts);
}

bool inventory_is_complete(const DeviceList lists[SOURCE_COUNT], const Report *report) {
    const DeviceList *const cuda = &lists[API_CUDA];
    const DeviceList *const nvml = &lists[SOURCE_NVML];
    bool is_complete = report->sources[API_CUDA].cause == CAUSE_NONE &&
                       report->sources[SOURCE_NVML].cause == CAUSE_NONE && nvml->device_count > 0;
    FOR_EACH(device, nvml->devices, nvml->device_count) {
        is_complete =
            is_complete && find_match(cuda->devices, cuda->device_count, device, SOURCE_NVML) != NULL;
    }
    return is_complete;
}

void inventory_merge(const DeviceList lists[SOURCE_COUNT], Report *report) {
    for (Source source = 0; source < SOURCE_COUNT; source++) {
        add_host_facts(&report->host, lists[source].host);
    }
    for (Api api = 0; api < API_COUNT; api++) {
        add_devices(report, api, &lists[api]);
    }
    /* NVML also sees GPUs that this job may not use, so it adds devices only when CUDA is broken. */
    const DeviceList *const nvml = &lists[SOURCE_NVML];
    if (cause_is_fault(report->sources[API_CUDA].cause)) {
        add_devices(report, SOURCE_NVML, nvml);
    }
    if (report->device_count > 0) {
        qsort(report->devices, report->device_count, sizeof *report->devices, compare_devices);
    }
    FOR_EACH_DEVICE(device, report) {
        device->id = gpu_endpoint((size_t)(device - report->devices));
        renumber_peers(report, device);
        const Device *const managed = find_match(nvml->devices, nvml->device_count, device, SOURCE_NVML);
        if (managed != NULL) {
            record_merge(&links_fields, &device->links, &managed->links);
            record_merge(&device_status_fields, &device->status, &managed->status);
        }
        pcie_describe(device);
    }
}
