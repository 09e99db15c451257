/* The time of one copy over a link, from the call to the end of the wait. */
#include "bench/latency/gpu.h"

#include "bench/transfer/verify.h"
#include "os/system.h"

#define COPY_BYTES 1000000
#define SAMPLES 200
/* An idle link drops to a lower speed, and takes a few copies to come back. */
#define WARM_UPS 20

static Place place_of(const Task *task, End end) {
    return end == HOST ? place_pinned_for(task->device) : place_on_gpu(end);
}

static bool take_sample(Driver *driver, const Transfer *copy, double *seconds, Error *error) {
    const Backend *const backend = driver->backend;
    FlowSample checked = {.details = transfer_details_blank()};
    if (!write_pattern(driver, copy->source, COPY_BYTES, (Pattern){.seed = copy->seed}, error) ||
        !write_pattern(driver, copy->destination, COPY_BYTES, (Pattern){copy->seed, PATTERN_POISON, 0},
                       error)) {
        return false;
    }
    const double start = os_now();
    if (!backend->submit(driver, copy, 0, &checked.details, error) ||
        !backend->wait(driver, copy->device, 0, error)) {
        return false;
    }
    *seconds = os_now() - start;
    return verify_transfer(driver, copy, &(VerifyResult){0}, &checked, error) &&
           (checked.corruption[0] == '\0' || FAIL(error, CAUSE_CORRUPT, "%s", checked.corruption));
}

bool gpu_time_copy(WorkerContext *worker, const Task *task, End from, End to, Outcome *outcome,
                   Error *error) {
    Driver *const driver = worker->driver;
    Buffer *const buffers[] = {cuda_allocate(driver, place_of(task, from), COPY_BYTES, error),
                               cuda_allocate(driver, place_of(task, to), COPY_BYTES, error)};
    Transfer copy = {.device = task->device,
                     .source = {buffers[0], 0},
                     .destination = {buffers[1], 0},
                     .layout = {COPY_BYTES, 1},
                     .copies = 1};
    bool ok = buffers[0] != NULL && buffers[1] != NULL && cuda_prepare(driver, &copy, 1, error);
    for (; ok && copy.seed < WARM_UPS + SAMPLES; copy.seed++) {
        double seconds = 0;
        ok = take_sample(driver, &copy, &seconds, error);
        if (copy.seed >= WARM_UPS) {
            outcome_add(outcome, seconds * GIGA);
        }
    }
    for (size_t i = 0; i < COUNT_OF(buffers); i++) {
        if (buffers[i] != NULL) {
            cuda_release(driver, buffers[i]);
        }
    }
    outcome->bytes = COPY_BYTES;
    outcome_detail(outcome, "one verified copy%s and the wait for it",
                   from == HOST || to == HOST ? " of pinned memory" : "");
    return ok;
}
