#include "bench/latency/working_set.h"

#include "bench/latency/chase.h"
#include "bench/latency/timing.h"
#include "util/units.h"

#include <math.h>
#include <stdatomic.h>

/* The whole ladder must stay within 2 GiB. */
#define BUDGET_BYTES (1536 * MIB)
#define TOUCH_STRIDE (4 * KIB)
/* Well inside a step's time-out, so that slow page faults do not look like a hang. */
#define TOUCH_SECONDS 5
/* With this share in one page size, the other pages do not move the median. */
#define NEARLY_ALL 0.95
/* Warm-up laps write back the lines that building left dirty, and let the caches settle. */
#define WARM_LAPS 3
#define WARM_SECONDS 0.04
#define WARM_BATCH_STEPS 4096
/* A sample is long compared with a clock read, but most samples still fall between interrupts. */
#define SAMPLE_MIN_NS 100e3
#define SAMPLE_CLOCK_READINGS 1000
#define SAMPLES_MIN 30
/* A smaller set is touched in a few milliseconds by one thread. */
#define SHARED_TOUCH_BYTES (64 * MIB)
/* More threads than this only contend for the page tables. */
#define TOUCH_THREADS 16
/* Linking takes 0.3 ms a MiB. From this size on, what helpers keep in their own caches is too little to move
 * the median. */
#define SHARED_LINK_BYTES (256 * MIB)
/* Threads take this many steps of the cycle at a time, so that its start is still written first. */
#define LINK_STEPS 16384
/* Few enough that their own caches hold a small part of the set. */
#define LINK_THREADS 8

uint64_t working_set_room(void) {
    const uint64_t half = os_free_memory() / 2; /* out of memory, a system kills rather than refuses */
    return MIN(half, BUDGET_BYTES);
}

typedef struct {
    uint8_t *memory;
    uint64_t bytes;
    uint32_t threads;
    double deadline;
    atomic_bool is_late;
} TouchTask;

static void touch_range(void *context, uint64_t offset, uint64_t bytes) {
    TouchTask *const task = context;
    if (os_now() > task->deadline) {
        task->is_late = true;
        return;
    }
    for (uint64_t page = 0; page < bytes; page += TOUCH_STRIDE) {
        task->memory[offset + page] = 0;
    }
}

static void touch_share(void *context, uint32_t thread) {
    TouchTask *const task = context;
    host_visit_share(task->bytes, thread, task->threads, touch_range, task);
}

/* Page faults are most of a large set's set-up, above all in a guest. With several nodes the core that
 * measures touches alone, since a page may land beside whoever touches it. Linking then writes every line
 * again, so it decides whose caches hold them. */
static bool touch_pages(const Probe *probe) {
    TouchTask task = {probe->memory, probe->memory_bytes, 1, os_now() + TOUCH_SECONDS, false};
    if (task.bytes < SHARED_TOUCH_BYTES || probe->topology->layout.node_count > 1) {
        touch_share(&task, 0);
    } else {
        task.threads = MIN(probe->worker->host->threads, TOUCH_THREADS);
        thread_pool_run(probe->worker->host->pool, task.threads, touch_share, &task);
    }
    return !task.is_late;
}

bool working_set_create(Probe *probe, uint64_t bytes, PageKind pages, int32_t node) {
    /* Finding the free memory reads several files, which is not worth it for one huge page or less. */
    if (bytes > HUGE_PAGE_BYTES && bytes > working_set_room()) {
        return FAIL(probe->error, CAUSE_NO_ROOM,
                    "it needs %s, which is over half of the free memory; free some, or raise the job's limit",
                    format_size(bytes).text);
    }
    probe->memory = os_map_memory(bytes, pages == PAGES_HUGE, node);
    probe->memory_bytes = bytes;
    if (probe->memory == NULL) {
        return FAIL(probe->error, CAUSE_NO_ROOM, "the system refused %s of memory%s", format_size(bytes).text,
                    OS_HAS_UNIX_TREE ? "; see ulimit -v" : "");
    }
    if (pages == PAGES_SMALL) {
        os_forbid_huge_pages(probe->memory, bytes);
    }
    topology_place(probe->topology, probe->memory, bytes, node);
    return touch_pages(probe) ||
           FAIL(probe->error, CAUSE_NO_ROOM,
                "the system took over %d s to provide %s of memory; try again when it is less busy",
                TOUCH_SECONDS, format_size(bytes).text);
}

void working_set_report_pages(Probe *probe) {
    const PageInfo pages = os_pages_at(probe->memory);
    if (isnan(pages.huge_share)) {
        probe_add_detail(probe, "page size unknown");
        return;
    }
    const uint64_t commonest = pages.huge_share > 0.5 ? pages.huge_bytes : pages.small_bytes;
    const double share = MAX(pages.huge_share, 1 - pages.huge_share);
    probe->result->page_bytes = commonest;
    probe->result->huge_page_share = pages.huge_share;
    probe_add_detail(probe, "%s%s pages", share < NEARLY_ALL ? label("%.0f%% in ", share * 100).text : "",
                     format_size(commonest).text);
}

typedef struct {
    Chase chase;
    atomic_uint_fast64_t next_step;
} LinkTask;

static void link_share(void *context, uint32_t thread) {
    (void)thread;
    LinkTask *const task = context;
    for (uint64_t first = 0; (first = atomic_fetch_add(&task->next_step, LINK_STEPS)) < task->chase.nodes;) {
        chase_link(&task->chase, first, MIN(LINK_STEPS, task->chase.nodes - first));
    }
}

/* Only cores that share one last cache can help: lines would stay in another, and be read from there. */
static Chase build(const Probe *probe, uint64_t bytes) {
    const CpuLayout *const layout = &probe->topology->layout;
    if (bytes < SHARED_LINK_BYTES || layout->node_count > 1 || layout->cache_bytes == 0 ||
        layout->total_cache_bytes != layout->cache_bytes) {
        return chase_build(probe->memory, bytes, CHASE_LINE_BYTES, bytes);
    }
    const HostContext *const host = probe->worker->host;
    LinkTask task = {chase_lay_out(probe->memory, bytes, CHASE_LINE_BYTES, bytes), 0};
    thread_pool_run(host->pool, MIN(host->threads, LINK_THREADS), link_share, &task);
    return task.chase;
}

/* Returns how many steps make a sample. */
static uint64_t warm_up(Chase *chase) {
    const double deadline = os_now() + WARM_SECONDS;
    const uint64_t steps = WARM_LAPS * MAX(chase->nodes, WARM_BATCH_STEPS);
    double fastest = INFINITY;
    do {
        const double ns = chase_time(chase, WARM_BATCH_STEPS);
        fastest = ns > 0 ? fmin(fastest, ns) : fastest;
    } while (chase->steps < steps && os_now() < deadline);
    return (uint64_t)(fmax(SAMPLE_MIN_NS, SAMPLE_CLOCK_READINGS * clock_read_ns()) / fastest) + 1;
}

bool working_set_sample(Probe *probe, uint64_t bytes, double seconds) {
    Chase chase = build(probe, bytes);
    const uint64_t steps = warm_up(&chase);
    for (const double deadline = os_now() + seconds; probe_is_unsettled(probe, SAMPLES_MIN, deadline);) {
        probe_add_sample(probe, chase_time(&chase, steps));
    }
    probe->cycle_ns = cycle_ns();
    return chase_check(&chase, probe->error);
}

bool working_set_measure(Probe *probe, double seconds) {
    const PreemptionWatch watch = preemption_watch(probe->topology);
    const bool ok = working_set_sample(probe, probe->memory_bytes, seconds);
    preemption_report(&watch, probe);
    return ok;
}
