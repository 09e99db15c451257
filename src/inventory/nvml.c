/* Loads NVML, and lists its GPUs with their links and MIG instances. */
#include "inventory/nvml_library.h"

#include "inventory/inventory.h"
#include "model/field_json.h"
#include "os/system.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* 0 if the driver does not give the field. */
static uint32_t read_field(const Nvml *nvml, nvmlDevice_t handle, uint32_t id, uint32_t scope) {
    return (uint32_t)count_of_reading(nvml_read_field(nvml, handle, id, scope)).value;
}

/* The rate comes from the link's speed, since the codes for its version differ between drivers. */
static double read_nvlink_rate(const Nvml *nvml, nvmlDevice_t handle, uint32_t index) {
    const uint32_t common = read_field(nvml, handle, NVML_FI_DEV_NVLINK_SPEED_MBPS_COMMON, 0);
    const double speed = common > 0 ? common : read_field(nvml, handle, NVML_FI_DEV_NVLINK_GET_SPEED, index);
    return nvlink_data_rate(speed / 1e3);
}

static FarEnd read_far_end(const Nvml *nvml, nvmlDevice_t handle, uint32_t index) {
    static const FarEnd by_type[] = {[NVML_NVLINK_DEVICE_TYPE_GPU] = FAR_END_GPU,
                                     [NVML_NVLINK_DEVICE_TYPE_IBMNPU] = FAR_END_CPU,
                                     [NVML_NVLINK_DEVICE_TYPE_SWITCH] = FAR_END_SWITCH};
    nvmlIntNvLinkDeviceType_t type = 0;
    const bool known = NVML_READ(nvmlDeviceGetNvLinkRemoteDeviceType, handle, index, &type);
    return known && type < COUNT_OF(by_type) ? by_type[type] : FAR_END_UNKNOWN;
}

static bool has_capability(const Nvml *nvml, nvmlDevice_t handle, uint32_t index,
                           nvmlNvLinkCapability_t which) {
    unsigned int has = 0;
    return NVML_READ(nvmlDeviceGetNvLinkCapability, handle, index, which, &has) && has != 0;
}

/* An error on one link says nothing about the next, so every index is tried. */
static void read_nvlinks(const Nvml *nvml, nvmlDevice_t handle, Links *links) {
    for (uint32_t index = 0; index < NVLINK_MAX; index++) {
        nvmlEnableState_t state = 0;
        if (!NVML_READ(nvmlDeviceGetNvLinkState, handle, index, &state)) {
            continue;
        }
        NvLink *const link = APPEND(links->nvlinks, links->nvlink_count);
        link->index = index;
        /* A sound link may sleep while it is idle. */
        link->active = state != 0 || read_field(nvml, handle, NVML_FI_DEV_NVLINK_GET_STATE, index) ==
                                         NVML_NVLINK_STATE_SLEEP;
        if (!link->active) {
            continue;
        }

        nvmlPciInfo_t far = {0};
        link->rate = read_nvlink_rate(nvml, handle, index);
        link->peer_to_peer = has_capability(nvml, handle, index, NVML_NVLINK_CAP_P2P_SUPPORTED);
        link->sli = has_capability(nvml, handle, index, NVML_NVLINK_CAP_SLI_BRIDGE);
        link->far_end = read_far_end(nvml, handle, index);
        /* A switch that is hidden from a virtual machine has an address of all ones. */
        if (NVML_READ(nvmlDeviceGetNvLinkRemotePciInfo_v2, handle, index, &far) && far.bus != 0xFF) {
            link->far_pci = pci_address(far.domain, far.bus, far.device, 0);
        }
    }
}

/* A bandwidth mode is a kind in its low bits and, for Blackwell's kind, a number of links above them. */
#define BANDWIDTH_KIND_BITS 3
#define BANDWIDTH_KIND_LINK_COUNT 5

/* Blackwell has a mode for each GPU. Hopper has one for the system, which only root may read. */
static RealFact read_bandwidth_share(const Nvml *nvml, nvmlDevice_t handle, size_t link_count) {
    static const double shares[] = {1, 0, 0.25, 0.5, 0.75}; /* full, off, minimum, half, three quarters */
    nvmlNvlinkGetBwMode_v1_t own = {.version = nvmlNvlinkGetBwMode_v1};
    unsigned int mode = 0;
    if (NVML_READ(nvmlDeviceGetNvlinkBwMode, handle, &own)) {
        mode = own.bwMode;
    } else if (!NVML_READ(nvmlSystemGetNvlinkBwMode, &mode)) {
        return real_fact(false, 0);
    }
    if (mode < COUNT_OF(shares)) {
        return real_fact(true, shares[mode]);
    }
    const uint32_t links = mode >> BANDWIDTH_KIND_BITS;
    return real_fact(mode % BIT(BANDWIDTH_KIND_BITS) == BANDWIDTH_KIND_LINK_COUNT && links <= link_count,
                     links / (double)link_count);
}

static void read_links(const Nvml *nvml, nvmlDevice_t handle, Links *links) {
    PcieLinks *const pcie = &links->pcie;
    pcie->idle = nvml_current_link(nvml, handle);
    if (!NVML_READ(nvmlDeviceGetMaxPcieLinkGeneration, handle, &pcie->maximum.generation) ||
        !NVML_READ(nvmlDeviceGetMaxPcieLinkWidth, handle, &pcie->maximum.width)) {
        pcie->maximum = (PcieLink){0};
    }
    if (!NVML_READ(nvmlDeviceGetGpuMaxPcieLinkGeneration, handle, &pcie->card.generation)) {
        pcie->card.generation = 0;
    }
    pcie->card.width = pcie->maximum.width;
    nvmlC2cModeInfo_v1_t mode = {0};
    links->chip_to_chip = NVML_READ(nvmlDeviceGetC2cModeInfoV, handle, &mode) && mode.isC2cEnabled != 0;
    read_nvlinks(nvml, handle, links);
}

static void read_identity(const Nvml *nvml, nvmlDevice_t handle, Device *device) {
    char text[256] = ""; /* NVML's names and UUIDs have at most 96 bytes */
    if (NVML_READ(nvmlDeviceGetUUID, handle, text, sizeof text) && strchr(text, '-') != NULL) {
        TEXT_SET(device->uuid, "%s", strchr(text, '-') + 1); /* after GPU- or MIG- */
    }
    text_assign(&device->name, "%s",
                NVML_READ(nvmlDeviceGetName, handle, text, sizeof text) ? text : "NVIDIA GPU");
    device->nvidia = true;
}

/* Each instance starts as a copy of its GPU, which is the last device of the list. */
static void list_instances(const Nvml *nvml, nvmlDevice_t handle, DeviceList *list) {
    const size_t whole = list->device_count - 1;
    unsigned int count = 0;
    if (!list->devices[whole].status.mig.value ||
        !NVML_READ(nvmlDeviceGetMaxMigDeviceCount, handle, &count)) {
        return;
    }
    for (unsigned int i = 0; i < count; i++) {
        nvmlDevice_t instance = NULL;
        if (NVML_READ(nvmlDeviceGetMigDeviceHandleByIndex, handle, i, &instance)) {
            Device *const device = device_list_add(list);
            record_merge(&device_fields, device, &list->devices[whole]);
            read_identity(nvml, instance, device);
            nvml_describe_instance(nvml, instance, &device->status);
        }
    }
    list->devices[whole].status.mig_instances = (uint32_t)(list->device_count - 1 - whole);
}

/* Protected PCIe, the mode for several Hopper GPUs, encrypts the host links although ccFeature is 0. */
static bool is_confidential(const Nvml *nvml) {
    nvmlConfComputeSystemState_t state = {0};
    nvmlSystemConfComputeSettings_v1_t settings = {.version = nvmlSystemConfComputeSettings_v1};
    return (NVML_READ(nvmlSystemGetConfComputeState, &state) && state.ccFeature != 0) ||
           (NVML_READ(nvmlSystemGetConfComputeSettings, &settings) &&
            settings.multiGpuMode == NVML_CC_SYSTEM_MULTIGPU_PROTECTED_PCIE);
}

/* A GPU that fell off the bus often gives "Unknown Error". One that a container hides gives none of these. */
static bool means_lost(nvmlReturn_t status) {
    return status == NVML_ERROR_GPU_IS_LOST || status == NVML_ERROR_UNKNOWN ||
           status == NVML_ERROR_RESET_REQUIRED || status == NVML_ERROR_IRQ_ISSUE ||
           status == NVML_ERROR_INSUFFICIENT_POWER;
}

static void list_gpus(Nvml *nvml, DeviceList *list) {
    unsigned int count = 0;
    const bool counted = NVML_READ(nvmlDeviceGetCount_v2, &count);
    for (unsigned int i = 0; counted && i < count; i++) {
        nvmlDevice_t handle = NULL;
        const nvmlReturn_t status = NVML_CALL(nvmlDeviceGetHandleByIndex_v2, i, &handle);
        if (means_lost(status)) {
            *APPEND(list->host.lost_gpus, list->host.lost_gpu_count) = i;
        }
        if (status != NVML_SUCCESS) {
            continue;
        }
        Device *const device = device_list_add(list);
        read_identity(nvml, handle, device);
        nvmlPciInfo_t pci = {0};
        if (NVML_READ(nvmlDeviceGetPciInfo_v3, handle, &pci)) {
            device->pci = pci_address(pci.domain, pci.bus, pci.device, 0);
        }
        read_links(nvml, handle, &device->links);
        NvmlGpu *const gpu = APPEND(nvml->gpus, nvml->gpu_count);
        *gpu = (NvmlGpu){device->pci, handle, 0};
        FOR_EACH(link, device->links.nvlinks, device->links.nvlink_count) {
            gpu->active_nvlinks |= (uint64_t)link->active << link->index;
        }
        nvml_read_part(nvml, handle, &device->part);
        device->status.index = count_fact(true, i);
        nvml_describe_gpu(nvml, handle, &device->status);
        nvml_read_health(nvml, gpu, &device->status);
        nvml_read_history(nvml, handle, &device->status);
        if (device->links.nvlink_count > 0) {
            device->status.nvlink_bandwidth_share =
                read_bandwidth_share(nvml, handle, device->links.nvlink_count);
        }
        list_instances(nvml, handle, list);
    }
}

/* Drivers before CUDA 11.4 give only the address of a link's far end. */
static FarEnd far_end_at(const Nvml *nvml, const PciAddress *address) {
    FOR_EACH(gpu, nvml->gpus, nvml->gpu_count) {
        if (strcmp(gpu->pci.text, address->text) == 0) {
            return FAR_END_GPU;
        }
    }
    return pcie_far_end(address);
}

static void resolve_far_ends(const Nvml *nvml, DeviceList *list) {
    FOR_EACH(device, list->devices, list->device_count) {
        FOR_EACH(link, device->links.nvlinks, device->links.nvlink_count) {
            if (link->far_end == FAR_END_UNKNOWN && link->far_pci.text[0] != '\0') {
                link->far_end = far_end_at(nvml, &link->far_pci);
            }
        }
    }
}

Nvml *nvml_start(DeviceList *list, Error *error) {
    void *const library = os_load_library(os_nvml_library, error);
    if (library == NULL) {
        return NULL;
    }
    Nvml *const nvml = allocate(1, sizeof *nvml);
#define LOAD(name, parameters) nvml->name = (__typeof__(nvml->name))os_find_function(library, #name);
    NVML_FUNCTIONS(LOAD)
#undef LOAD
    const nvmlReturn_t status = NVML_CALL(nvmlInit_v2, );
    if (status != NVML_SUCCESS) {
        free(nvml);
        return status == NVML_ERROR_DRIVER_NOT_LOADED
                   ? FAIL_NULL(error, CAUSE_UNSUPPORTED, "NVIDIA's kernel module is not loaded")
                   : FAIL_NULL(error, CAUSE_FAILED, "nvmlInit returned error %u", status);
    }
    char version[80];
    if (NVML_READ(nvmlSystemGetDriverVersion, version, sizeof version)) {
        text_assign(&list->version, "%s", version);
    }
    list->host.confidential = is_confidential(nvml);
    list_gpus(nvml, list);
    resolve_far_ends(nvml, list);
    return nvml;
}

void nvml_stop(Nvml *nvml) {
    if (nvml != NULL) {
        free(nvml->gpus);
        free(nvml);
    }
}
