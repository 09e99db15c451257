#include "bench/latency/pinned_threads.h"

#include "bench/latency/probe.h"
#include "inventory/topology.h"

#include <inttypes.h>

/* Far longer than any task, but within a step's time-out, so that busy cores do not look like a hang. */
#define TIMEOUT_SECONDS 4
/* These spins outlast a line's trip between any two cores, so a timed wait never reads the clock. */
#define SPINS_PER_CLOCK_READ 16384

typedef struct {
    PinnedThreads *threads;
    ThreadPool *pool;
    PinnedTask task;
    void *context;
} PinnedThreadArgs;

bool require_two_cores(const Topology *topology, Error *error) {
    return topology->layout.cores > 1 || SKIP(error, "it needs two cores, and this process may use one");
}

/* The loop has no pause instruction, which takes 40 ns on some CPUs and would be timed. */
bool pinned_threads_wait(PinnedThreads *threads, const SpinCounter *counter, uint64_t count) {
    while (!threads->stopping) {
        for (uint32_t spin = 0; spin < SPINS_PER_CLOCK_READ; spin++) {
            if (atomic_load_explicit(&counter->count, memory_order_acquire) == count) {
                return true;
            }
        }
        if (os_now() > threads->deadline) {
            threads->timed_out = true;
            threads->stopping = true;
        }
    }
    return false;
}

static void confirm_core(PinnedThreads *threads, uint32_t thread) {
    threads->cpus[thread] = core_confirm(threads->topology, threads->cores[thread]);
    if (threads->cpus[thread] == NO_CPU) {
        threads->migrated = true;
    }
}

static void run_thread(void *context, uint32_t thread) {
    const PinnedThreadArgs *const args = context;
    PinnedThreads *const threads = args->threads;
    topology_pin_to_core(threads->topology, threads->cores[thread]);
    confirm_core(threads, thread);
    thread_pool_barrier(args->pool);
    if (!threads->migrated) {
        args->task(threads, args->context, thread);
        confirm_core(threads, thread);
    }
    if (thread == 0) {
        threads->stopping = true;
    }
}

bool pinned_threads_run(PinnedThreads *threads, PinnedTask task, void *context, Error *error) {
    /* A pool of its own: the host's pool would wake every core up to the last one that is needed. */
    PinnedThreadArgs args = {threads, thread_pool_create(), task, context};
    const bool has_threads = thread_pool_grow(args.pool, threads->count) == threads->count;
    threads->deadline = os_now() + TIMEOUT_SECONDS;
    if (has_threads) {
        thread_pool_run(args.pool, threads->count, run_thread, &args);
    }
    thread_pool_destroy(args.pool);
    if (!has_threads) {
        return SKIP(error, "the system refused another thread; see ulimit -u");
    }
    if (threads->migrated) {
        return SKIP(error,
                    "the system did not keep the threads on their cores; run where CPU affinity works");
    }
    return !threads->timed_out || SKIP(error,
                                       "CPUs %" PRId32 " and %" PRId32
                                       " were too busy to answer each other; try again when they are idle",
                                       threads->cpus[0], threads->cpus[1]);
}
