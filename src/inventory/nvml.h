/* What NVIDIA's management library knows. It creates no CUDA context and changes nothing. */
#pragma once

#include "inventory/nvml_abi.h"
#include "model/device.h"
#include "util/error.h"

/* A function that the library lacks is NULL. */
typedef struct {
#define DECLARE(name, parameters) nvmlReturn_t(*name) parameters; /* NOLINT(bugprone-macro-parentheses) */
    NVML_FUNCTIONS(DECLARE)
#undef DECLARE
} Nvml;

#define NVML_CALL(nvml, name, ...)                                                                           \
    ((nvml)->name != NULL ? (nvml)->name(__VA_ARGS__) : (nvmlReturn_t)NVML_ERROR_FUNCTION_NOT_FOUND)
#define NVML_READ(nvml, name, ...) (NVML_CALL(nvml, name, __VA_ARGS__) == NVML_SUCCESS)

bool nvml_start(Nvml *nvml, Error *error);

/* Lists each GPU, then its MIG instances. */
void nvml_list(const Nvml *nvml, DeviceList *listing);

Vitals nvml_vitals(const Nvml *nvml, const PciAddress *address);
/* All but the link. */
Vitals nvml_read_vitals(const Nvml *nvml, nvmlDevice_t handle);

/* Clocks, power, memory, ECC and processes. A reading that is not to be had is null. */
void nvml_read_state(const Nvml *nvml, nvmlDevice_t handle, json_t *details);
void nvml_read_instance(const Nvml *nvml, nvmlDevice_t instance, json_t *details);
