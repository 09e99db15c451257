/* The table of benchmarks, and what a command asks of it before any worker starts. */
#pragma once

#include "bench/common/benchmark.h"

/* In the order in which they plan and run. Ends with NULL. */
extern const Benchmark *const benchmarks[];

/* Loops over the benchmarks that the request's command runs. */
#define FOR_EACH_BENCHMARK(name, request)                                                                    \
    for (const Benchmark *const *name##_row = benchmarks, *(name); ((name) = *name##_row) != NULL;           \
         name##_row++)                                                                                       \
        if (((name)->commands & BIT((request)->command)) == 0) {                                             \
        } else

/* Asks each of those benchmarks, and then request_makes_sense. */
bool benchmarks_check_request(const RunRequest *request, Error *error);

/* The sources to start for the request, a bit each: what those benchmarks need, or for `info` all. */
uint32_t benchmarks_sources(const RunRequest *request);

bool benchmarks_use_one_lane(const RunRequest *request);
