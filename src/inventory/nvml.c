#include "inventory/nvml.h"

#include "os/system.h"

#include <math.h>
#include <string.h>

bool nvml_start(Nvml *nvml, Error *error) {
    void *const library = os_load_library(os_nvml_library, error);
    if (library == NULL) {
        return false;
    }
#define LOAD(name, parameters) nvml->name = (__typeof__(nvml->name))os_find_function(library, #name);
    NVML_FUNCTIONS(LOAD)
#undef LOAD
    const nvmlReturn_t status =
        nvml->nvmlInit_v2 != NULL ? nvml->nvmlInit_v2() : NVML_ERROR_FUNCTION_NOT_FOUND;
    if (status == NVML_ERROR_DRIVER_NOT_LOADED) {
        return FAIL(error, CAUSE_UNSUPPORTED, "NVIDIA's kernel module is not loaded");
    }
    return status == NVML_SUCCESS || FAIL(error, CAUSE_FAILED, "nvmlInit returned error %u", status);
}

static PciAddress read_address(const Nvml *nvml, nvmlDevice_t handle) {
    nvmlPciInfo_t pci = {0};
    return NVML_READ(nvml, nvmlDeviceGetPciInfo_v3, handle, &pci)
               ? pci_address(pci.domain, pci.bus, pci.device, 0)
               : (PciAddress){{0}};
}

static PcieLink read_current_link(const Nvml *nvml, nvmlDevice_t handle) {
    PcieLink link = {0};
    return NVML_READ(nvml, nvmlDeviceGetCurrPcieLinkGeneration, handle, &link.generation) &&
                   NVML_READ(nvml, nvmlDeviceGetCurrPcieLinkWidth, handle, &link.width)
               ? link
               : (PcieLink){0};
}

/* From the speed, not the version, whose codes differ between drivers. From NVLink 4 on, the speed includes
 * one part in 17 of error correction, and is then a multiple of this. */
#define RAW_MEGABYTES_PER_SECOND 26562.5

static double read_nvlink_rate(const Nvml *nvml, nvmlDevice_t handle, uint32_t index) {
    nvmlFieldValue_t fields[] = {{.fieldId = NVML_FI_DEV_NVLINK_SPEED_MBPS_COMMON},
                                 {.fieldId = NVML_FI_DEV_NVLINK_GET_SPEED, .scopeId = index}};
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        if (NVML_READ(nvml, nvmlDeviceGetFieldValues, handle, 1, &fields[i]) &&
            fields[i].nvmlReturn == NVML_SUCCESS && fields[i].value.uiVal > 0) {
            const double speed = fields[i].value.uiVal;
            const double multiple = round(speed / RAW_MEGABYTES_PER_SECOND);
            return fabs(speed - multiple * RAW_MEGABYTES_PER_SECOND) < 2
                       ? multiple * RAW_MEGABYTES_PER_SECOND * 16 / 17 / 1e3
                       : speed / 1e3;
        }
    }
    return 0;
}

static FarEnd read_far_end(const Nvml *nvml, nvmlDevice_t handle, uint32_t index) {
    nvmlIntNvLinkDeviceType_t type = 0;
    if (!NVML_READ(nvml, nvmlDeviceGetNvLinkRemoteDeviceType, handle, index, &type)) {
        return FAR_END_UNKNOWN;
    }
    switch (type) {
    case NVML_NVLINK_DEVICE_TYPE_GPU:
        return FAR_END_GPU;
    case NVML_NVLINK_DEVICE_TYPE_IBMNPU:
        return FAR_END_CPU;
    case NVML_NVLINK_DEVICE_TYPE_SWITCH:
        return FAR_END_SWITCH;
    default:
        return FAR_END_UNKNOWN;
    }
}

static bool has_capability(const Nvml *nvml, nvmlDevice_t handle, uint32_t index,
                           nvmlNvLinkCapability_t which) {
    unsigned int has = 0;
    return NVML_READ(nvml, nvmlDeviceGetNvLinkCapability, handle, index, which, &has) && has != 0;
}

/* A sound link may sleep while it is idle. */
static bool is_asleep(const Nvml *nvml, nvmlDevice_t handle, uint32_t index) {
    nvmlFieldValue_t state = {.fieldId = NVML_FI_DEV_NVLINK_GET_STATE, .scopeId = index};
    return NVML_READ(nvml, nvmlDeviceGetFieldValues, handle, 1, &state) && state.nvmlReturn == NVML_SUCCESS &&
           state.value.uiVal == NVML_NVLINK_STATE_SLEEP;
}

/* An error on one link says nothing about the next, so every index is tried. */
static void read_nvlinks(const Nvml *nvml, nvmlDevice_t handle, Links *links) {
    for (uint32_t index = 0; index < NVLINK_MAX; index++) {
        nvmlEnableState_t state = 0;
        if (!NVML_READ(nvml, nvmlDeviceGetNvLinkState, handle, index, &state)) {
            continue;
        }
        NvLink *const link = &links->nvlinks[links->nvlink_count++];
        *link = (NvLink){.index = index, .active = state != 0 || is_asleep(nvml, handle, index)};
        if (!link->active) {
            continue;
        }

        nvmlPciInfo_t far = {0};
        link->rate = read_nvlink_rate(nvml, handle, index);
        link->peer_to_peer = has_capability(nvml, handle, index, NVML_NVLINK_CAP_P2P_SUPPORTED);
        link->sli = has_capability(nvml, handle, index, NVML_NVLINK_CAP_SLI_BRIDGE);
        link->far_end = read_far_end(nvml, handle, index);
        /* A switch that is hidden from a virtual machine has an address of all ones. */
        if (NVML_READ(nvml, nvmlDeviceGetNvLinkRemotePciInfo_v2, handle, index, &far) && far.bus != 0xFF) {
            link->far_pci = pci_address(far.domain, far.bus, far.device, 0);
        }
    }
}

static void read_links(const Nvml *nvml, nvmlDevice_t handle, Links *links) {
    links->idle = read_current_link(nvml, handle);
    if (!NVML_READ(nvml, nvmlDeviceGetMaxPcieLinkGeneration, handle, &links->maximum.generation) ||
        !NVML_READ(nvml, nvmlDeviceGetMaxPcieLinkWidth, handle, &links->maximum.width)) {
        links->maximum = (PcieLink){0};
    }
    if (!NVML_READ(nvml, nvmlDeviceGetGpuMaxPcieLinkGeneration, handle, &links->card.generation)) {
        links->card.generation = 0;
    }
    links->card.width = links->maximum.width;
    nvmlC2cModeInfo_v1_t mode = {0};
    links->chip_to_chip = NVML_READ(nvml, nvmlDeviceGetC2cModeInfoV, handle, &mode) && mode.isC2cEnabled != 0;
    read_nvlinks(nvml, handle, links);
}

static void read_identity(const Nvml *nvml, nvmlDevice_t handle, Device *device) {
    char uuid[96] = "";
    if (NVML_READ(nvml, nvmlDeviceGetUUID, handle, uuid, sizeof uuid) && strchr(uuid, '-') != NULL) {
        TEXT_SET(device->uuid, "%s", strchr(uuid, '-') + 1); /* after GPU- or MIG- */
    }
    if (!NVML_READ(nvml, nvmlDeviceGetName, handle, device->name, sizeof device->name)) {
        TEXT_SET(device->name, "NVIDIA GPU");
    }
    device->nvidia = true;
}

static void list_instances(const Nvml *nvml, nvmlDevice_t handle, DeviceList *list) {
    const Device whole = list->devices[list->device_count - 1];
    unsigned int count = 0;
    if (!json_is_true(json_object_get(json_object_get(whole.details, "nvml"), "mig")) ||
        !NVML_READ(nvml, nvmlDeviceGetMaxMigDeviceCount, handle, &count)) {
        return;
    }
    for (unsigned int i = 0; i < count; i++) {
        nvmlDevice_t instance = NULL;
        if (NVML_READ(nvml, nvmlDeviceGetMigDeviceHandleByIndex, handle, i, &instance)) {
            Device *const slice = APPEND(list->devices, list->device_count);
            *slice = whole;
            slice->details = json_deep_copy(whole.details);
            read_identity(nvml, instance, slice);
            nvml_read_instance(nvml, instance, json_object_at(slice->details, "nvml"));
        }
    }
}

static unsigned int count_devices(const Nvml *nvml) {
    unsigned int count = 0;
    return NVML_READ(nvml, nvmlDeviceGetCount_v2, &count) ? count : 0;
}

/* Protected PCIe, the mode for several Hopper GPUs, encrypts the host links while the feature reads as off.
 */
static bool is_confidential(const Nvml *nvml) {
    nvmlConfComputeSystemState_t state = {0};
    nvmlSystemConfComputeSettings_v1_t settings = {.version = nvmlSystemConfComputeSettings_v1};
    return (NVML_READ(nvml, nvmlSystemGetConfComputeState, &state) && state.ccFeature != 0) ||
           (NVML_READ(nvml, nvmlSystemGetConfComputeSettings, &settings) &&
            settings.multiGpuMode == NVML_CC_SYSTEM_MULTIGPU_PROTECTED_PCIE);
}

/* A GPU that fell off the bus often answers "Unknown Error". One that a container hides answers otherwise. */
static bool means_lost(nvmlReturn_t status) {
    return status == NVML_ERROR_GPU_IS_LOST || status == NVML_ERROR_UNKNOWN ||
           status == NVML_ERROR_IRQ_ISSUE || status == NVML_ERROR_INSUFFICIENT_POWER;
}

void nvml_list(const Nvml *nvml, DeviceList *list) {
    if (!NVML_READ(nvml, nvmlSystemGetDriverVersion, list->version, sizeof list->version)) {
        list->version[0] = '\0';
    }
    list->host_facts = json_object();
    list->confidential = is_confidential(nvml);
    const unsigned int count = count_devices(nvml);
    for (unsigned int i = 0; i < count; i++) {
        nvmlDevice_t handle = NULL;
        const nvmlReturn_t status = NVML_CALL(nvml, nvmlDeviceGetHandleByIndex_v2, i, &handle);
        if (means_lost(status)) {
            json_array_append_new(json_array_at(list->host_facts, "lost_gpus"), json_integer(i));
        }
        if (status != NVML_SUCCESS) {
            continue;
        }
        Device *const device = device_list_add(list);
        json_t *const details = json_object_at(device->details, "nvml");
        read_identity(nvml, handle, device);
        device->pci = read_address(nvml, handle);
        read_links(nvml, handle, &device->links);
        json_put_integer(details, "index", i);
        nvml_read_state(nvml, handle, details);
        list_instances(nvml, handle, list);
    }
}

Vitals nvml_vitals(const Nvml *nvml, const PciAddress *address) {
    const unsigned int count = count_devices(nvml);
    for (unsigned int i = 0; i < count; i++) {
        nvmlDevice_t handle = NULL;
        if (NVML_READ(nvml, nvmlDeviceGetHandleByIndex_v2, i, &handle) &&
            strcmp(read_address(nvml, handle).text, address->text) == 0) {
            Vitals vitals = nvml_read_vitals(nvml, handle);
            vitals.link = read_current_link(nvml, handle);
            return vitals;
        }
    }
    return (Vitals){{0}, UNREAD, UNREAD, UNREAD, UNREAD, UNREAD};
}
