/* The few facts about a model that cannot be read from a saved output, or at all. */
#pragma once

#include "model/device.h"

typedef struct {
    const char *name; /* words that the device's name holds */
    PcieLink link;
    uint32_t memory_rate; /* GB/s, or 0 where the name covers several */
    uint32_t nvlinks;     /* come in multiples of this: all of a module's, or one bridge's; 0 for none */
    bool bridged;         /* its NVLinks are optional bridges between two cards */
} GpuModel;

/* NULL if it is not in the table. */
const GpuModel *gpu_model_of(const Device *device);

/* Whether it reaches the host over NVLink-C2C. Older drivers do not say, and show a token PCIe link. */
bool is_chip_to_chip(const Device *device);
