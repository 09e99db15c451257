/* D3D12 on Windows: the adapters that DXGI lists. */
#include "backend/d3d12/d3d12.h"

#include "os/system.h"

#include <initguid.h>

#include <dxgi1_4.h>
#include <stdlib.h>

/* Wine shows Mesa's software device as an ordinary adapter. */
#define VENDOR_MESA 0x10005

typedef HRESULT(WINAPI *CreateFactory)(REFIID id, void **factory);

struct D3d12Runtime {
    PFN_D3D12_CREATE_DEVICE create_device;
    IDXGIFactory1 *factory;
};

static AnyFunction load_function(const char *library_name, const char *name, Error *error) {
    void *const library = os_load_library(library_name, error);
    const AnyFunction function = library != NULL ? os_find_function(library, name) : NULL;
    if (library != NULL && function == NULL) {
        error_set(error, CAUSE_UNSUPPORTED, "%s lacks %s", library_name, name);
    }
    return function;
}

bool runtime_open(D3d12 *d3d12, D3d12Adapter *adapter, Error *error) {
    const HRESULT result = d3d12->runtime->create_device(adapter->dxgi, D3D_FEATURE_LEVEL_11_0,
                                                         &IID_ID3D12Device, (void **)&adapter->device);
    return d3d12_succeeded(NULL, result, "D3D12CreateDevice", error);
}

/* A feature query that the runtime does not know leaves its struct zeroed. */
static void read_features(D3d12Adapter *adapter) {
    D3D12_FEATURE_DATA_D3D12_OPTIONS options = {0};
    D3D12_FEATURE_DATA_D3D12_OPTIONS3 later = {0};
    ID3D12Device_CheckFeatureSupport(adapter->device, D3D12_FEATURE_D3D12_OPTIONS, &options, sizeof options);
    ID3D12Device_CheckFeatureSupport(adapter->device, D3D12_FEATURE_D3D12_OPTIONS3, &later, sizeof later);
    adapter->node_count = ID3D12Device_GetNodeCount(adapter->device);
    adapter->sharing = options.CrossNodeSharingTier;
    adapter->has_clock[ENGINE_COPY] = later.CopyQueueTimestampQueriesSupported != 0;
    adapter->clocks[ENGINE_COPY] = D3D12_QUERY_HEAP_TYPE_COPY_QUEUE_TIMESTAMP;
}

/* From Windows' d3dkmthk.h, which MinGW lacks. Each call returns 0 on success. */
typedef struct {
    LUID luid;
    UINT handle;
} KernelAdapter;

typedef struct {
    UINT handle, type;
    void *answer;
    UINT bytes;
} KernelQuery;

typedef LONG(WINAPI *KernelCall)(void *arguments);

enum { QUERY_ADAPTER_ADDRESS = 6, QUERY_ADAPTER_TYPE = 15 };
enum { ADAPTER_RENDERS = 0x01, ADAPTER_IS_INDIRECT_DISPLAY = 0x40 };

static bool query_kernel(LUID luid, UINT type, void *answer, UINT bytes) {
    Error absent = {0};
    const KernelCall open = (KernelCall)load_function("gdi32.dll", "D3DKMTOpenAdapterFromLuid", &absent);
    const KernelCall query = (KernelCall)load_function("gdi32.dll", "D3DKMTQueryAdapterInfo", &absent);
    const KernelCall close = (KernelCall)load_function("gdi32.dll", "D3DKMTCloseAdapter", &absent);
    KernelAdapter adapter = {.luid = luid};
    if (open == NULL || query == NULL || close == NULL || open(&adapter) != 0) {
        return false;
    }
    const bool answered = query(&(KernelQuery){adapter.handle, type, answer, bytes}) == 0;
    close(&adapter.handle);
    return answered;
}

/* Remote Desktop's display appears as the card that renders for it, under a LUID of its own. */
static void locate_adapter(LUID luid, Device *device) {
    UINT type = 0;
    UINT address[3] = {0}; /* the segment and bus, the device, and the function; all ones if it has none */
    device->repeat = query_kernel(luid, QUERY_ADAPTER_TYPE, &type, sizeof type) &&
                     (type & (ADAPTER_RENDERS | ADAPTER_IS_INDIRECT_DISPLAY)) == ADAPTER_IS_INDIRECT_DISPLAY;
    if (!device->repeat && query_kernel(luid, QUERY_ADAPTER_ADDRESS, address, sizeof address) &&
        (address[0] | address[1]) != 0 && address[0] >> 24 == 0 && address[1] < 32 && address[2] < 8) {
        device->pci = pci_address(address[0] >> 8, address[0] & 0xFF, address[1], address[2]);
    }
}

static void describe_node(const D3d12Adapter *adapter, const DXGI_ADAPTER_DESC1 *description, uint32_t node,
                          Device *device) {
    D3D12_FEATURE_DATA_ARCHITECTURE architecture = {.NodeIndex = node};
    if (adapter->device != NULL) {
        ID3D12Device_CheckFeatureSupport(adapter->device, D3D12_FEATURE_ARCHITECTURE, &architecture,
                                         sizeof architecture);
    }
    char name[3 * COUNT_OF(description->Description) + 1] = ""; /* a UTF-16 unit takes at most 3 bytes */
    WideCharToMultiByte(CP_UTF8, 0, description->Description, -1, name, sizeof name - 1, NULL, NULL);
    text_assign(&device->name, "%s", name);
    device_set_luid(device, (const uint8_t *)&description->AdapterLuid, BIT(node));
    device->nvidia = description->VendorId == VENDOR_NVIDIA;
    device->software =
        (description->Flags & DXGI_ADAPTER_FLAG_SOFTWARE) != 0 || description->VendorId == VENDOR_MESA;
    device->integrated = architecture.UMA && !device->software;
    if (node == 0 && !device->software) {
        locate_adapter(description->AdapterLuid, device);
    }
    device->memory_bytes =
        description->DedicatedVideoMemory + (architecture.UMA ? description->SharedSystemMemory : 0);
    json_t *const properties = device->properties[API_D3D12] = json_object();
    json_put_integer(properties, "vendor_id", description->VendorId);
    json_put_integer(properties, "device_id", description->DeviceId);
    json_put_flag(properties, "copy_queue_timestamps", adapter->has_clock[ENGINE_COPY]);
}

/* Each adapter is opened, since only its device knows its nodes. One too old for D3D12 is left out. */
static bool add_adapter(D3d12 *d3d12, IDXGIAdapter1 *dxgi, uint32_t number, DeviceList *list, Error *error) {
    D3d12Adapter *const adapter = &d3d12->adapters[d3d12->adapter_count++];
    adapter->dxgi = (IUnknown *)dxgi;
    DXGI_ADAPTER_DESC1 description;
    Error refusal = {0};
    if (!D3D(IDXGIAdapter1_GetDesc1, dxgi, &description)) {
        return false;
    }
    if (runtime_open(d3d12, adapter, &refusal)) {
        read_features(adapter);
    } else {
        /* A broken adapter is listed: its paths fail with the reason, and the others are measured. */
        adapter->node_count = refusal.cause != CAUSE_UNSUPPORTED;
    }
    const bool fits = d3d12->gpu_count + adapter->node_count <= DEVICE_MAX;
    list->left_out += fits ? 0 : adapter->node_count;
    for (uint32_t node = 0; fits && node < adapter->node_count; node++) {
        Device *const device = device_list_add(list);
        describe_node(adapter, &description, node, device);
        d3d12_add_node(d3d12, number, node, device);
    }
    return true;
}

bool runtime_start(D3d12 *d3d12, DeviceList *list, Error *error) {
    D3d12Runtime *const runtime = d3d12->runtime = allocate(1, sizeof *runtime);
    runtime->create_device = (PFN_D3D12_CREATE_DEVICE)load_function("d3d12.dll", "D3D12CreateDevice", error);
    const CreateFactory create_factory =
        runtime->create_device != NULL ? (CreateFactory)load_function("dxgi.dll", "CreateDXGIFactory1", error)
                                       : NULL;
    bool ok = create_factory != NULL &&
              d3d12_succeeded(NULL, create_factory(&IID_IDXGIFactory1, (void **)&runtime->factory),
                              "CreateDXGIFactory1", error);
    text_assign(&list->version, "DXGI");
    for (uint32_t number = 0; ok; number++) {
        IDXGIAdapter1 *dxgi = NULL;
        const HRESULT result = IDXGIFactory1_EnumAdapters1(runtime->factory, number, &dxgi);
        if (result == DXGI_ERROR_NOT_FOUND) {
            break;
        }
        ok = d3d12_succeeded(NULL, result, "EnumAdapters1", error);
        if (ok && number >= DEVICE_MAX) {
            list->left_out++;
            d3d12_release_object(dxgi);
        } else {
            ok = ok && add_adapter(d3d12, dxgi, number, list, error);
        }
    }
    return ok;
}

void runtime_stop(D3d12 *d3d12) {
    d3d12_release_object(d3d12->runtime->factory);
    free(d3d12->runtime);
}

/* Past the budget, Windows moves buffers to the host, so copies within the GPU would cross the link. */
uint64_t runtime_budget(D3d12 *d3d12, const D3d12Gpu *gpu) {
    (void)d3d12;
    IDXGIAdapter3 *dxgi = NULL;
    DXGI_QUERY_VIDEO_MEMORY_INFO memory;
    const bool known =
        SUCCEEDED(IUnknown_QueryInterface(gpu->adapter->dxgi, &IID_IDXGIAdapter3, (void **)&dxgi)) &&
        SUCCEEDED(
            IDXGIAdapter3_QueryVideoMemoryInfo(dxgi, gpu->node, DXGI_MEMORY_SEGMENT_GROUP_LOCAL, &memory));
    d3d12_release_object(dxgi);
    return known ? memory.Budget - MIN(memory.CurrentUsage, memory.Budget) : UINT64_MAX;
}

ID3D12Heap *runtime_share(ID3D12Heap *heap, ID3D12Device *owner, ID3D12Device *other) {
    HANDLE handle = NULL;
    ID3D12Heap *view = NULL;
    if (FAILED(ID3D12Device_CreateSharedHandle(owner, (ID3D12DeviceChild *)heap, NULL, GENERIC_ALL, NULL,
                                               &handle))) {
        return NULL;
    }
    const HRESULT result = ID3D12Device_OpenSharedHandle(other, handle, &IID_ID3D12Heap, (void **)&view);
    CloseHandle(handle);
    return SUCCEEDED(result) ? view : NULL;
}
