/* Shared by the files of the nvbandwidth drop-in. */
#pragma once

#include "compat/compat_session.h"
#include "version.h"

#define NVBANDWIDTH_GIT_VERSION "busmeter " BUSMETER_COMMIT

/* The version whose numbering and output are followed. Every one takes all flags, and all tests by name. */
typedef enum { LAYOUT_0_8, LAYOUT_0_9, LAYOUT_0_10, LAYOUT_COUNT } NvLayout;
typedef enum { NV_FORMAT_TEXT, NV_FORMAT_JSON, NV_FORMAT_PERF, NV_FORMAT_COUNT } NvFormat;

typedef struct {
    const char **items;
    size_t count;
} NvWords;

typedef struct {
    NvLayout layout;
    NvFormat format;
    bool help, list, version, verbose, skip_verification, disable_affinity, use_mean, huge_pages,
        perf_formatter;
    bool json, no_nvlink_scheduling, no_cache;
    uint64_t buffer_mib, samples, loop_count;           /* 0 where not given */
    const char *layout_name, *format_name, *pair_limit; /* NULL where not given */
    NvWords tests, prefixes, pair;
} NvOptions;

/* options.c */
bool nv_parse(char *const *arguments, NvOptions *options, Error *error);
void nv_free_options(NvOptions *options);
void nv_print_options(void);

/* case_table.c */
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
    PATTERN_LOCAL,
    PATTERN_LOCAL_READ,
    PATTERN_LOCAL_WRITE
} NvPattern;

#define INWARD true
#define OUTWARD false

typedef struct {
    const char *name;
    const char *arrow; /* as in the original's heading, which does not always follow the data */
    NvPattern pattern;
    bool inward; /* the data moves toward the cell's own GPU: the row of a pair, else the column */
    bool pulled; /* between GPUs, the destination moves it */
    Method method;
    const char *description;
} NvCase;

typedef struct {
    const NvCase *items;
    size_t count;
} NvCases;

/* Those that a version lists, numbers and runs by default. */
NvCases cases_of(NvLayout layout);
/* Finds those of other versions too. NULL if there is none. */
const NvCase *case_named(NvLayout layout, const char *name);

/* cases.c */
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
    Ordinal pair[2];   /* the GPUs that --pair names */
    const char *error; /* why the run fails; empty if it does not */
} NvRun;

bool case_is_latency(const NvCase *test);
/* Why the test is not even tried, or NULL. */
const char *case_waiver(const NvRun *run, const NvCase *test);
bool case_shows_variation(const NvCase *test, uint32_t matrix);
/* In each of its matrices, which have a column for each GPU. */
Ordinal case_cell_count(const NvCase *test, const CompatSession *compat);
uint32_t case_matrix_count(const NvCase *test);
Label case_heading(const NvRun *run, const NvCase *test, uint32_t matrix);
Label case_sum_key(const NvCase *test, uint32_t matrix);

typedef struct {
    const TransferJob *job; /* NULL for N/A */
    double value;           /* NAN without a figure */
    double variation;       /* the samples' standard deviation over their mean */
} NvCell;

/* Plans the cell's job, or finds it, as compat_job does. Cells are numbered row by row. */
NvCell case_cell(const NvRun *run, const NvCase *test, uint32_t matrix, Ordinal index);

/* outcome.c */

/* A cell without a figure counts as 0, except in the average. */
typedef struct {
    double sum, least, most, average;
    double variation; /* of the worst cell */
    bool has_fault;
    const char *unsupported; /* why the first cell that this machine cannot measure has no figure, or NULL */
} NvTotals;

typedef enum { STATUS_PASSED, STATUS_WAIVED, STATUS_FAULTY, STATUS_UNKNOWN } NvStatus;

typedef struct {
    NvStatus status;
    const char *waiver; /* NULL unless it is waived */
} NvOutcome;

NvTotals case_totals(const NvRun *run, const NvCase *test, uint32_t matrix);
/* `test` may be NULL. */
NvOutcome case_outcome(const NvRun *run, const NvCase *test);

/* output.c */
void nv_print_banner(const NvOptions *options);
void nv_print_run(const NvRun *run);
