/* Sending cache lines back to memory, by the best instruction that the CPU has. */
#pragma once

#include "util/util.h"

typedef struct {
    const char *instructions;
    /* Returns once the line has been written back. It may stay in the cache. */
    void (*persist)(const volatile void *line);
    /* Removes a line from every cache. The removal is complete once the next `persist` returns. */
    void (*evict)(const volatile void *line);
} WriteBack;

/* All NULL on a CPU that is neither x86-64 nor aarch64. */
WriteBack os_write_back(void);
