/* A result of any kind in one small form, of which a fleet has millions. */
#pragma once

#include "compare/entry_kind.h"
#include "model/result_json.h"

typedef struct {
    const EntryKind *kind;
    Endpoint endpoints[ENTRY_ENDPOINTS]; /* NO_ENDPOINT after the kind's last */
    uint64_t bytes;                      /* of a transfer; otherwise 0 */
    union {
        struct {
            double value, low, high; /* without a cause; the interval may be NAN */
        };
        const char *reason; /* with a cause; lasts only as long as the report */
    };
    Cause cause;
    uint8_t tolerance; /* a ToleranceClass */
    bool is_any_size;  /* its path's only size, and so large that another would give about the same */
    bool is_detour;    /* staged for want of peer access, so it stands in for the direct path */
} Entry;

typedef struct {
    Entry *items; /* in the order of entry_compare, and no two alike */
    size_t count;
} Entries;

Entries entries_of(const Report *report, KindIndex *index);

/* For qsort and bsearch. Both order entries by kind and endpoints; only the second tells sizes apart. */
int entry_compare_series(const void *a, const void *b);
int entry_compare(const void *a, const void *b);

/* Gives the entry's GPUs their numbers in another report. False if `numbers` has none for one of them. */
bool entry_renumber(Entry *entry, const Endpoint *numbers);

/* The share of `reference` by which `value` is worse: negative if it is better, and infinite from zero. */
double shortfall(const EntryKind *kind, double reference, double value);

/* The better and the worse end of its interval. */
double entry_best(const Entry *entry);
double entry_worst(const Entry *entry);

/* Such as "host -> gpu0 CUDA engine"; or, for all of its kind, "host -> GPU CUDA engine". */
Title entry_title(const Entry *entry);
Title entry_kind_title(const Entry *entry);

/* Adds a path with the entry's title, identity and unit. The pointer lasts until the next is added. */
ComparedPath *comparison_add_path(Comparison *comparison, const Entry *entry);
