/* Heaps and buffers. */
#include "device.h"

#define PLACEMENT D3D12_DEFAULT_RESOURCE_PLACEMENT_ALIGNMENT

static uint64_t node_usage[ADAPTER_MAX * NODE_MAX];

UINT64 standin_node_usage(int node) {
    LOCKED();
    return node_usage[node];
}

static bool cpu_can_map(const D3D12_HEAP_PROPERTIES *heap) {
    return heap->Type != D3D12_HEAP_TYPE_DEFAULT &&
           heap->CPUPageProperty != D3D12_CPU_PAGE_PROPERTY_NOT_AVAILABLE;
}

static bool crosses_adapters(const D3D12_HEAP_DESC *heap) {
    return (heap->Flags & D3D12_HEAP_FLAG_SHARED_CROSS_ADAPTER) != 0;
}

static bool is_valid_heap(const Device *device, const D3D12_HEAP_DESC *desc) {
    const D3D12_HEAP_PROPERTIES *const heap = &desc->Properties;
    const bool is_custom = heap->Type == D3D12_HEAP_TYPE_CUSTOM;
    const bool is_shared = (desc->Flags & D3D12_HEAP_FLAG_SHARED) != 0;
    const bool in_video_pool = heap->MemoryPoolPreference == D3D12_MEMORY_POOL_L1;
    const UINT home = nodes_in(heap->CreationNodeMask);
    const UINT visible = nodes_in(heap->VisibleNodeMask);
    const D3D12_HEAP_FLAGS denials = D3D12_HEAP_FLAG_DENY_BUFFERS | D3D12_HEAP_FLAG_ALLOW_ONLY_BUFFERS;
    return rule(heap->Type >= D3D12_HEAP_TYPE_DEFAULT && heap->Type <= D3D12_HEAP_TYPE_CUSTOM,
                "a heap's type is unknown") &&
           rule((heap->CPUPageProperty != D3D12_CPU_PAGE_PROPERTY_UNKNOWN) == is_custom &&
                    (heap->MemoryPoolPreference != D3D12_MEMORY_POOL_UNKNOWN) == is_custom,
                "a CUSTOM heap, and no other, has a CPU page property and a pool") &&
           rule(!in_video_pool || (!device->facts->uma && !cpu_can_map(heap)),
                "pool L1 is asked for with CPU access, or on a UMA adapter") &&
           is_one_node(device, heap->CreationNodeMask) &&
           rule((visible & home) != 0 && visible >> device->facts->nodes == 0,
                "VisibleNodeMask lacks the creation node, or has one that the adapter lacks") &&
           rule(visible == home || device->facts->tier != D3D12_CROSS_NODE_SHARING_TIER_NOT_SUPPORTED,
                "a heap is visible to other nodes without cross-node sharing") &&
           rule(desc->SizeInBytes > 0 && (desc->Alignment == 0 || desc->Alignment == PLACEMENT),
                "a heap is empty, or not aligned to 64 KiB") &&
           rule(!is_shared || !cpu_can_map(heap), "a shared heap has CPU access") &&
           rule(!crosses_adapters(desc) || (is_shared && !in_video_pool && (desc->Flags & denials) == 0),
                "a cross-adapter heap is not SHARED, is in pool L1, or denies a kind of resource") &&
           rule(!crosses_adapters(desc) || desc->SizeInBytes % PLACEMENT == 0,
                "a cross-adapter heap is no multiple of 64 KiB");
}

static bool is_valid_buffer(const D3D12_HEAP_DESC *heap, const D3D12_RESOURCE_DESC *desc,
                            D3D12_RESOURCE_STATES state, const D3D12_CLEAR_VALUE *clear) {
    const D3D12_HEAP_TYPE type = heap->Properties.Type;
    const bool may_cross = (desc->Flags & D3D12_RESOURCE_FLAG_ALLOW_CROSS_ADAPTER) != 0;
    const D3D12_RESOURCE_FLAGS allowed =
        D3D12_RESOURCE_FLAG_ALLOW_CROSS_ADAPTER |
        (has_fixed_state(heap) ? 0 : D3D12_RESOURCE_FLAG_ALLOW_UNORDERED_ACCESS);
    return rule(desc->Dimension == D3D12_RESOURCE_DIMENSION_BUFFER && desc->Width > 0 && desc->Height == 1 &&
                    desc->DepthOrArraySize == 1 && desc->MipLevels == 1 &&
                    desc->Format == DXGI_FORMAT_UNKNOWN && desc->SampleDesc.Count == 1 &&
                    desc->SampleDesc.Quality == 0 && desc->Layout == D3D12_TEXTURE_LAYOUT_ROW_MAJOR &&
                    (desc->Alignment == 0 || desc->Alignment == PLACEMENT) && clear == NULL,
                "a resource is not described as a buffer must be") &&
           rule((desc->Flags & ~allowed) == 0 && (heap->Flags & D3D12_HEAP_FLAG_DENY_BUFFERS) == 0,
                "a buffer's flags do not suit its heap") &&
           rule(may_cross == crosses_adapters(heap),
                "ALLOW_CROSS_ADAPTER and SHARED_CROSS_ADAPTER go together") &&
           rule(type != D3D12_HEAP_TYPE_UPLOAD || state == D3D12_RESOURCE_STATE_GENERIC_READ,
                "an UPLOAD buffer does not start in GENERIC_READ") &&
           rule(type != D3D12_HEAP_TYPE_READBACK || state == D3D12_RESOURCE_STATE_COPY_DEST,
                "a READBACK buffer does not start in COPY_DEST");
}

static HRESULT commit(const Device *device, const D3D12_HEAP_DESC *desc, Memory *memory) {
    const D3D12_HEAP_PROPERTIES *const heap = &desc->Properties;
    const bool on_host =
        cpu_can_map(heap) || crosses_adapters(desc) || heap->MemoryPoolPreference == D3D12_MEMORY_POOL_L0;
    const int node = device->facts->first_node + __builtin_ctz(nodes_in(heap->CreationNodeMask));
    /* Windows would page it out instead, and a copy would then measure the wrong link. */
    rule(on_host || node_usage[node] + desc->SizeInBytes <= (uint64_t)device->facts->budget,
         "video memory is allocated beyond the budget");
    *memory = (Memory){*desc, VirtualAlloc(NULL, desc->SizeInBytes, MEM_COMMIT | MEM_RESERVE, PAGE_READWRITE),
                       on_host ? END_HOST : node};
    if (memory->bytes == NULL) {
        return E_OUTOFMEMORY;
    }
    node_usage[node] += on_host ? 0 : desc->SizeInBytes;
    return S_OK;
}

static void decommit(const Memory *memory) {
    if (memory->end != END_HOST) {
        node_usage[memory->end] -= memory->desc.SizeInBytes;
    }
    /* Another device, or a handle, may still lead to a shared heap's bytes. */
    if ((memory->desc.Flags & D3D12_HEAP_FLAG_SHARED) == 0) {
        VirtualFree(memory->bytes, 0, MEM_RELEASE);
    }
}

static void destroy_heap(void *object) {
    decommit(&((Heap *)object)->memory);
}

static void destroy_resource(void *object) {
    const Resource *const resource = object;
    if (resource->object.parent->class != &heap_class) {
        decommit(&resource->memory);
    }
}

static bool is_valid_mapping(const Resource *resource, UINT subresource, const D3D12_RANGE *range) {
    return object_is(resource, &resource_class) &&
           rule(cpu_can_map(&resource->memory.desc.Properties), "a buffer without CPU access is mapped") &&
           rule(subresource == 0 && (range == NULL || range->End <= resource->width),
                "a mapped range lies outside the buffer");
}

static HRESULT STDMETHODCALLTYPE map(ID3D12Resource *self, UINT subresource, const D3D12_RANGE *range,
                                     void **out) {
    LOCKED();
    Resource *const resource = (Resource *)self;
    const HRESULT result =
        device_admits((ID3D12Device *)resource->device, is_valid_mapping(resource, subresource, range));
    if (SUCCEEDED(result)) {
        resource->maps++;
        *out = resource->memory.bytes;
    }
    return result;
}

static void STDMETHODCALLTYPE unmap(ID3D12Resource *self, UINT subresource, const D3D12_RANGE *range) {
    LOCKED();
    Resource *const resource = (Resource *)self;
    if (is_valid_mapping(resource, subresource, range) && rule(resource->maps > 0, "Unmap has no Map")) {
        resource->maps--;
    }
}

static ID3D12HeapVtbl heap_methods;
static ID3D12ResourceVtbl resource_methods = {.Map = map, .Unmap = unmap};
const Class heap_class = {
    "heap",      sizeof(Heap), &heap_methods, sizeof heap_methods, {&IID_ID3D12Heap, &IID_ID3D12DeviceChild},
    destroy_heap};
const Class resource_class = {"resource",
                              sizeof(Resource),
                              &resource_methods,
                              sizeof resource_methods,
                              {&IID_ID3D12Resource, &IID_ID3D12DeviceChild},
                              destroy_resource};

HRESULT STDMETHODCALLTYPE create_heap(ID3D12Device *self, const D3D12_HEAP_DESC *desc, REFIID iid,
                                      void **out) {
    LOCKED();
    Memory memory;
    HRESULT result = device_admits(self, is_valid_heap((Device *)self, desc));
    result = FAILED(result) ? result : commit((Device *)self, desc, &memory);
    if (FAILED(result)) {
        return result;
    }
    Heap *const heap = object_create(&heap_class, self);
    heap->memory = memory;
    return object_hand_over(heap, iid, out);
}

static Resource *new_resource(ID3D12Device *device, void *parent, Memory memory, uint64_t width,
                              D3D12_RESOURCE_STATES state) {
    Resource *const resource = object_create(&resource_class, parent);
    *resource = (Resource){resource->object, (Device *)device, memory, width, state, 0, 0};
    return resource;
}

HRESULT STDMETHODCALLTYPE create_committed(ID3D12Device *self, const D3D12_HEAP_PROPERTIES *properties,
                                           D3D12_HEAP_FLAGS flags, const D3D12_RESOURCE_DESC *desc,
                                           D3D12_RESOURCE_STATES state, const D3D12_CLEAR_VALUE *clear,
                                           REFIID iid, void **out) {
    LOCKED();
    const D3D12_HEAP_DESC heap = {.SizeInBytes = desc->Width, .Properties = *properties, .Flags = flags};
    Memory memory;
    HRESULT result = device_admits(
        self, rule(!crosses_adapters(&heap), "a cross-adapter buffer is committed, not placed") &&
                  rule((flags & D3D12_HEAP_FLAG_ALLOW_ONLY_BUFFERS) == 0,
                       "a committed resource's heap flags deny a kind of resource") &&
                  is_valid_heap((Device *)self, &heap) && is_valid_buffer(&heap, desc, state, clear));
    result = FAILED(result) ? result : commit((Device *)self, &heap, &memory);
    return FAILED(result) ? result
                          : object_hand_over(new_resource(self, self, memory, desc->Width, state), iid, out);
}

HRESULT STDMETHODCALLTYPE create_placed(ID3D12Device *self, ID3D12Heap *in, UINT64 offset,
                                        const D3D12_RESOURCE_DESC *desc, D3D12_RESOURCE_STATES state,
                                        const D3D12_CLEAR_VALUE *clear, REFIID iid, void **out) {
    LOCKED();
    Heap *const heap = (Heap *)in;
    const HRESULT result = device_admits(
        self, object_is(heap, &heap_class) &&
                  rule(device_of(heap) == (Device *)self, "a buffer is placed in another device's heap") &&
                  rule(offset % PLACEMENT == 0 && offset + desc->Width <= heap->memory.desc.SizeInBytes,
                       "a placed buffer is not aligned to 64 KiB, or overruns its heap") &&
                  is_valid_buffer(&heap->memory.desc, desc, state, clear));
    if (FAILED(result)) {
        return result;
    }
    Memory part = heap->memory;
    part.bytes += offset;
    return object_hand_over(new_resource(self, heap, part, desc->Width, state), iid, out);
}
