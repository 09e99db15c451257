/* Transfers, rows of the ladder and sums in one small form, of which a fleet has millions. */
#pragma once

#include "compare/tolerance.h"

/* A result's identity without its GPUs and its size. */
typedef struct {
    json_t *keys; /* as in the JSON report */
    char *words;
    bool is_path, is_latency;
} Kind;

typedef struct {
    Kind *kinds;
    size_t count;
    json_t *indexes; /* by a text that is unique to the kind */
} Catalogue;

void catalogue_free(Catalogue *catalogue);

enum { END_FROM, END_TO, END_INITIATOR, END_COUNT };

typedef struct {
    uint32_t kind;
    End ends[END_COUNT]; /* a reading has only the last: its device */
    uint64_t bytes;
    double value, low, high; /* without an interval, all the same */
    const char *reason;      /* lives as long as the report */
    Cause cause;
    Drift drift;
    bool has_interval;
    bool is_any_size; /* its path's only size, and so large that another would give about the same */
    bool is_detour;   /* staged for want of peer access, and so in the place of the direct path */
} Entry;

typedef struct {
    Entry *items; /* in the order of entry_compare, and no two alike */
    size_t count;
} Entries;

Entries entries_of(const Report *report, Catalogue *catalogue);

/* Both order entries by kind and GPUs; only the second tells sizes apart. */
int entry_compare_series(const Entry *a, const Entry *b);
int entry_compare(const void *a, const void *b);

/* The share of `reference` by which `value` is worse: negative if it is better, and infinite from zero. */
double shortfall(const Kind *kind, double reference, double value);

/* The end of its interval that flatters it most, and the other. */
double entry_best(const Kind *kind, const Entry *entry);
double entry_worst(const Kind *kind, const Entry *entry);

/* Such as "host -> gpu0 CUDA engine"; or, for all of its kind, "host -> GPU CUDA engine". */
ReadingTitle entry_title(const Kind *kind, const Entry *entry);
ReadingTitle entry_kind_title(const Kind *kind, const Entry *entry);

/* The start of a row of the comparison's paths: its title, identity and unit. */
json_t *entry_to_json(const Kind *kind, const Entry *entry);

/* Such as "55.4 GB/s" or "1.2 us". */
Label figure_words(const Kind *kind, double value);
