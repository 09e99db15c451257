/* What all entry points of the NVML stand-in share. */
#pragma once

#include "common/machine.h"
#include "inventory/nvml_abi.h"

#include <stddef.h>

#define EXPORT_NVML(name, parameters) __attribute__((visibility("default"))) nvmlReturn_t name parameters;
NVML_FUNCTIONS(EXPORT_NVML)

typedef struct nvmlDevice_st {
    const Gpu *gpu;
    const Partition *partition;
    int index;
} Handle;

typedef enum { TAKES_NO_DEVICE, TAKES_GPU, TAKES_INSTANCE, TAKES_EITHER } Takes;

nvmlReturn_t enter(const char *name, Takes takes, const Handle *device, bool arguments_valid);

/* Begins every entry point but the one that initialises. */
#define ENTER(takes, device, arguments_valid)                                                                \
    do {                                                                                                     \
        const bool valid = arguments_valid;                                                                  \
        const nvmlReturn_t refusal = enter(__func__, takes, device, valid);                                  \
        if (!valid || refusal != NVML_SUCCESS) {                                                             \
            return refusal;                                                                                  \
        }                                                                                                    \
    } while (0)

void describe_pci(const Gpu *gpu, nvmlPciInfo_t *pci);
nvmlReturn_t write_text(char *buffer, unsigned int length, const char *prefix, const char *text);
/* Answers a field that is not about NVLink's speed or state. */
void read_health_field(const Handle *device, nvmlFieldValue_t *field);
