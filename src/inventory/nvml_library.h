/* The loaded NVML library, shared by nvml.c, which lists GPUs, and nvml_status.c, which reads them. */
#pragma once

#include "inventory/nvml.h"
#include "inventory/nvml_abi.h"

typedef struct {
    PciAddress pci;
    nvmlDevice_t handle;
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
