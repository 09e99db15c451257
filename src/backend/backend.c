#include "backend/backend.h"

const Backend *const backends[API_COUNT] = {
    [API_CUDA] = &cuda_backend,
    [API_VULKAN] = &vulkan_backend,
    [API_D3D12] = &d3d12_backend,
    [API_CPU] = &cpu_backend,
};

int32_t transfer_peer(const Transfer *transfer) {
    const Buffer *const buffers[] = {transfer->source.buffer, transfer->destination.buffer};
    for (size_t i = 0; i < COUNT_OF(buffers); i++) {
        if (buffers[i] != NULL && !buffers[i]->place.on_host &&
            buffers[i]->place.device != transfer->device) {
            return buffers[i]->place.device;
        }
    }
    return NO_ORDINAL;
}

uint32_t transfer_lane(const Transfer *transfers, uint32_t index) {
    uint32_t lane = 0;
    for (uint32_t i = 0; i < index; i++) {
        lane += transfers[i].device == transfers[index].device;
    }
    return lane;
}
