/* The probe that times one verified copy over a link, from the call to the end of the wait. */
#include "bench/latency/gpu.h"

#include "bench/transfer/verify.h"

#define COPY_BYTES 1000000
#define SAMPLES 200
/* An idle link drops to a lower speed, and takes a few copies to come back. */
#define WARM_UPS 20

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

bool measure_gpu_copy(Probe *probe, Error *error) {
    const GpuCopyParams direction = *(const GpuCopyParams *)probe->params;
    const WorkerContext *const worker = probe->worker;
    Driver *const driver = worker->driver;
    if (direction == GPU_COPY_TO_PEER && worker->peer == NO_ORDINAL) {
        return SKIP(error, "needs a second GPU, joined by NVLink and with peer access");
    }
    const Place own = place_on_gpu(worker->gpu);
    const Place other =
        direction == GPU_COPY_TO_PEER ? place_on_gpu(worker->peer) : place_pinned_for(worker->gpu);
    const bool is_upload = direction == GPU_COPY_UPLOAD;
    Buffer *const buffers[] = {cuda_allocate(driver, is_upload ? other : own, COPY_BYTES, error),
                               cuda_allocate(driver, is_upload ? own : other, COPY_BYTES, error)};
    Transfer copy = {.device = worker->gpu,
                     .source = {buffers[0], 0},
                     .destination = {buffers[1], 0},
                     .layout = {COPY_BYTES, 1},
                     .copies = 1};
    bool ok = buffers[0] != NULL && buffers[1] != NULL && cuda_prepare(driver, &copy, 1, error);
    for (; ok && copy.seed < WARM_UPS + SAMPLES; copy.seed++) {
        double seconds = 0;
        ok = take_sample(driver, &copy, &seconds, error);
        if (copy.seed >= WARM_UPS) {
            probe_add_sample(probe, seconds * GIGA);
        }
    }
    for (size_t i = 0; i < COUNT_OF(buffers); i++) {
        if (buffers[i] != NULL) {
            cuda_release(driver, buffers[i]);
        }
    }
    probe->result->bytes = COPY_BYTES;
    probe_add_detail(probe, "one verified copy%s and the wait for it",
                     other.on_host ? " of pinned memory" : "");
    return ok;
}
