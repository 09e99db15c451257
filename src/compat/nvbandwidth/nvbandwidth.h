/* Shared by the files of the nvbandwidth drop-in. */
#pragma once

#include "compat/compat_session.h"
#include "version.h"

#define NVBANDWIDTH_VERSION "v0.8 (busmeter " BUSMETER_VERSION ")"
#define NVBANDWIDTH_GIT_VERSION "busmeter " BUSMETER_COMMIT

typedef struct {
    const char **items;
    size_t count;
} Words;

typedef struct {
    bool help, list, verbose, skip_verification, disable_affinity, use_mean, json, perf_formatter;
    uint64_t buffer_mib, samples, loop_count; /* 0 where not given */
    Words tests, prefixes;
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
} CasePattern;

typedef struct {
    const char *name;
    const char *arrow; /* in the heading, where it does not always follow the data */
    CasePattern pattern;
    bool inward; /* the data moves toward the cell's own GPU: the row of a pair, else the column */
    bool pulled; /* between GPUs, the destination moves it */
    Method method;
    const char *description;
} Case;

extern const Case nv_cases[];
extern const size_t nv_case_count;

bool case_is_latency(const Case *test);
bool case_is_square(const Case *test);
bool case_is_waived(const Case *test, const CompatSession *compat);
uint32_t case_matrix_count(const Case *test);
Label case_heading(const Case *test, uint32_t matrix);
Label case_sum_key(const Case *test, uint32_t matrix);

/* The flows behind one cell: it shows the job's total, or its flow number `first`. */
typedef struct {
    const Result *job;    /* NULL for N/A */
    const double *totals; /* one for each sample */
    uint32_t job_flows;
    uint32_t first;
    bool is_total;

} CaseCell;

CaseCell case_cell(const Case *test, CompatSession *compat, const NvOptions *options, uint32_t matrix, End row,
                   End column);

/* NAN for N/A. */
double cell_value(CaseCell cell, bool use_mean);

/* output.c */
typedef struct {
    const char *typed;
    const Case *test; /* NULL if there is no such test */
    bool by_index;
} Choice;

typedef struct {
    CompatSession *compat;
    const NvOptions *options;
    const Choice *choices;
    size_t choice_count;
    const char *error; /* what makes the run fail, or NULL */
} NvRun;

void nv_print_text(const NvRun *run);
void nv_print_json(const NvRun *run);
