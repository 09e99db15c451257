/* PCIe, NVLink and C2C. */
#include "common/ledger.h"
#include "nvml/library.h"

#include <stdio.h>

enum { H100_PCI_ID = 0x233010DE, H100_SUBSYSTEM_ID = 0x16C110DE, NVSWITCH_PCI_ID = 0x22A310DE };
enum { FIRST_NVSWITCH_BUS = 0xF0, NVSWITCH_COUNT = 4, CAPABILITY_COUNT = 6 };
enum { IDLE_AFTER_NANOSECONDS = 1000000000 };

static void describe_address(uint32_t domain, uint32_t bus, uint32_t device, nvmlPciInfo_t *pci) {
    *pci = (nvmlPciInfo_t){.domain = domain, .bus = bus, .device = device};
    (void)snprintf(pci->busIdLegacy, sizeof(pci->busIdLegacy), "%04X:%02X:%02X.0", (uint16_t)domain,
                   (uint8_t)bus, (uint8_t)device);
    (void)snprintf(pci->busId, sizeof(pci->busId), "%08X:%02X:%02X.0", domain, bus, device);
}

void describe_pci(const Gpu *gpu, nvmlPciInfo_t *pci) {
    describe_address(gpu->pcie.domain, gpu->pcie.bus, gpu->pcie.device, pci);
    pci->pciDeviceId = H100_PCI_ID;
    pci->pciSubSystemId = H100_SUBSYSTEM_ID;
}

static uint32_t lesser(uint32_t first, uint32_t second) {
    return first < second ? first : second;
}

nvmlReturn_t nvmlDeviceGetCurrPcieLinkGeneration(nvmlDevice_t device, unsigned int *generation) {
    ENTER(TAKES_GPU, device, generation != NULL);
    const uint64_t moved = *ledger("moved %d", device->index);
    const bool loaded = moved != 0 && real_nanoseconds() - moved < IDLE_AFTER_NANOSECONDS;
    *generation = loaded ? device->gpu->pcie.link.generation : device->gpu->pcie.idle_generation;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetCurrPcieLinkWidth(nvmlDevice_t device, unsigned int *width) {
    ENTER(TAKES_GPU, device, width != NULL);
    *width = device->gpu->pcie.link.width;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetMaxPcieLinkGeneration(nvmlDevice_t device, unsigned int *generation) {
    ENTER(TAKES_GPU, device, generation != NULL);
    *generation = lesser(device->gpu->pcie.card.generation, device->gpu->pcie.slot.generation);
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetGpuMaxPcieLinkGeneration(nvmlDevice_t device, unsigned int *generation) {
    ENTER(TAKES_GPU, device, generation != NULL);
    *generation = device->gpu->pcie.card.generation;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetMaxPcieLinkWidth(nvmlDevice_t device, unsigned int *width) {
    ENTER(TAKES_GPU, device, width != NULL);
    *width = lesser(device->gpu->pcie.card.width, device->gpu->pcie.slot.width);
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetPcieReplayCounter(nvmlDevice_t device, unsigned int *count) {
    ENTER(TAKES_GPU, device, count != NULL);
    *count = (unsigned int)atomic_fetch_add(ledger("replays %d", device->index), device->gpu->replays);
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetC2cModeInfoV(nvmlDevice_t device, nvmlC2cModeInfo_v1_t *mode) {
    ENTER(TAKES_GPU, device, mode != NULL);
    if (!device->gpu->c2c) {
        return NVML_ERROR_NOT_SUPPORTED;
    }
    mode->isC2cEnabled = 1;
    return NVML_SUCCESS;
}

/* Callers find the number of links by asking past it, so that is not counted as a mistake. */
static nvmlReturn_t check_link(const Handle *device, unsigned int link, bool must_be_active) {
    const Gpu *const gpu = device->gpu;
    if (link >= gpu->nvlink_count) {
        return gpu->nvlink_count == 0 ? NVML_ERROR_NOT_SUPPORTED : NVML_ERROR_INVALID_ARGUMENT;
    }
    const bool answers = gpu->nvlinks[link].active || !(must_be_active || gpu->nvlinks_unlisted);
    return answers ? NVML_SUCCESS : NVML_ERROR_NOT_SUPPORTED;
}

nvmlReturn_t nvmlDeviceGetNvLinkState(nvmlDevice_t device, unsigned int link, nvmlEnableState_t *active) {
    ENTER(TAKES_GPU, device, active != NULL);
    const nvmlReturn_t status = check_link(device, link, false);
    if (status == NVML_SUCCESS) {
        *active = device->gpu->nvlinks[link].active && !device->gpu->nvlinks_sleep;
    }
    return status;
}

/* Links of 25 GB/s and up report their error correction too, as real ones do,
 * and those of 50 no longer answer the older field. */
nvmlReturn_t nvmlDeviceGetFieldValues(nvmlDevice_t device, int count, nvmlFieldValue_t *values) {
    ENTER(TAKES_GPU, device, values != NULL && count > 0);
    const double rate = device->gpu->nvlink_rate;
    for (int i = 0; i < count; i++) {
        values[i].valueType = NVML_VALUE_TYPE_UNSIGNED_INT;
        if (values[i].fieldId == NVML_FI_DEV_NVLINK_GET_STATE) {
            values[i].nvmlReturn = check_link(device, values[i].scopeId, false);
            const bool up =
                values[i].nvmlReturn == NVML_SUCCESS && device->gpu->nvlinks[values[i].scopeId].active;
            values[i].value.uiVal = up && device->gpu->nvlinks_sleep ? NVML_NVLINK_STATE_SLEEP : up;
            continue;
        }
        const bool is_known = values[i].fieldId == NVML_FI_DEV_NVLINK_GET_SPEED ||
                              (values[i].fieldId == NVML_FI_DEV_NVLINK_SPEED_MBPS_COMMON && rate < 50);
        if (!is_known) {
            read_health_field(device, &values[i]);
            continue;
        }
        values[i].nvmlReturn = check_link(device, values[i].scopeId, false);
        values[i].value.uiVal = (unsigned int)(rate * 1000 * (rate == 25 || rate >= 50 ? 17.0 / 16 : 1));
    }
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetNvLinkCapability(nvmlDevice_t device, unsigned int link,
                                           nvmlNvLinkCapability_t capability, unsigned int *result) {
    ENTER(TAKES_GPU, device, result != NULL && capability < CAPABILITY_COUNT);
    const nvmlReturn_t status = check_link(device, link, false);
    if (status == NVML_SUCCESS) {
        *result = capability != NVML_NVLINK_CAP_SLI_BRIDGE;
    }
    return status;
}

nvmlReturn_t nvmlDeviceGetNvLinkRemotePciInfo_v2(nvmlDevice_t device, unsigned int link, nvmlPciInfo_t *pci) {
    ENTER(TAKES_GPU, device, pci != NULL);
    const nvmlReturn_t status = check_link(device, link, true);
    if (status != NVML_SUCCESS) {
        return status;
    }
    const int far_end = device->gpu->nvlinks[link].far_end;
    if (far_end == NVSWITCH) {
        describe_address(0, FIRST_NVSWITCH_BUS + link % NVSWITCH_COUNT, 0, pci);
        pci->pciDeviceId = NVSWITCH_PCI_ID;
    } else {
        describe_pci(&machine()->gpus[far_end], pci);
    }
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetNvLinkRemoteDeviceType(nvmlDevice_t device, unsigned int link,
                                                 nvmlIntNvLinkDeviceType_t *type) {
    ENTER(TAKES_GPU, device, type != NULL);
    const nvmlReturn_t status = check_link(device, link, true);
    if (status == NVML_SUCCESS) {
        const bool to_switch = device->gpu->nvlinks[link].far_end == NVSWITCH;
        *type = to_switch ? NVML_NVLINK_DEVICE_TYPE_SWITCH : NVML_NVLINK_DEVICE_TYPE_GPU;
    }
    return status;
}

/* Links of 50 GB/s are Blackwell's, where each GPU has a mode of its own. */
nvmlReturn_t nvmlDeviceGetNvlinkBwMode(nvmlDevice_t device, nvmlNvlinkGetBwMode_v1_t *mode) {
    ENTER(TAKES_GPU, device, mode != NULL && mode->version == nvmlNvlinkGetBwMode_v1);
    if (device->gpu->nvlink_rate < 50) {
        return NVML_ERROR_NOT_SUPPORTED;
    }
    mode->bIsBest = device->gpu->nvlink_mode == 0;
    mode->bwMode = (unsigned char)device->gpu->nvlink_mode;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlSystemGetNvlinkBwMode(unsigned int *mode) {
    ENTER(TAKES_NO_DEVICE, NULL, mode != NULL);
    *mode = machine()->gpus[0].nvlink_mode;
    return NVML_SUCCESS;
}
