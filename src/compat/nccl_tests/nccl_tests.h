/* What the files of the nccl-tests drop-ins share. */
#pragma once

#include "cluster/group.h"
#include "compat/compat_session.h"

/* The original's exit codes. */
enum {
    PERF_EXIT_CUDA = 2,
    PERF_EXIT_NCCL = 3,
    PERF_EXIT_TIMEOUT = 4,
    PERF_EXIT_FEW_GPUS = 5,
    PERF_EXIT_WRONG = 7,
    PERF_EXIT_USAGE = 255
};

typedef enum { AVERAGE_FIRST, AVERAGE_MEAN, AVERAGE_LEAST, AVERAGE_MOST } RankAverage;

#define EVERY (-1)

typedef struct {
    int64_t threads, gpus;
    int64_t min_bytes, max_bytes, step_bytes, step_factor;
    int64_t iterations, warm_ups, cycles;
    int64_t check;
    int64_t root, type; /* or EVERY */
    int64_t reduction;
    int64_t average;
    int64_t timeout;
    int64_t ignored;
    bool help;
} PerfOptions;

/* options.c */
bool perf_parse(char *const *arguments, PerfOptions *options, Error *error);
void perf_print_usage(const char *program);
/* The task's group, by NCCL_TESTS_SPLIT or NCCL_TESTS_SPLIT_MASK. */
bool perf_read_colour(uint32_t task, uint64_t *colour, Error *error);

/* output.c */
typedef struct {
    double seconds, algorithm_bandwidth, bus_bandwidth;
    double wrong; /* NAN where it is not shown */
} PerfFigures;

void perf_print_head(const World *world, const char *program, const PerfOptions *options);
void perf_print_headings(void);
/* `figures` is out of place, and then in place. */
void perf_print_row(const CollectiveOperation *operation, uint32_t ranks, const PerfFigures figures[2]);
