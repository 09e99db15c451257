/* The table of backends. A new one needs a row here, and one in model/api.h. */
#include "backend/backend.h"

const Backend *const backends[API_COUNT] = {
    [API_CUDA] = &cuda_backend,
    [API_VULKAN] = &vulkan_backend,
    [API_D3D12] = &d3d12_backend,
    [API_CPU] = &cpu_backend,
};
