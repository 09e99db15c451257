/* The rows for loads and stores that reach persistent memory, through a mapping of a scratch file. */
#include "bench/latency/chase.h"
#include "bench/latency/rows.h"
#include "bench/latency/test_file.h"
#include "os/write_back.h"

/* Optane reads and buffers this much at a time, so closer nodes would help each other. */
#define NODE_BYTES 256
/* A sample then lasts a thousand clock reads, and its lines fit in L2. */
#define SAMPLE_STEPS 256
#define ROW_SECONDS 0.1
#define LEAST_SAMPLES 6

typedef struct {
    WriteBack lines;
    Chase chase;
} PmemRegion;

static void evict_nodes(const PmemRegion *region, uint64_t first, uint64_t count) {
    for (uint64_t step = first; step < first + count; step++) {
        region->lines.evict(chase_node(&region->chase, step));
    }
    region->lines.persist(chase_node(&region->chase, first));
}

static bool sample_reads(Chase *chase, Probe *probe) {
    probe_add_sample(probe, chase_time(chase, SAMPLE_STEPS));
    return chase_check(chase, probe->error);
}

static bool sample_writes(PmemRegion *region, uint64_t first, Probe *probe) {
    volatile uint64_t *words[SAMPLE_STEPS];
    uint64_t values[SAMPLE_STEPS];
    /* This also loads each line: a store that missed the cache would time a read. */
    for (size_t i = 0; i < SAMPLE_STEPS; i++) {
        words[i] = (uint64_t *)chase_node(&region->chase, first + i) + 1;
        values[i] = ~*words[i];
    }
    region->lines.persist(words[0]); /* for its fence */
    const double start = os_now();
    for (size_t i = 0; i < SAMPLE_STEPS; i++) {
        *words[i] = values[i];
        region->lines.persist(words[i]);
    }
    probe_add_sample(probe, (os_now() - start) * GIGA / SAMPLE_STEPS);
    evict_nodes(region, first, SAMPLE_STEPS);
    for (size_t i = 0; i < SAMPLE_STEPS; i++) {
        if (*words[i] != values[i]) {
            return FAIL(probe->error, CAUSE_CORRUPT,
                        "persistent memory gave back other data than was written");
        }
    }
    return true;
}

static bool measure(Probe *probe) {
    const bool writes = *(const bool *)probe->params;
    PmemRegion region = {.lines = os_write_back()};
    if (probe->result->target[0] == '\0') {
        return SKIP(probe, "name a directory on persistent memory with --dax");
    }
    if (region.lines.persist == NULL) {
        return SKIP(probe, "cache lines are written back only on x86-64 and aarch64");
    }
    const TestFile *const file = test_file_get(probe, true);
    if (file == NULL) {
        return false;
    }
    region.chase = chase_build(file->persistent, file->bytes, NODE_BYTES, file->seed);
    evict_nodes(&region, 0, region.chase.nodes);
    const double deadline = os_now() + ROW_SECONDS;
    /* One lap at most, so that no cache can help, however large it is. */
    for (uint64_t first = 0;
         first + SAMPLE_STEPS <= region.chase.nodes && probe_wants_more(probe, LEAST_SAMPLES, deadline);
         first += SAMPLE_STEPS) {
        if (!(writes ? sample_writes(&region, first, probe) : sample_reads(&region.chase, probe))) {
            return test_file_prefix_error(file, probe->error);
        }
    }
    test_file_describe(file, probe);
    if (writes) {
        text_assign(&probe->result->write_back, "%s", region.lines.instructions);
        probe_add_detail(probe, "a store to a cached line, then %s", region.lines.instructions);
    }
    return true;
}

const LatencyRow persistent_rows[] = {
    {"pmem-read", "Persistent memory, random read", SECTION_MEMORY, measure, 305, "that is Intel Optane",
     &(const bool){false}, .scope = ROW_PER_DAX_PATH},
    {"pmem-write", "Persistent memory, random write", SECTION_MEMORY, measure, 94, "that is Intel Optane",
     &(const bool){true}, .scope = ROW_PER_DAX_PATH},
    {0}};
