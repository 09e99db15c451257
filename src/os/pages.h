/* The size of the pages behind memory from os_map_memory. */
#pragma once

#include "util/util.h"

typedef struct {
    uint64_t small_bytes, huge_bytes;
    double huge_share; /* of the touched memory; NAN if the system will not say */
} PageInfo;

/* Call before touching the memory: some systems use huge pages without being asked. */
void os_forbid_huge_pages(uint8_t *memory, uint64_t bytes);

PageInfo os_pages_at(const uint8_t *memory);
