/* The loaded NVML library, shared by nvml.c, which lists GPUs, and the files that read them. */
#pragma once

#include "inventory/nvml.h"
#include "inventory/nvml_abi.h"

typedef struct {
    PciAddress pci;
    nvmlDevice_t handle;
    uint64_t active_nvlinks; /* a bit each */
} NvmlGpu;

/* A function that the library lacks is NULL. */
struct Nvml {
#define DECLARE(name, parameters) nvmlReturn_t(*name) parameters; /* NOLINT(bugprone-macro-parentheses) */
    NVML_FUNCTIONS(DECLARE)
#undef DECLARE
    NvmlGpu *gpus; /* whole GPUs only, without their MIG instances */
    size_t gpu_count;
};

/* Both need `nvml` in scope. */
#define NVML_CALL(name, ...)                                                                                 \
    (nvml->name != NULL ? nvml->name(__VA_ARGS__) : (nvmlReturn_t)NVML_ERROR_FUNCTION_NOT_FOUND)
#define NVML_READ(name, ...) (NVML_CALL(name, __VA_ARGS__) == NVML_SUCCESS)

PcieLink nvml_current_link(const Nvml *nvml, nvmlDevice_t handle);
/* Reads every fact but the index and the NVLinks' bandwidth share. */
void nvml_describe_gpu(const Nvml *nvml, nvmlDevice_t handle, DeviceStatus *status);
/* Replaces the facts in which a MIG instance differs from its GPU. */
void nvml_describe_instance(const Nvml *nvml, nvmlDevice_t instance, DeviceStatus *status);

/* NAN if the driver does not give the field. */
double nvml_field_number(const nvmlFieldValue_t *field);
double nvml_read_field(const Nvml *nvml, nvmlDevice_t handle, uint32_t id, uint32_t scope);

/* nvml_health.c: repairs, the recovery action, the fabric and NVLink errors, which a run can change. */
void nvml_read_health(const Nvml *nvml, const NvmlGpu *gpu, DeviceStatus *status);
/* What a run does not change: the thermal thresholds, and the errors of the card's whole life. */
void nvml_read_history(const Nvml *nvml, nvmlDevice_t handle, DeviceStatus *status);
void nvml_read_part(const Nvml *nvml, nvmlDevice_t handle, PartIdentity *part);
