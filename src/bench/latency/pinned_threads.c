#include "bench/latency/pinned_threads.h"

/* Far longer than any task, but within a step's time-out, so that busy cores do not look like a hang. */
#define TIMEOUT_SECONDS 4
/* These spins outlast a line's trip between any two cores, so a timed wait never reads the clock. */
#define SPINS_PER_CLOCK_READ 16384

bool require_two_cores(Probe *probe) {
    return probe->topology->layout.cores > 1 ||
           SKIP(probe, "it needs two cores, and this process may use one");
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
    threads->cpus[thread] = core_confirm(threads->probe->topology, threads->cores[thread]);
    if (threads->cpus[thread] == NO_CPU) {
        threads->migrated = true;
    }
}

static void run_thread(void *context, uint32_t thread) {
    PinnedThreads *const threads = context;
    topology_pin_to_core(threads->probe->topology, threads->cores[thread]);
    confirm_core(threads, thread);
    thread_pool_barrier(threads->pool);
    if (!threads->migrated) {
        if (thread == 0) {
            threads->ok = threads->lead(threads);
        } else {
            threads->follow(threads, thread);
        }
        confirm_core(threads, thread);
    }
    if (thread == 0) {
        threads->stopping = true;
    }
}

bool pinned_threads_run(PinnedThreads *threads) {
    Probe *const probe = threads->probe;
    if (!require_two_cores(probe)) {
        return false;
    }
    /* A pool of its own: the host's pool would wake every core up to the last one that is needed. */
    threads->pool = thread_pool_create();
    const bool has_threads = thread_pool_grow(threads->pool, threads->count) == threads->count;
    threads->deadline = os_now() + TIMEOUT_SECONDS;
    if (has_threads) {
        thread_pool_run(threads->pool, threads->count, run_thread, threads);
    }
    thread_pool_destroy(threads->pool);
    if (!has_threads) {
        return SKIP(probe, "the system refused another thread; see ulimit -u");
    }
    if (threads->migrated) {
        return SKIP(probe,
                    "the system did not keep the threads on their cores; run where CPU affinity works");
    }
    if (threads->timed_out) {
        return SKIP(probe, "CPUs %d and %d were too busy to answer each other; try again when they are idle",
                    threads->cpus[0], threads->cpus[1]);
    }
    return threads->ok;
}
