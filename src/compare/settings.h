/* The settings that like nodes should share, and the readings that like GPUs should have, as a fleet keeps
 * them. */
#pragma once

#include "model/report.h"

typedef struct {
    const char *what;  /* such as "VBIOS"; a literal */
    const char *model; /* of the GPU or NIC, within which it should agree; empty for the host's */
    const char *value;
    const char *part; /* the GPU's or NIC's id; empty for the host's */
} NodeSetting;

typedef struct {
    NodeSetting *items; /* those that are known; their texts belong to the pool */
    size_t count;
} NodeSettings;

/* `pool` is an object that keeps one copy of each text, so that equal texts have equal pointers. */
NodeSettings settings_of(const Report *report, json_t *pool);

/* Temperatures can be compared only under like loads. */
typedef enum {
    READING_IDLE_CELSIUS,
    READING_BUSY_CELSIUS,
    READING_BURN_CELSIUS,
    READING_BURN_TERAFLOPS,
    READING_ECC_GAINED,
    READING_REPLAYS_GAINED,
    READING_NVLINK_GAINED,
    READING_ECC,
    READING_REPLAYS,
    READING_NVLINK,
    READING_PCIE_ERRORS,
    READING_REPAIRS,
    READING_COUNT
} GpuReadingKind;

/* Fills in each, with NAN where it is unknown. */
void readings_of(const Report *report, const Device *device, float readings[READING_COUNT]);
