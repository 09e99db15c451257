/* What lies behind an address. */
#pragma once

#include "cuda/driver.h"

typedef enum {
    MEMORY_DEVICE,
    MEMORY_PINNED,
    MEMORY_WRITE_COMBINED,
    MEMORY_PAGEABLE,
    MEMORY_ALIASED
} MemoryKind;

enum { UNKNOWN_NODE = -1 };

typedef struct {
    const Device *device; /* NULL for the host */
    uint8_t *data;
    MemoryKind kind;
    int node;
    uint64_t cell; /* in device memory: how far `data` lies from its start */
} Place;

/* False if the range is unmapped, or runs past the end of the allocation or registration that it starts in.
 */
bool locate(CUdeviceptr address, uint64_t bytes, Place *place);

/* The data of that byte of the device's memory; NULL if it is not allocated. */
uint8_t *data_of_cell(const Device *device, uint64_t cell);

/* Returns `data`. Only a little of the range will be touched, and a huge page for each touch would fill the
 * host. */
uint8_t *use_sparsely(uint8_t *data, uint64_t bytes);
