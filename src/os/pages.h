/* The size of the pages behind memory from os_map_memory. */
#pragma once

#include "util/util.h"

typedef struct {
    uint64_t small_bytes, huge_bytes;
    double huge_share; /* of the touched memory; NAN if the system will not say */
} Pages;

/* For memory not yet touched, on a system that would give it huge pages unasked. */
void os_forbid_huge_pages(uint8_t *memory, uint64_t bytes);

Pages os_pages_at(const uint8_t *memory);
