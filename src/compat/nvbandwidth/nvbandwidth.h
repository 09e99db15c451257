/* Shared by the files of the nvbandwidth drop-in. */
#pragma once

#include "compat/compat_session.h"
#include "version.h"

#define NVBANDWIDTH_VERSION "v0.8 (busmeter " BUSMETER_VERSION ")"
#define NVBANDWIDTH_GIT_VERSION "busmeter " BUSMETER_COMMIT

typedef struct {
    const char **items;
    size_t count;
} NvWords;

typedef struct {
    bool help, list, verbose, skip_verification, disable_affinity, use_mean, json, perf_formatter;
    uint64_t buffer_mib, samples, loop_count; /* 0 where not given */
    NvWords tests, prefixes;
} NvOptions;

/* options.c */
bool nv_parse(char *const *arguments, NvOptions *options, Error *error);
void nv_print_options(void);

/* cases.c */
typedef enum {
    PATTERN_ALONE,       /* one flow for each column */
    PATTERN_DUPLEX,      /* and its reverse beside it */
    PATTERN_ALL,         /* every GPU at once */
    PATTERN_ALL_DUPLEX,  /* and the reverses too */
    PATTERN_PAIR,        /* each row with each column */
    PATTERN_PAIR_DUPLEX, /* and the column doing likewise */
    PATTERN_STAR,        /* each column with all its peers */
    PATTERN_HOST_CHASE,
    PATTERN_PAIR_CHASE,
    PATTERN_LOCAL
} NvPattern;

typedef struct {
    const char *name;
    const char *arrow; /* as in the original's heading, which does not always follow the data */
    NvPattern pattern;
    bool inward; /* the data moves toward the cell's own GPU: the row of a pair, else the column */
    bool pulled; /* between GPUs, the destination moves it */
    Method method;
    const char *description;
} NvCase;

extern const NvCase nv_cases[];
extern const size_t nv_case_count;

typedef struct {
    const char *typed;
    const NvCase *test; /* NULL if there is no such test */
    bool by_index;
} NvChoice;

typedef struct {
    CompatSession *compat;
    const NvOptions *options;
    NvChoice *choices;
    size_t choice_count;
    const char *error; /* why the run fails; empty if it does not */
} NvRun;

bool case_is_latency(const NvCase *test);
bool case_is_waived(const NvCase *test, const CompatSession *compat);
/* In each of its matrices, which have a column for each GPU. */
Ordinal case_cell_count(const NvCase *test, const CompatSession *compat);
uint32_t case_matrix_count(const NvCase *test);
Label case_heading(const NvCase *test, uint32_t matrix);
Label case_sum_key(const NvCase *test, uint32_t matrix);

typedef struct {
    const TransferJob *job; /* NULL for N/A */
    double value;           /* NAN without a figure */
} NvCell;

/* Plans the cell's job, or finds it, as compat_job does. Cells are numbered row by row. */
NvCell case_cell(const NvRun *run, const NvCase *test, uint32_t matrix, Ordinal index);

/* output.c */

void nv_print_text(const NvRun *run);
void nv_print_json(const NvRun *run);
