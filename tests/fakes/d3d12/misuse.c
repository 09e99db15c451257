/* Breaks the stand-in's rules one by one, to show that it notices. It needs two nodes on tier 1. */
#define INITGUID
#include "standin.h"

enum { BYTES = 65536, NODE_0 = 1, NODE_1 = 2 };

typedef struct {
    ID3D12CommandQueue *queue;
    ID3D12CommandAllocator *allocator;
    ID3D12GraphicsCommandList *list;
} Lane;

static ID3D12Device *device;

static ID3D12Resource *buffer(D3D12_HEAP_TYPE type, UINT home, UINT visible, D3D12_RESOURCE_STATES state) {
    const D3D12_HEAP_PROPERTIES heap = {.Type = type, .CreationNodeMask = home, .VisibleNodeMask = visible};
    const D3D12_RESOURCE_DESC desc = {.Dimension = D3D12_RESOURCE_DIMENSION_BUFFER,
                                      .Width = BYTES,
                                      .Height = 1,
                                      .DepthOrArraySize = 1,
                                      .MipLevels = 1,
                                      .SampleDesc = {1, 0},
                                      .Layout = D3D12_TEXTURE_LAYOUT_ROW_MAJOR};
    ID3D12Resource *resource = NULL;
    ID3D12Device_CreateCommittedResource(device, &heap, 0, &desc, state, NULL, &IID_ID3D12Resource,
                                         (void **)&resource);
    return resource;
}

static ID3D12Resource *video(UINT home, UINT visible) {
    return buffer(D3D12_HEAP_TYPE_DEFAULT, home, visible, D3D12_RESOURCE_STATE_COMMON);
}

static ID3D12Resource *own(void) {
    return video(NODE_0, NODE_0);
}

static Lane open_lane(D3D12_COMMAND_LIST_TYPE type) {
    Lane lane = {0};
    ID3D12Device_CreateCommandQueue(device, &(D3D12_COMMAND_QUEUE_DESC){.Type = type},
                                    &IID_ID3D12CommandQueue, (void **)&lane.queue);
    ID3D12Device_CreateCommandAllocator(device, type, &IID_ID3D12CommandAllocator, (void **)&lane.allocator);
    ID3D12Device_CreateCommandList(device, NODE_0, type, lane.allocator, NULL, &IID_ID3D12GraphicsCommandList,
                                   (void **)&lane.list);
    return lane;
}

static Lane record_copy(ID3D12Resource *to, UINT64 to_offset, ID3D12Resource *from) {
    const Lane lane = open_lane(D3D12_COMMAND_LIST_TYPE_COPY);
    ID3D12GraphicsCommandList_CopyBufferRegion(lane.list, to, to_offset, from, 0, BYTES / 2);
    ID3D12GraphicsCommandList_Close(lane.list);
    return lane;
}

static Lane execute(Lane lane) {
    ID3D12CommandQueue_ExecuteCommandLists(lane.queue, 1, (ID3D12CommandList **)&lane.list);
    return lane;
}

static void misuse_memory(void) {
    buffer(D3D12_HEAP_TYPE_CUSTOM, NODE_0, NODE_0, D3D12_RESOURCE_STATE_COMMON);
    buffer(D3D12_HEAP_TYPE_READBACK, NODE_0, NODE_0, D3D12_RESOURCE_STATE_COMMON);
    video(NODE_0 | NODE_1, NODE_0 | NODE_1);
    const D3D12_HEAP_DESC unshared = {
        BYTES, {.Type = D3D12_HEAP_TYPE_DEFAULT}, 0, D3D12_HEAP_FLAG_SHARED_CROSS_ADAPTER};
    ID3D12Device_CreateHeap(device, &unshared, &IID_ID3D12Heap, NULL);
}

static void misuse_lists(void) {
    record_copy(own(), BYTES, own());
    record_copy(video(NODE_1, NODE_1), 0, own());
    record_copy(own(), 0, video(NODE_1, NODE_0 | NODE_1));
    ID3D12QueryHeap *queries = NULL;
    const D3D12_QUERY_HEAP_DESC plain = {D3D12_QUERY_HEAP_TYPE_TIMESTAMP, 1, NODE_0};
    ID3D12Device_CreateQueryHeap(device, &plain, &IID_ID3D12QueryHeap, (void **)&queries);
    const Lane copier = open_lane(D3D12_COMMAND_LIST_TYPE_COPY);
    ID3D12GraphicsCommandList_EndQuery(copier.list, queries, D3D12_QUERY_TYPE_TIMESTAMP, 0);
    const Lane direct = open_lane(D3D12_COMMAND_LIST_TYPE_DIRECT);
    ID3D12GraphicsCommandList_ResolveQueryData(direct.list, queries, D3D12_QUERY_TYPE_TIMESTAMP, 0, 1, own(),
                                               4);
    execute((Lane){direct.queue, NULL, record_copy(own(), 0, own()).list});
}

static void misuse_queues(void) {
    execute(record_copy(own(), 0,
                        buffer(D3D12_HEAP_TYPE_READBACK, NODE_0, NODE_0, D3D12_RESOURCE_STATE_COPY_DEST)));
    ID3D12Resource *const target = own();
    const Lane first = execute(record_copy(target, BYTES / 2, target));
    ID3D12Resource *const contested = own();
    execute(record_copy(contested, 0, own()));
    execute(record_copy(contested, BYTES / 2, own()));
    execute(record_copy(own(), 0, contested));
    execute(first);
    ID3D12CommandAllocator_Reset(first.allocator);
    ID3D12Resource_Release(target);
}

int main(void) {
    const FARPROC create = GetProcAddress(LoadLibraryW(L"d3d12.dll"), "D3D12CreateDevice");
    if (create == NULL || FAILED(((PFN_D3D12_CREATE_DEVICE)(void (*)(void))create)(
                              NULL, D3D_FEATURE_LEVEL_11_0, &IID_ID3D12Device, (void **)&device))) {
        return 1;
    }
    misuse_memory();
    misuse_lists();
    misuse_queues();
    return 0;
}
