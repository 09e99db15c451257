/* The rows of the latency ladder. Each file of probes has a table of its own, and rows.c lists the tables. */
#pragma once

#include "bench/common/worker_context.h"

typedef enum {
    SECTION_CPU,
    SECTION_MEMORY,
    SECTION_STORAGE,
    SECTION_NETWORK,
    SECTION_GPU,
    SECTION_COUNT
} Section;
extern const char *const section_names[SECTION_COUNT];

/* What a row is measured once for. */
typedef enum {
    EACH_MACHINE,
    EACH_DIRECTORY,  /* Task.target; empty for the system's temporary directory on disk */
    EACH_SERVER,     /* Task.target; empty for loopback */
    EACH_DAX_PATH,   /* Task.target; empty if none was named */
    EACH_IDLE_STATE, /* Task.target, as idle_state_name gives it; empty if the system shows none */
    EACH_SIZE,       /* Task.bytes, with --curve */
    EACH_CORE_PAIR,  /* Task.cores, with --cores */
    EACH_NVLINK_PEER /* Task.peer: one GPU at the far end of an NVLink, or HOST if there is none */
} Each;

typedef struct {
    const char *name;
    const char *title;
    Section section;
    Probe probe; /* its samples are in ns. Without one the row is derived */
    /* From the table that the ladder follows: 0 where that asks a question, and its other figures in words.
     */
    double quoted_ns;
    const char *quoted_also;
    Each each;
    bool repeats;      /* quick to set up, so it is sampled in several passes spread over the run */
    const char *from;  /* a derived row is this one... */
    const char *minus; /* ...less this one, if given */
} Row;

typedef struct {
    const Row *rows;
    size_t count;
} RowTable;

extern const RowTable core_rows, cache_rows, wake_rows, memory_rows, persistent_rows, storage_rows,
    network_rows, gpu_rows;

size_t row_count(void);
const Row *row_at(size_t index);

/* The `index`-th of the idle states that the system shows, from the lightest; false past the last. */
bool idle_state_name(uint32_t index, Label *name);

/* In a worker. */
bool latency_probe(WorkerContext *worker, const Task *task, Outcome *outcome, Error *error);
