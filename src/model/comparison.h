/* What `compare` found. docs/reference/report.md has its JSON. Percentages are in percent, and not shares. */
#pragma once

#include "model/finding.h"

typedef enum { COMPARISON_PAIR, COMPARISON_FLEET, COMPARISON_NONE } ComparisonMode;

/* What became of a path from one run to the next, gravest first. */
typedef enum {
    CHANGE_BROKEN,
    CHANGE_WORSE,
    CHANGE_BETTER,
    CHANGE_MENDED,
    CHANGE_SAME,
    CHANGE_UNMEASURED,
    CHANGE_ONLY_OLD,
    CHANGE_ONLY_NEW,
    CHANGE_COUNT
} Change;

extern const char *const change_names[CHANGE_COUNT];

/* One input file. */
typedef struct {
    const char *file, *host, *command, *origin, *version, *started;
    uint32_t gpus;
    Verdict verdict;
    const char *codes, *reason; /* of the findings behind the verdict, and the first one's message */
    const char *advice;         /* that one's */
    uint32_t group;             /* from 1; this and the rest are for a fleet */
    uint32_t missing_gpus, outliers;
} ComparedRun;

/* A fact about the machine that differs between two runs. */
typedef struct {
    const char *what, *old, *new;
    Endpoint device; /* in the new run; or NO_ENDPOINT */
} MachineChange;

/* A path in one of two runs. All unknown if that run lacks the path. */
typedef struct {
    const char *status;
    const char *route; /* "staged" where it stands in for the direct route; otherwise empty */
    uint64_t bytes;
    double value, low, high;
} PathFigure;

enum { QUANTILE_MINIMUM, QUANTILE_P5, QUANTILE_MEDIAN, QUANTILE_P95, QUANTILE_MAXIMUM, QUANTILE_COUNT };

/* One result of any kind, across two runs or across a group. */
typedef struct {
    const char *path; /* in words */
    json_t *identity; /* keys that depend on the kind of result; they lie in the row's own object */
    const char *unit;
    double tolerance;

    /* For two runs. */
    PathFigure old, new;
    const char *new_reason;
    double percent;
    Change outcome;

    /* For a fleet. */
    uint32_t group, nodes, outliers;
    const char *kind; /* `path` without the GPUs' numbers */
    double quantiles[QUANTILE_COUNT];
} ComparedPath;

/* Like machines in a fleet. */
typedef struct {
    uint32_t id, gpus, nodes;
    const char *command, *origin, *gpu, *cpu;
} ComparedGroup;

typedef struct {
    const char *host, *file, *path, *unit;
    uint32_t group;
    Endpoint device; /* the GPU to blame; NO_ENDPOINT for none or all */
    double value, median, percent;
} Outlier;

typedef struct {
    const char *file, *reason;
} UnreadableFile;

typedef struct {
    ComparisonMode mode;
    ComparedPath *paths; /* in a fleet, in the order of the groups */
    size_t path_count;

    /* For two runs. */
    ComparedRun old, new;
    MachineChange *changes;
    size_t change_count;

    /* For a fleet. The counts are of hosts. */
    CountFact sound, warned, unknown, sick;
    const char *exclude; /* a host list */
    ComparedGroup *groups;
    size_t group_count;
    ComparedRun *nodes;
    size_t node_count;
    Outlier *outliers;
    size_t outlier_count;
    UnreadableFile *unreadable;
    size_t unreadable_count;
    const char **ignored; /* file names */
    size_t ignored_count;
} Comparison;

extern const FieldTable comparison_fields, compared_run_fields, machine_change_fields, compared_path_fields,
    compared_group_fields, outlier_fields, unreadable_file_fields;
