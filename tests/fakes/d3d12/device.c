/* d3d12.dll's entry point and the device. */
#include "device.h"

static const Class device_class;

bool is_one_node(const Device *device, UINT mask) {
    return rule((mask & (mask - 1)) == 0 && mask >> device->facts->nodes == 0,
                "a node mask does not name exactly one node of the adapter");
}

bool is_queue_type(D3D12_COMMAND_LIST_TYPE type) {
    return rule(type == D3D12_COMMAND_LIST_TYPE_DIRECT || type == D3D12_COMMAND_LIST_TYPE_COMPUTE ||
                    type == D3D12_COMMAND_LIST_TYPE_COPY,
                "a command list type is not DIRECT, COMPUTE or COPY");
}

static HRESULT STDMETHODCALLTYPE removed_reason(ID3D12Device *self) {
    LOCKED();
    return ((Device *)self)->removed ? DXGI_ERROR_DEVICE_HUNG : S_OK;
}

HRESULT device_admits(ID3D12Device *device, bool is_valid) {
    if (!object_is(device, &device_class) || !is_valid) {
        return E_INVALIDARG;
    }
    return ((Device *)device)->removed ? DXGI_ERROR_DEVICE_REMOVED : S_OK;
}

static UINT STDMETHODCALLTYPE node_count(ID3D12Device *self) {
    return (UINT)((Device *)self)->facts->nodes;
}

static HRESULT STDMETHODCALLTYPE check_feature(ID3D12Device *self, D3D12_FEATURE feature, void *data,
                                               UINT bytes) {
    const AdapterFacts *const facts = ((Device *)self)->facts;
    D3D12_FEATURE_DATA_D3D12_OPTIONS *const options = data;
    D3D12_FEATURE_DATA_D3D12_OPTIONS3 *const options3 = data;
    D3D12_FEATURE_DATA_ARCHITECTURE *const architecture = data;
    if (feature == D3D12_FEATURE_D3D12_OPTIONS && bytes == sizeof *options) {
        *options = (D3D12_FEATURE_DATA_D3D12_OPTIONS){.CrossNodeSharingTier =
                                                          (D3D12_CROSS_NODE_SHARING_TIER)facts->tier,
                                                      .ResourceHeapTier = D3D12_RESOURCE_HEAP_TIER_2};
    } else if (feature == D3D12_FEATURE_D3D12_OPTIONS3 && bytes == sizeof *options3) {
        *options3 =
            (D3D12_FEATURE_DATA_D3D12_OPTIONS3){.CopyQueueTimestampQueriesSupported = facts->copy_timestamps};
    } else if (feature == D3D12_FEATURE_ARCHITECTURE && bytes == sizeof *architecture &&
               architecture->NodeIndex < (UINT)facts->nodes) {
        *architecture = (D3D12_FEATURE_DATA_ARCHITECTURE){
            .NodeIndex = architecture->NodeIndex, .UMA = facts->uma, .CacheCoherentUMA = facts->uma};
    } else {
        rule(false, "CheckFeatureSupport has an unknown feature, a wrong size or a wrong node");
        return E_INVALIDARG;
    }
    return S_OK;
}

static ID3D12DeviceVtbl device_methods = {.GetNodeCount = node_count,
                                          .CheckFeatureSupport = check_feature,
                                          .CreateCommandQueue = create_queue,
                                          .CreateCommandAllocator = create_allocator,
                                          .CreateCommandList = create_list,
                                          .CreateFence = create_fence,
                                          .CreateQueryHeap = create_query_heap,
                                          .CreateCommittedResource = create_committed,
                                          .CreateHeap = create_heap,
                                          .CreatePlacedResource = create_placed,
                                          .CreateSharedHandle = create_shared_handle,
                                          .OpenSharedHandle = open_shared_handle,
                                          .GetDeviceRemovedReason = removed_reason};
static const Class device_class = {
    "device", sizeof(Device), &device_methods, sizeof device_methods, {&IID_ID3D12Device}, NULL};

static size_t find_adapter(IUnknown *unknown) {
    IDXGIAdapter1 *adapter = NULL;
    DXGI_ADAPTER_DESC1 desc;
    if (unknown == NULL || FAILED(IUnknown_QueryInterface(unknown, &IID_IDXGIAdapter1, (void **)&adapter))) {
        return 0;
    }
    IDXGIAdapter1_GetDesc1(adapter, &desc);
    IDXGIAdapter1_Release(adapter);
    size_t index = 0;
    while (index < description()->adapter_count &&
           memcmp(&description()->adapters[index].luid, &desc.AdapterLuid, sizeof(LUID)) != 0) {
        index++;
    }
    return index;
}

HRESULT WINAPI D3D12CreateDevice(IUnknown *pAdapter, D3D_FEATURE_LEVEL MinimumFeatureLevel, REFIID riid,
                                 void **ppDevice) {
    static Device *devices[ADAPTER_MAX];
    LOCKED();
    const size_t index = find_adapter(pAdapter);
    if (!rule(MinimumFeatureLevel >= D3D_FEATURE_LEVEL_11_0,
              "D3D12CreateDevice asks for a feature level below 11_0")) {
        return E_INVALIDARG;
    }
    if (index >= description()->adapter_count || !description()->adapters[index].supports_d3d12) {
        return DXGI_ERROR_UNSUPPORTED;
    }
    if (description()->adapters[index].broken) {
        return E_FAIL;
    }
    if (ppDevice == NULL) {
        return S_FALSE;
    }
    /* An adapter has one device in a process, and a removed one stands in the way until it is released. */
    if (devices[index] != NULL && devices[index]->object.references > 0) {
        return devices[index]->removed ? DXGI_ERROR_DEVICE_REMOVED
                                       : object_query(devices[index], riid, ppDevice);
    }
    devices[index] = object_create(&device_class, NULL);
    devices[index]->facts = &description()->adapters[index];
    return object_hand_over(devices[index], riid, ppDevice);
}

void library_unloading(void) {
    log_open_handles();
    log_line("unloaded d3d12");
}
