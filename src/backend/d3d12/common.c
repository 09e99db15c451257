/* What the D3D12 backend's other files build on: errors, releasing objects and listing a node. */
#include "backend/d3d12/d3d12.h"

typedef struct {
    uint32_t result;
    Cause cause;
    const char *text;
} ResultMeaning;

static const ResultMeaning meanings[] = {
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

static ResultMeaning meaning_of(HRESULT result) {
    FOR_EACH(meaning, meanings, COUNT_OF(meanings)) {
        if (meaning->result == (uint32_t)result) {
            return *meaning;
        }
    }
    return (ResultMeaning){(uint32_t)result, CAUSE_FAILED, "unknown error"};
}

bool d3d12_succeeded(ID3D12Device *device, HRESULT result, const char *call, Error *error) {
    if (SUCCEEDED(result)) {
        return true;
    }
    const ResultMeaning meaning = meaning_of(result);
    error_set(error, meaning.cause, "%s returned 0x%08X: %s", call, meaning.result, meaning.text);
    error->code = (int32_t)result;
    const HRESULT removal = device != NULL ? ID3D12Device_GetDeviceRemovedReason(device) : S_OK;
    if (FAILED(removal)) {
        error->cause = CAUSE_FAILED;
        TEXT_APPEND(error->text, "; the reason for removal is 0x%08X: %s", (unsigned)removal,
                    meaning_of(removal).text);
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
    device->ordinal.of[API_D3D12] = (Ordinal)d3d12->gpu_count;
    /* The emulated tier goes through the host, as busmeter's staged route does. */
    for (uint32_t peer = 0; peer < adapter->node_count; peer++) {
        device->peers[API_D3D12][first + peer] =
            peer != node && adapter->sharing >= D3D12_CROSS_NODE_SHARING_TIER_1;
    }
    json_t *const properties = device->properties[API_D3D12];
    json_put_integer(properties, "adapter", number);
    json_put_integer(properties, "node", node);
    json_put_integer(properties, "nodes", adapter->node_count);
    json_put_text(properties, "through", d3d12->layer);
    D3d12Gpu *const gpu = APPEND(d3d12->gpus, d3d12->gpu_count);
    gpu->adapter = adapter;
    gpu->node = node;
    gpu->memory_bytes = device->memory_bytes;
}
