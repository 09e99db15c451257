/* Loads and stores that reach persistent memory, through a mapping of a scratch file. */
#include "bench/latency/chase.h"
#include "bench/latency/rows.h"
#include "bench/latency/test_file.h"
#include "os/system.h"
#include "os/write_back.h"
#include "util/json.h"

/* Optane reads and buffers this much at a time, so closer nodes would help each other. */
#define NODE_BYTES 256
/* A sample then lasts a thousand readings of the clock, and its lines fit in L2. */
#define SAMPLE_STEPS 256
#define ROW_SECONDS 0.1
#define LEAST_SAMPLES 6

typedef struct {
    WriteBack lines;
    Chase chase;
} Medium;

typedef bool (*Sampler)(Medium *medium, uint64_t first, Outcome *outcome, Error *error);

static void evict_nodes(const Medium *medium, uint64_t first, uint64_t count) {
    for (uint64_t step = first; step < first + count; step++) {
        medium->lines.evict(chase_node(&medium->chase, step));
    }
    medium->lines.persist(chase_node(&medium->chase, first));
}

static bool sample_reads(Medium *medium, uint64_t first, Outcome *outcome, Error *error) {
    (void)first; /* the chase is there already */
    outcome_add(outcome, chase_time(&medium->chase, SAMPLE_STEPS));
    return chase_check(&medium->chase, error);
}

static bool sample_writes(Medium *medium, uint64_t first, Outcome *outcome, Error *error) {
    volatile uint64_t *words[SAMPLE_STEPS];
    uint64_t values[SAMPLE_STEPS];
    /* This also loads each line: a store that missed the cache would time a read. */
    for (size_t i = 0; i < SAMPLE_STEPS; i++) {
        words[i] = (uint64_t *)chase_node(&medium->chase, first + i) + 1;
        values[i] = ~*words[i];
    }
    medium->lines.persist(words[0]); /* for its fence */
    const double start = os_now();
    for (size_t i = 0; i < SAMPLE_STEPS; i++) {
        *words[i] = values[i];
        medium->lines.persist(words[i]);
    }
    outcome_add(outcome, (os_now() - start) * GIGA / SAMPLE_STEPS);
    evict_nodes(medium, first, SAMPLE_STEPS);
    for (size_t i = 0; i < SAMPLE_STEPS; i++) {
        if (*words[i] != values[i]) {
            return FAIL(error, CAUSE_CORRUPT, "persistent memory gave back other data than was written");
        }
    }
    return true;
}

static bool measure(WorkerContext *worker, const Task *task, Sampler sample, Outcome *outcome, Error *error) {
    Medium medium = {.lines = os_write_back()};
    if (task->target[0] == '\0') {
        return FAIL(error, CAUSE_UNSUPPORTED, "name a directory on persistent memory with --dax");
    }
    if (medium.lines.persist == NULL) {
        return FAIL(error, CAUSE_UNSUPPORTED, "cache lines are written back only on x86-64 and aarch64");
    }
    const Specimen *const specimen = specimen_get(worker, task->target, true, error);
    if (specimen == NULL) {
        return false;
    }
    medium.chase = chase_build(specimen->persistent, specimen->bytes, NODE_BYTES, specimen->seed);
    evict_nodes(&medium, 0, medium.chase.nodes);
    const double deadline = os_now() + ROW_SECONDS;
    /* One lap at most, so that no cache can help, however large it is. */
    for (uint64_t first = 0;
         first + SAMPLE_STEPS <= medium.chase.nodes && outcome_wants_more(outcome, LEAST_SAMPLES, deadline);
         first += SAMPLE_STEPS) {
        if (!sample(&medium, first, outcome, error)) {
            return specimen_blame(specimen, error);
        }
    }
    specimen_describe(specimen, outcome);
    return true;
}

static bool read_persistent(WorkerContext *worker, const Task *task, Outcome *outcome, Error *error) {
    return measure(worker, task, sample_reads, outcome, error);
}

static bool write_persistent(WorkerContext *worker, const Task *task, Outcome *outcome, Error *error) {
    if (!measure(worker, task, sample_writes, outcome, error)) {
        return false;
    }
    const char *const instructions = os_write_back().instructions;
    json_put_text(outcome->facts, "write_back", instructions);
    outcome_detail(outcome, "a store to a cached line, then %s", instructions);
    return true;
}

static const Row rows[] = {
    {"pmem-read", "Persistent memory, random read", SECTION_MEMORY, read_persistent, .quoted_ns = 305,
     .quoted_also = "that is Intel Optane", .each = EACH_DAX_PATH},
    {"pmem-write", "Persistent memory, random write", SECTION_MEMORY, write_persistent, .quoted_ns = 94,
     .quoted_also = "that is Intel Optane", .each = EACH_DAX_PATH},
};

const RowTable persistent_rows = {rows, COUNT_OF(rows)};
