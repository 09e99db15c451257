/* How the CUDA stand-in reaches the preload libraries. Each hook is NULL where its library is not loaded. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define PRELOAD_HOOK __attribute__((weak, visibility("default")))

/* From the first call on, CLOCK_MONOTONIC is the time of that call plus the latest `nanoseconds`. */
PRELOAD_HOOK void sim_clock_set(uint64_t nanoseconds);

/* Settles the pages of a range that is being pinned, and returns their node. */
PRELOAD_HOOK int sim_numa_pin(const void *start, size_t bytes);
