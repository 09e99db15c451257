/* The copy engine's entry points. */
#include "cuda/copy.h"

#include "common/ledger.h"
#include "cuda/scheduler.h"

#include <inttypes.h>
#include <stdio.h>

typedef struct {
    char text[16];
} EndName;

static EndName name_of(const Device *device) {
    EndName name = {"host"};
    if (device != NULL) {
        (void)snprintf(name.text, sizeof(name.text), "gpu%d", device->gpu);
    }
    return name;
}

void enqueue_copy(Stream *stream, const Operation *copy) {
    static const char *const host_memories[] = {"none", "pinned", "write-combined", "pageable", "aliased"};
    static const char *const methods[] = {"engine", "kernel", "tma"};
    const MemoryKind memory = copy->from.kind > copy->to.kind ? copy->from.kind : copy->to.kind;
    const EndName from = name_of(copy->from.device);
    const EndName to = name_of(copy->to.device);
    const EndName initiator = name_of(stream->device);
    ++*ledger("copy %s %s %s %s %s %" PRIu64 " %s %s", from.text, to.text, methods[copy->method],
              initiator.text, copy->route == ROUTE_STAGED ? "staged" : "direct", copy->bytes,
              host_memories[memory], copy->blocking ? "blocking" : "queued");
    enqueue(stream, copy);
}

static bool describe_copy(Operation *copy, CUdeviceptr destination, CUdeviceptr source, size_t bytes) {
    *copy = (Operation){.kind = OPERATION_COPY, .method = METHOD_ENGINE, .bytes = bytes};
    return locate(source, bytes, &copy->from) && locate(destination, bytes, &copy->to);
}

static CUresult submit(Stream *stream, Operation *copy) {
    const Device *const from = copy->from.device;
    const Device *const to = copy->to.device;
    if (from != NULL && to != NULL && from != to &&
        !(can_reach(stream->device, from) && can_reach(stream->device, to))) {
        copy->route = ROUTE_STAGED;
    }
    enqueue_copy(stream, copy);
    const bool host_waits = copy->blocking || (from == NULL && to == NULL) ||
                            copy->from.kind == MEMORY_PAGEABLE || copy->to.kind == MEMORY_PAGEABLE;
    return host_waits ? synchronize(stream) : CUDA_SUCCESS;
}

CUresult cuMemcpyAsync(CUdeviceptr destination, CUdeviceptr source, size_t bytes, CUstream handle) {
    ENTER(NEEDS_CONTEXT);
    Stream *const stream = find_stream(handle);
    if (stream == NULL) {
        return reject(ERROR_INVALID_HANDLE);
    }
    if (bytes == 0) {
        return leave(CUDA_SUCCESS);
    }
    Operation copy;
    if (!describe_copy(&copy, destination, source, bytes)) {
        return reject(ERROR_INVALID_VALUE);
    }
    return leave(submit(stream, &copy));
}

CUresult cuMemcpyPeerAsync(CUdeviceptr destination, CUcontext destination_context, CUdeviceptr source,
                           CUcontext source_context, size_t bytes, CUstream handle) {
    ENTER(NEEDS_CONTEXT);
    Stream *const stream = find_stream(handle);
    if (stream == NULL) {
        return reject(ERROR_INVALID_HANDLE);
    }
    if (!is_context(destination_context) || !is_context(source_context)) {
        return reject(ERROR_INVALID_CONTEXT);
    }
    if (bytes == 0) {
        return leave(CUDA_SUCCESS);
    }
    Operation copy;
    if (!describe_copy(&copy, destination, source, bytes) || copy.from.device != source_context ||
        copy.to.device != destination_context) {
        return reject(ERROR_INVALID_VALUE);
    }
    return leave(submit(stream, &copy));
}

CUresult cuMemcpyDtoH_v2(void *destination, CUdeviceptr source, size_t bytes) {
    ENTER(NEEDS_CONTEXT);
    if (bytes == 0) {
        return leave(CUDA_SUCCESS);
    }
    Operation copy;
    if (!describe_copy(&copy, (uintptr_t)destination, source, bytes) || copy.from.kind == MEMORY_PAGEABLE ||
        copy.to.device != NULL) {
        return reject(ERROR_INVALID_VALUE);
    }
    copy.blocking = true;
    const CUresult status = synchronize_blocking_streams();
    return leave(status != CUDA_SUCCESS ? status : submit(current->default_stream, &copy));
}

CUresult cuMemsetD8Async(CUdeviceptr address, unsigned char value, size_t bytes, CUstream handle) {
    ENTER(NEEDS_CONTEXT);
    Stream *const stream = find_stream(handle);
    if (stream == NULL) {
        return reject(ERROR_INVALID_HANDLE);
    }
    if (bytes == 0) {
        return leave(CUDA_SUCCESS);
    }
    Operation set = {.kind = OPERATION_MEMSET, .from.device = stream->device, .bytes = bytes, .value = value};
    if (!locate(address, bytes, &set.to) || set.to.kind == MEMORY_PAGEABLE ||
        (set.to.device != NULL && !can_reach(stream->device, set.to.device))) {
        return reject(ERROR_INVALID_VALUE);
    }
    enqueue(stream, &set);
    return leave(CUDA_SUCCESS);
}
