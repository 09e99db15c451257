/* Joins what each source lists into the report's host and its one numbered list of devices. */
#include "inventory/inventory.h"

#include "model/result_lookup.h"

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
            if (strcmp(id, identifier(&devices[i], which)) == 0 && !is_other_node && !devices[i].repeat &&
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

/* A layered driver gives no PCI address, makes up a UUID, and puts the card's name within its own. */
static bool is_same_card(const Device *known, const Device *listed) {
    if (!listed->layered) {
        return listed->pci.text[0] != '\0' && strcmp(known->pci.text, listed->pci.text) == 0;
    }
    return !known->layered && (known->luid[0] != '\0' && listed->luid[0] != '\0'
                                   ? strcmp(known->luid, listed->luid) == 0
                                   : known->name[0] != '\0' && strstr(listed->name, known->name) != NULL);
}

/* A second driver may list a card again. CUDA and NVML do not: their devices at one address are MIG
 * instances. */
static bool is_repeat(const Report *report, Source source, const Device *listed) {
    bool found = listed->repeat;
    FOR_EACH_DEVICE(known, report) {
        found = found || (source != API_CUDA && source != SOURCE_NVML && is_same_card(known, listed));
    }
    return found;
}

/* False if the report is full. */
static bool add_device(Report *report, Source source, const Device *listed) {
    Device *const known = find_match(report->devices, report->device_count, listed, source);
    if (known == NULL && report->device_count == DEVICE_MAX) {
        return false;
    }
    if (known == NULL) {
        const bool repeat = is_repeat(report, source, listed);
        Device *const device = report_add_device(report);
        record_merge(&device_fields, device, listed);
        device->repeat = repeat;
    } else if (source < API_COUNT) {
        join(known, listed, source);
    }
    return true;
}

static void add_devices(Report *report, Source source, const DeviceList *list) {
    size_t left_out = list->left_out;
    /* Native drivers go first, so that a layered one is the repeat. */
    for (int layered = 0; layered <= 1; layered++) {
        FOR_EACH(listed, list->devices, list->device_count) {
            left_out += listed->layered == layered && !add_device(report, source, listed);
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

/* CUDA lists no GPU that is in MIG mode without an instance, and an old driver lists one instance and nothing
 * else. A mask could be the reason too, and a GPU that it hides is someone else's. */
static bool is_hidden_by_mig(const Report *report, const Device *gpu) {
    bool uses_mig = gpu->status.mig.value;
    FOR_EACH_DEVICE(device, report) {
        uses_mig = uses_mig || (device_has_api(device, API_CUDA) && device->status.mig.value);
    }
    return uses_mig && report->sources[API_CUDA].tried && getenv("CUDA_VISIBLE_DEVICES") == NULL;
}

static bool is_instance(const Device *device) {
    return device->status.mig_instance.multiprocessors.state != FACT_UNREAD;
}

static void add_other_gpus(Report *report, const DeviceList *nvml) {
    HostInfo *const host = &report->host;
    FOR_EACH(gpu, nvml->devices, nvml->device_count) {
        if (is_instance(gpu) || host->other_gpu_count == DEVICE_MAX ||
            find_match(report->devices, report->device_count, gpu, SOURCE_NVML) != NULL) {
            continue;
        }
        OtherGpu *const other = APPEND_RECORD(host->other_gpus, host->other_gpu_count, other_gpu_fields);
        text_assign(&other->name, "%s", gpu->name);
        other->pci = gpu->pci;
        other->active_nvlinks = active_nvlinks(&gpu->links);
        other->nvlink_rate = fastest_nvlink(&gpu->links);
        other->on_nvlink_switch = reaches_nvlink_switch(&gpu->links);
        other->hidden_by_mig = is_hidden_by_mig(report, gpu);
    }
}

/* Where no API offers a GPU, its readings are still worth judging. */
static void add_managed_gpus(Report *report, const DeviceList lists[SOURCE_COUNT]) {
    const bool has_gpu = report_has_gpu(report);
    const bool is_passive = report->request.passive;
    FOR_EACH(gpu, lists[SOURCE_NVML].devices, is_passive ? lists[SOURCE_NVML].device_count : 0) {
        if (!is_instance(gpu)) {
            add_device(report, SOURCE_NVML, gpu);
        }
    }
    const bool wants_amd = is_passive || (!has_gpu && report->sources[API_VULKAN].tried);
    FOR_EACH(gpu, lists[SOURCE_SYSTEM].devices, wants_amd ? lists[SOURCE_SYSTEM].device_count : 0) {
        if (!gpu->integrated) {
            add_device(report, SOURCE_SYSTEM, gpu);
        }
    }
}

static void add_readings(Device *device, const DeviceList *list, Source source) {
    const Device *const managed = find_match(list->devices, list->device_count, device, source);
    if (managed != NULL) {
        record_merge(&links_fields, &device->links, &managed->links);
        record_merge(&device_status_fields, &device->status, &managed->status);
        record_merge(&part_fields, &device->part, &managed->part);
        device->memory_limit =
            managed->memory_limit > 0 && !device->integrated ? managed->memory_limit : device->memory_limit;
    }
}

void inventory_update(DeviceList *later, Report *report) {
    kernel_log_update(&report->kernel_log, &later->kernel_log);
    nics_update(report, later);
    FOR_EACH_DEVICE(device, report) {
        const Device *const now = find_match(later->devices, later->device_count, device, SOURCE_SYSTEM);
        if (now != NULL) {
            status_update(&device->status, &now->status);
        }
    }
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
    add_managed_gpus(report, lists);
    if (report->device_count > 0) {
        qsort(report->devices, report->device_count, sizeof *report->devices, compare_devices);
    }
    FOR_EACH_DEVICE(device, report) {
        device->id = gpu_endpoint((size_t)(device - report->devices));
        renumber_peers(report, device);
        add_readings(device, nvml, SOURCE_NVML);
        add_readings(device, &lists[SOURCE_SYSTEM], SOURCE_SYSTEM);
        pcie_describe(device);
        aer_read(device);
    }
    add_other_gpus(report, nvml);
    const DeviceList *const system = &lists[SOURCE_SYSTEM];
    record_merge(&kernel_log_fields, &report->kernel_log, &system->kernel_log);
    report->nics_state = system->nics_state;
    FOR_EACH(nic, system->nics, system->nic_count) {
        record_merge(&nic_fields, APPEND_RECORD(report->nics, report->nic_count, nic_fields), nic);
    }
    nics_find_gpus(report);
}
