/* Starting D3D12 and opening its devices, and the backend's table of functions. */
#define INITGUID
#include "backend/d3d12/d3d12.h"

#include <stdlib.h>

static void close_lane(const D3d12Lane *lane) {
    for (Engine engine = 0; engine < ENGINE_COUNT; engine++) {
        FOR_EACH(batch, lane->batches[engine], lane->batch_counts[engine]) {
            d3d12_release_object(batch->list);
            d3d12_release_object(batch->allocator);
        }
        free(lane->batches[engine]);
    }
    d3d12_release_object(lane->fence);
}

static void close_gpu(const D3d12Gpu *gpu) {
    FOR_EACH(lane, gpu->lanes, LANE_MAX) {
        close_lane(lane);
    }
    for (Engine engine = 0; engine < ENGINE_COUNT; engine++) {
        d3d12_release_object(gpu->timestamps[engine]);
        for (size_t i = 0; i < QUEUES_PER_ENGINE; i++) {
            d3d12_release_object(gpu->queues[engine][i]);
        }
    }
    d3d12_release_object(gpu->ticks);
}

static void d3d12_stop(Driver *driver) {
    D3d12 *const d3d12 = (D3d12 *)driver;
    for (size_t i = 0; i < d3d12->gpu_count; i++) {
        close_gpu(&d3d12->gpus[i]);
        d3d12_release(driver, driver->bounce[i]);
    }
    for (uint32_t i = 0; i < d3d12->adapter_count; i++) {
        d3d12_release_object(d3d12->adapters[i].device);
        d3d12_release_object(d3d12->adapters[i].dxgi);
    }
    runtime_stop(d3d12);
    free(d3d12->choices);
    free(d3d12->gpus);
    free(d3d12);
}

static Driver *d3d12_start(HostContext *host, DeviceList *list, Error *error) {
    D3d12 *const d3d12 = allocate(1, sizeof *d3d12);
    d3d12->driver = (Driver){.backend = &d3d12_backend, .host = host};
    d3d12->layer = "";
    if (runtime_start(d3d12, list, error) &&
        (d3d12->gpu_count > 0 || FAIL(error, CAUSE_UNSUPPORTED, "no adapter supports D3D12"))) {
        return &d3d12->driver;
    }
    d3d12_stop(&d3d12->driver);
    return NULL;
}

static bool d3d12_open(Driver *driver, Ordinal device, Error *error) {
    D3d12 *const d3d12 = (D3d12 *)driver;
    if ((size_t)device >= d3d12->gpu_count) {
        return FAIL(error, CAUSE_FAILED, "D3D12 no longer lists device %d", device);
    }
    D3d12Adapter *const adapter = d3d12->gpus[device].adapter;
    for (Engine engine = 0; engine < ENGINE_COPY; engine++) {
        adapter->has_clock[engine] = true;
        adapter->clocks[engine] = D3D12_QUERY_HEAP_TYPE_TIMESTAMP;
    }
    return adapter->device != NULL || runtime_open(d3d12, adapter, error);
}

const Backend d3d12_backend = {
#ifndef _WIN32
    .only_on_request = true,
#endif
    .host_buffers_have_owners = true,
    .start = d3d12_start,
    .stop = d3d12_stop,
    .open = d3d12_open,
    .free_bytes = d3d12_free_bytes,
    .allocate = d3d12_allocate,
    .pin = d3d12_pin,
    .share = d3d12_share,
    .release = d3d12_release,
    .fill = bounce_fill,
    .check = bounce_check,
    .prepare = d3d12_prepare,
    .time = d3d12_time,
    .submit = d3d12_submit,
    .wait = d3d12_wait,
};
