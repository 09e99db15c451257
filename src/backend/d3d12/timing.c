/* Timing transfers on given queues: by timestamps where one runs alone, and otherwise on the host's clock. */
#include "backend/d3d12/d3d12.h"

#include "os/system.h"

#include <string.h>

void d3d12_note_details(const Driver *driver, const Transfer *transfer, Engine engine,
                        TransferDetails *details) {
    static const char *const names[ENGINE_COUNT] = {"direct", "compute", "copy"};
    const bool is_shared = ((const D3d12Buffer *)transfer->source.buffer)->shared_heap != NULL;
    TEXT_SET(details->queue, "%s", names[engine]);
    TEXT_SET(details->through, "%s", is_shared ? "cross-adapter-heap" : ((const D3d12 *)driver)->layer);
}

/* NULL if that kind of queue has no clock. Wine claims one for its COPY queue and then refuses the heap. */
static ID3D12QueryHeap *timestamps_for(D3d12Gpu *gpu, Engine engine) {
    const D3d12Adapter *const adapter = gpu->adapter;
    const D3D12_QUERY_HEAP_DESC description = {adapter->clocks[engine], 2, BIT(gpu->node)};
    if (gpu->timestamps[engine] == NULL && adapter->has_clock[engine]) {
        ID3D12Device_CreateQueryHeap(adapter->device, &description, &IID_ID3D12QueryHeap,
                                     (void **)&gpu->timestamps[engine]);
    }
    return gpu->timestamps[engine];
}

static bool read_ticks(const D3d12Gpu *gpu, uint64_t ticks[2], Error *error) {
    const D3d12Adapter *const adapter = gpu->adapter;
    const D3D12_RANGE read = {0, 2 * sizeof *ticks};
    const D3D12_RANGE written = {0, 0};
    void *mapped = NULL;
    if (!D3D(ID3D12Resource_Map, gpu->ticks, 0, &read, &mapped)) {
        return false;
    }
    memcpy(ticks, mapped, read.End);
    ID3D12Resource_Unmap(gpu->ticks, 0, &written);
    return true;
}

/* Only timestamps within one list are sure to be comparable, so each batch is timed on its own. */
static bool time_on_device(Driver *driver, Submission *submission, ID3D12QueryHeap *timestamps,
                           Timing *timing, Error *error) {
    D3d12Gpu *const gpu = submission->gpu;
    const D3d12Adapter *const adapter = gpu->adapter;
    UINT64 frequency = 0;
    ID3D12Resource *readback = gpu->ticks;
    if (readback == NULL && !d3d12_create_readback(gpu, 2 * sizeof(uint64_t), &readback, error)) {
        return false;
    }
    gpu->ticks = readback;
    if (!D3D(ID3D12CommandQueue_GetTimestampFrequency, submission->queue, &frequency)) {
        return false;
    }
    while (!submission_is_recorded(submission)) {
        const double start = os_now();
        if (!submission_record(submission, timestamps, error) || !submission_execute(submission, error)) {
            return false;
        }
        timing->queueing_seconds += os_now() - start;
        uint64_t ticks[2];
        if (!d3d12_wait(driver, submission->transfer->device, 0, error) || !read_ticks(gpu, ticks, error)) {
            return false;
        }
        timing->marks[0] +=
            ticks[1] >= ticks[0] ? (double)(ticks[1] - ticks[0]) / (double)frequency : os_now() - start;
    }
    return true;
}

static bool time_on_host(Submission *submissions, uint32_t count, Timing *timings, Error *error) {
    size_t most = 0;
    bool ok = true;
    for (uint32_t i = 0; i < count; i++) {
        const double start = os_now();
        while (ok && !submission_is_recorded(&submissions[i])) {
            ok = submission_record(&submissions[i], NULL, error);
        }
        timings[i].queueing_seconds = os_now() - start;
        timings[i].details.host_clock = true;
        most = MAX(most, submissions[i].recorded);
    }
    const double start = os_now();
    for (size_t batch = 0; batch < most; batch++) {
        for (uint32_t i = 0; ok && i < count; i++) {
            ok = batch >= submissions[i].recorded || submission_execute(&submissions[i], error);
        }
    }
    timings[0].queueing_seconds += os_now() - start;
    for (uint32_t running = count; ok && running > 0; os_yield()) {
        for (uint32_t i = 0; ok && i < count; i++) {
            bool idle = false;
            ok = timings[i].marks[0] > 0 || d3d12_poll(submissions[i].gpu, submissions[i].lane, &idle, error);
            if (idle) {
                timings[i].marks[0] = os_now() - start;
                running--;
            }
        }
    }
    return ok;
}

bool d3d12_run(Driver *driver, const Transfer *transfers, uint32_t count, LaneQueues queues, Timing *timings,
               Error *error) {
    Submission submissions[FLOW_MAX];
    for (uint32_t i = 0; i < count; i++) {
        const uint32_t lane = transfer_lane(transfers, i);
        const Engine engine = queues.engines[lane % 2];
        timings[i] = (Timing){.details = transfer_details_blank()};
        d3d12_note_details(driver, &transfers[i], engine, &timings[i].details);
        if (!submission_begin(driver, &transfers[i], lane, engine, lane, &submissions[i], error)) {
            return false;
        }
    }
    /* Queues have clocks of their own, which cannot show whether two of them overlapped. */
    ID3D12QueryHeap *const timestamps =
        count == 1 ? timestamps_for(submissions->gpu, submissions->engine) : NULL;
    return timestamps != NULL ? time_on_device(driver, submissions, timestamps, timings, error)
                              : time_on_host(submissions, count, timings, error);
}
