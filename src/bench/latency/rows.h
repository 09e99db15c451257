/* The rows of the latency ladder. Each file of probes has a table of its own, and rows.c lists the tables. */
#pragma once

#include "bench/latency/probe.h"
#include "model/report.h"

/* Bounds --dir, --server and --dax, so that an Error that quotes one still has room for its reason. */
#define TARGET_BYTES 1024

/* What a row is repeated for, and the member of its result that says which one is meant. */
typedef enum {
    ROW_ONCE,
    ROW_PER_DIRECTORY,  /* `target`; empty for the system's temporary directory on disk */
    ROW_PER_SERVER,     /* `target`; empty for loopback */
    ROW_PER_DAX_PATH,   /* `target`; empty if none was named */
    ROW_PER_IDLE_STATE, /* `target`; empty if the system shows none */
    ROW_PER_SIZE,       /* `bytes`, with --curve */
    ROW_PER_CORE_PAIR,  /* `from_core` and `to_core`, with --cores, as topology_pin_to_core counts cores */
    ROW_PER_NVLINK_PEER /* `peer`: the first GPU at the far end of an NVLink, if there is one */
} RowScope;

typedef struct {
    const char *name, *title;
    Section section;
    ProbeFunction measure; /* NULL for a derived row */
    double quoted_ns;      /* from the published table that the ladder follows; 0 where that has no figure */
    const char *quoted_also; /* that table's other figures, in words */
    const void *params;      /* for `measure` */
    RowScope scope;
    bool multi_pass;          /* it is quick to set up, so it is sampled in several passes over the run */
    uint32_t needs;           /* for a GPU: an ApiCapability, or 0 if any API will do */
    double extra_seconds;     /* that it may take, beyond --timeout */
    const char *from, *minus; /* a derived row is the row `from`, less the row `minus` if that is given */
} LatencyRow;

/* Each table ends with an empty row. */
extern const LatencyRow core_rows[], cache_rows[], coherence_rows[], wake_rows[], memory_rows[],
    persistent_rows[], storage_rows[], network_rows[], gpu_rows[];
/* In the ladder's order. Ends with NULL. */
extern const LatencyRow *const row_tables[];

/* NOLINTBEGIN(bugprone-macro-parentheses): it declares the name */
#define FOR_EACH_ROW(row)                                                                                    \
    for (const LatencyRow *const *row##_table = row_tables; *row##_table != NULL; row##_table++)             \
        for (const LatencyRow *row = *row##_table; row->name != NULL; row++)
/* NOLINTEND(bugprone-macro-parentheses) */

/* NULL if no row has that name. */
const LatencyRow *row_named(const char *name);

/* The curves and the core pairs run only when asked for, and not as part of a section. */
bool row_is_extra(const LatencyRow *row);
/* Whether `word`, from --only, names the row or its section. */
bool row_matches(const LatencyRow *row, const char *word);
/* Whether `word` matches any row. If not, the error suggests one. */
bool ladder_knows(const char *word, Error *error);

/* Adds a result for the row to the report, with the row's title and quoted figures. */
LatencyResult *row_add_result(const LatencyRow *row, Report *report);
