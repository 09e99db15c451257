/* Multicast memory, bound as NCCL binds it when it starts. */
#include "backend/cuda/cuda.h"

typedef struct {
    CUmemGenericAllocationHandle group, memories[DEVICE_MAX];
    size_t bytes;
    bool has_group;
    uint32_t created, bound;
} MulticastGroup;

static bool is_offered(const Cuda *cuda, const Ordinal *devices, uint32_t count) {
    bool offered = true;
#define REQUIRE(name, parameters) offered = offered && cuda->name != NULL;
    CUDA_MULTICAST_FUNCTIONS(REQUIRE)
#undef REQUIRE
    for (uint32_t i = 0; i < count && offered; i++) {
        int supported = 0;
        offered = cuda->cuDeviceGetAttribute(&supported, CU_DEVICE_ATTRIBUTE_MULTICAST_SUPPORTED,
                                             cuda->gpus[devices[i]].handle) == CUDA_SUCCESS &&
                  supported != 0;
    }
    return offered;
}

static bool bind_all(Cuda *cuda, const Ordinal *devices, uint32_t count, MulticastGroup *made, Error *error) {
    CUmulticastObjectProp properties = {count, 1, CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR, 0};
    if (!CU(cuCtxSetCurrent, cuda->gpus[devices[0]].context) ||
        !CU(cuMulticastGetGranularity, &made->bytes, &properties, CU_MULTICAST_GRANULARITY_MINIMUM)) {
        return false;
    }
    properties.size = made->bytes;
    bool ok = made->has_group = CU(cuMulticastCreate, &made->group, &properties);
    /* A bind waits until every GPU has been added. */
    for (uint32_t i = 0; i < count && ok; i++) {
        ok = CU(cuMulticastAddDevice, made->group, cuda->gpus[devices[i]].handle);
    }
    for (uint32_t i = 0; i < count && ok; i++) {
        const CudaGpu *const gpu = &cuda->gpus[devices[i]];
        const CUmemAllocationProp memory = {.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                                            .requestedHandleTypes = CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR,
                                            .location = {CU_MEM_LOCATION_TYPE_DEVICE, gpu->handle}};
        ok =
            CU(cuCtxSetCurrent, gpu->context) && CU(cuMemCreate, &made->memories[i], made->bytes, &memory, 0);
        made->created += ok;
        ok = ok && CU(cuMulticastBindMem, made->group, 0, made->memories[i], 0, made->bytes, 0);
        made->bound += ok;
    }
    return ok;
}

bool cuda_bind_multicast(Driver *driver, const Ordinal *devices, uint32_t count, Error *error) {
    Cuda *const cuda = (Cuda *)driver;
    if (!is_offered(cuda, devices, count)) {
        return FAIL(error, CAUSE_UNSUPPORTED, "these GPUs or their driver do not offer multicast");
    }
    MulticastGroup made = {0};
    const bool ok = bind_all(cuda, devices, count, &made, error);
    /* A group that is left behind can cause the very fault that this looks for. */
    for (uint32_t i = 0; i < made.created; i++) {
        if (i < made.bound) {
            cuda->cuMulticastUnbind(made.group, cuda->gpus[devices[i]].handle, 0, made.bytes);
        }
        cuda->cuMemRelease(made.memories[i]);
    }
    if (made.has_group) {
        cuda->cuMemRelease(made.group);
    }
    if (!ok && error->code == CUDA_ERROR_NOT_SUPPORTED) {
        error->cause = CAUSE_UNSUPPORTED;
    }
    return ok;
}
