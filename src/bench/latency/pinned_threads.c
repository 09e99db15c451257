#include "bench/latency/pinned_threads.h"

#include "inventory/cores.h"
#include "os/system.h"
#include "os/thread_pool.h"

#include <inttypes.h>

/* Far longer than any task, and short of the time-out at which busy cores would pass for a hang. */
#define PATIENCE_SECONDS 4
/* Longer than a line takes between any two cores, so that a timed wait never reads the clock. */
#define SPINS_PER_LOOK 16384

typedef struct {
    Crew *crew;
    ThreadPool *pool;
    CrewTask task;
    void *context;
} Shift;

/* With no pause instruction, whose own 40 ns on some CPUs would be timed. */
bool crew_await(Crew *crew, const Baton *baton, uint64_t count) {
    while (!crew->dismissed) {
        for (uint32_t spin = 0; spin < SPINS_PER_LOOK; spin++) {
            if (atomic_load_explicit(&baton->count, memory_order_acquire) == count) {
                return true;
            }
        }
        if (os_now() > crew->deadline) {
            crew->starved = true;
            crew->dismissed = true;
        }
    }
    return false;
}

static void confirm(Crew *crew, uint32_t member) {
    crew->cpus[member] = core_confirm(crew->topology, crew->cores[member]);
    if (crew->cpus[member] == NO_CPU) {
        crew->strayed = true;
    }
}

static void work(void *context, uint32_t member) {
    const Shift *const shift = context;
    Crew *const crew = shift->crew;
    topology_pin_to_core(crew->topology, crew->cores[member]);
    confirm(crew, member);
    thread_pool_barrier(shift->pool);
    if (!crew->strayed) {
        shift->task(crew, shift->context, member);
        confirm(crew, member);
    }
    if (member == 0) {
        crew->dismissed = true;
    }
}

bool crew_run(Crew *crew, CrewTask task, void *context, Error *error) {
    /* Not the host's team, which would wake every core up to the last that is needed. */
    Shift shift = {crew, thread_pool_create(), task, context};
    const bool is_whole = thread_pool_grow(shift.pool, crew->size) == crew->size;
    crew->deadline = os_now() + PATIENCE_SECONDS;
    if (is_whole) {
        thread_pool_run(shift.pool, crew->size, work, &shift);
    }
    thread_pool_destroy(shift.pool);
    if (!is_whole) {
        return FAIL(error, CAUSE_UNSUPPORTED, "the system refused another thread; see ulimit -u");
    }
    if (crew->strayed) {
        return FAIL(error, CAUSE_UNSUPPORTED,
                    "the system did not keep the threads on their cores; run where CPU affinity works");
    }
    return !crew->starved || FAIL(error, CAUSE_UNSUPPORTED,
                                  "CPUs %" PRId32 " and %" PRId32
                                  " were too busy to answer each other; try again when they are idle",
                                  crew->cpus[0], crew->cpus[1]);
}
