/* Starting D3D12 and opening its devices. */
#define INITGUID
#include "backend/d3d12/d3d12.h"

#include "backend/bounce.h"

#include <stdlib.h>

static const char *meaning_of(HRESULT result, Cause *cause) {
    static const struct {
        uint32_t result;
        Cause cause;
        const char *text;
    } meanings[] = {
        {0x8007000E, CAUSE_NO_ROOM, "out of memory"},
        {0x80004001, CAUSE_UNSUPPORTED, "not implemented"},
        {0x887A0004, CAUSE_UNSUPPORTED, "not supported"},
        {0x887A0022, CAUSE_UNSUPPORTED, "not available in this session"},
        {0x80070057, CAUSE_FAILED, "an argument was refused"},
        {DEVICE_REMOVED, CAUSE_FAILED, "the device was removed"},
        {0x887A0006, CAUSE_FAILED, "the device hung"},
        {0x887A0007, CAUSE_FAILED, "the device was reset"},
        {0x887A0020, CAUSE_FAILED, "an error within the driver"},
    };
    for (size_t i = 0; i < COUNT_OF(meanings); i++) {
        if (meanings[i].result == (uint32_t)result) {
            *cause = meanings[i].cause;
            return meanings[i].text;
        }
    }
    *cause = CAUSE_FAILED;
    return "unknown error";
}

bool d3d12_succeeded(ID3D12Device *device, HRESULT result, const char *call, Error *error) {
    if (SUCCEEDED(result)) {
        return true;
    }
    Cause cause = CAUSE_NONE;
    const char *const meaning = meaning_of(result, &cause);
    error_set(error, cause, "%s returned 0x%08X: %s", call, (unsigned)result, meaning);
    error->code = (int32_t)result;
    const HRESULT removal = device != NULL ? ID3D12Device_GetDeviceRemovedReason(device) : S_OK;
    if (FAILED(removal)) {
        error->cause = CAUSE_FAILED;
        TEXT_APPEND(error->text, "; the reason for removal is 0x%08X: %s", (unsigned)removal,
                    meaning_of(removal, &cause));
    }
    return false;
}

void d3d12_release_object(void *object) {
    if (object != NULL) {
        IUnknown_Release((IUnknown *)object);
    }
}

void d3d12_add_node(D3d12 *d3d12, uint32_t number, uint32_t node, Device *device) {
    D3d12Adapter *const adapter = &d3d12->adapters[d3d12->adapter_count - 1];
    const size_t first = d3d12->gpu_count - node;
    device->index[API_D3D12] = (int32_t)d3d12->gpu_count;
    /* The emulated tier goes through the host, as busmeter's staged route does. */
    for (uint32_t peer = 0; peer < adapter->node_count; peer++) {
        device->peers[API_D3D12][first + peer] =
            peer != node && adapter->sharing >= D3D12_CROSS_NODE_SHARING_TIER_1;
    }
    json_t *const details = json_object_at(device->details, "d3d12");
    json_put_integer(details, "adapter", number);
    json_put_integer(details, "node", node);
    json_put_integer(details, "nodes", adapter->node_count);
    json_put_text(details, "through", d3d12->layer);
    D3d12Gpu *const gpu = APPEND(d3d12->gpus, d3d12->gpu_count);
    gpu->adapter = adapter;
    gpu->node = node;
    gpu->memory_bytes = device->memory_bytes;
}

static void close_gpu(Driver *driver, const D3d12Gpu *gpu) {
    for (size_t lane = 0; lane < LANE_MAX; lane++) {
        d3d12_close_lane(&gpu->lanes[lane]);
    }
    for (Engine engine = 0; engine < ENGINE_COUNT; engine++) {
        d3d12_release_object(gpu->timestamps[engine]);
        for (size_t i = 0; i < QUEUES_PER_ENGINE; i++) {
            d3d12_release_object(gpu->queues[engine][i]);
        }
    }
    d3d12_release_object(gpu->ticks);
    if (gpu->staging != NULL) {
        d3d12_release(driver, gpu->staging);
    }
}

static void d3d12_stop(Driver *driver) {
    D3d12 *const d3d12 = (D3d12 *)driver;
    for (size_t i = 0; i < d3d12->gpu_count; i++) {
        close_gpu(driver, &d3d12->gpus[i]);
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

static bool d3d12_fill(Driver *driver, Region region, uint64_t bytes, Pattern pattern, Error *error) {
    return bounce_fill(driver, &d3d12_gpu(driver, region.buffer->place.device)->staging, region, bytes,
                       pattern, error);
}

static bool d3d12_check(Driver *driver, Region region, Layout layout, Pattern pattern, VerifyResult *tally,
                        Error *error) {
    return bounce_check(driver, &d3d12_gpu(driver, region.buffer->place.device)->staging, region, layout,
                        pattern, tally, error);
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
    .fill = d3d12_fill,
    .check = d3d12_check,
    .prepare = d3d12_prepare,
    .time = d3d12_time,
    .submit = d3d12_submit,
    .wait = d3d12_wait,
};
