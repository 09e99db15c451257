/* dxgi.dll: the factory and its adapters. */
#include "standin.h"

typedef struct {
    Object object;
    const AdapterFacts *facts;
} Adapter;

static HRESULT STDMETHODCALLTYPE describe(IDXGIAdapter3 *self, DXGI_ADAPTER_DESC1 *desc) {
    const AdapterFacts *const facts = ((Adapter *)self)->facts;
    *desc = (DXGI_ADAPTER_DESC1){.VendorId = (UINT)facts->vendor,
                                 .DedicatedVideoMemory = facts->uma ? 0 : (SIZE_T)facts->memory,
                                 .SharedSystemMemory = (SIZE_T)facts->memory,
                                 .AdapterLuid = {(DWORD)facts->luid, (LONG)(facts->luid >> 32)},
                                 .Flags = facts->software ? DXGI_ADAPTER_FLAG_SOFTWARE : 0};
    MultiByteToWideChar(CP_UTF8, 0, facts->name, -1, desc->Description, ARRAYSIZE(desc->Description));
    return S_OK;
}

/* d3d12.dll knows what is allocated. */
static UINT64 usage(const AdapterFacts *facts, UINT node) {
    typedef UINT64 (*NodeUsage)(int node);
    const HMODULE d3d12 = GetModuleHandleW(L"d3d12.dll");
    const FARPROC function = d3d12 != NULL ? GetProcAddress(d3d12, "standin_node_usage") : NULL;
    return function != NULL ? ((NodeUsage)(void (*)(void))function)(facts->first_node + (int)node) : 0;
}

static HRESULT STDMETHODCALLTYPE query_memory(IDXGIAdapter3 *self, UINT node, DXGI_MEMORY_SEGMENT_GROUP group,
                                              DXGI_QUERY_VIDEO_MEMORY_INFO *info) {
    const AdapterFacts *const facts = ((Adapter *)self)->facts;
    if (!object_is(self, ((Object *)self)->class) ||
        !rule(node < (UINT)facts->nodes, "QueryVideoMemoryInfo names a node that the adapter lacks")) {
        return DXGI_ERROR_INVALID_CALL;
    }
    const bool is_local = group == DXGI_MEMORY_SEGMENT_GROUP_LOCAL;
    *info = (DXGI_QUERY_VIDEO_MEMORY_INFO){.Budget = is_local || !facts->uma ? (UINT64)facts->budget : 0,
                                           .CurrentUsage = is_local ? usage(facts, node) : 0};
    return S_OK;
}

static IDXGIAdapter3Vtbl adapter_methods = {.GetDesc1 = describe, .QueryVideoMemoryInfo = query_memory};
static const Class adapter_class = {
    "adapter",
    sizeof(Adapter),
    &adapter_methods,
    sizeof adapter_methods,
    {&IID_IDXGIAdapter, &IID_IDXGIAdapter1, &IID_IDXGIAdapter2, &IID_IDXGIAdapter3},
    NULL};

static HRESULT STDMETHODCALLTYPE enumerate(IDXGIFactory1 *self, UINT index, IDXGIAdapter1 **out) {
    LOCKED();
    *out = NULL;
    if (index >= description()->adapter_count) {
        return DXGI_ERROR_NOT_FOUND;
    }
    Adapter *const adapter = object_create(&adapter_class, self);
    adapter->facts = &description()->adapters[index];
    return object_hand_over(adapter, &IID_IDXGIAdapter1, (void **)out);
}

static IDXGIFactory1Vtbl factory_methods = {.EnumAdapters1 = enumerate};
static const Class factory_class = {"factory",
                                    sizeof(Object),
                                    &factory_methods,
                                    sizeof factory_methods,
                                    {&IID_IDXGIFactory, &IID_IDXGIFactory1},
                                    NULL};

HRESULT WINAPI CreateDXGIFactory1(REFIID riid, void **factory) {
    return object_hand_over(object_create(&factory_class, NULL), riid, factory);
}

void library_unloading(void) {
    log_line("unloaded dxgi");
}
