/* Primary contexts and peer access. */
#include "common/ledger.h"
#include "cuda/driver.h"
#include "cuda/stream.h"

#include <unistd.h>

enum { COMPUTE_MODE_EXCLUSIVE = 3 };

bool is_context(const Device *context) {
    for (int i = 0; i < driver.device_count; i++) {
        if (context == &driver.devices[i]) {
            return context->retained;
        }
    }
    return false;
}

bool can_access_peer(const Device *device, const Device *peer) {
    return device != peer && gpu_of(device)->instance_count == 0 && gpu_of(peer)->instance_count == 0 &&
           machine()->pairs[device->gpu][peer->gpu].access;
}

bool can_reach(const Device *device, const Device *owner) {
    return device == owner || device->peer_enabled[owner->gpu];
}

static bool is_unavailable(const Device *device) {
    const Gpu *const gpu = gpu_of(device);
    const bool taken = *ledger("polls %d", device->gpu) < gpu->busy_polls;
    return gpu->compute_mode == CU_COMPUTEMODE_PROHIBITED ||
           (gpu->compute_mode == COMPUTE_MODE_EXCLUSIVE && taken);
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice ordinal) {
    ENTER(NEEDS_INIT);
    Device *const device = device_at(ordinal);
    if (context == NULL || device == NULL) {
        return reject(context == NULL ? ERROR_INVALID_VALUE : ERROR_INVALID_DEVICE);
    }
    if (is_unavailable(device)) {
        return leave(CUDA_ERROR_DEVICE_UNAVAILABLE);
    }
    if (!device->retained) {
        device->retained = true;
        device->default_stream = new_stream(device, false);
        *ledger("process %d", device->gpu) = (uint64_t)getpid();
    }
    *context = device;
    return leave(CUDA_SUCCESS);
}

CUresult cuCtxSetCurrent(CUcontext context) {
    ENTER(NEEDS_INIT);
    if (context != NULL && !is_context(context)) {
        return reject(ERROR_INVALID_CONTEXT);
    }
    current = context;
    return leave(CUDA_SUCCESS);
}

CUresult cuCtxEnablePeerAccess(CUcontext peer, unsigned int flags) {
    ENTER(NEEDS_CONTEXT);
    if (!is_context(peer) || peer == current) {
        return reject(ERROR_INVALID_CONTEXT);
    }
    if (flags != 0) {
        return reject(ERROR_INVALID_VALUE);
    }
    if (!can_access_peer(current, peer)) {
        return reject(ERROR_PEER_ACCESS_UNSUPPORTED);
    }
    if (current->peer_enabled[peer->gpu]) {
        return reject(ERROR_PEER_ACCESS_ALREADY_ENABLED);
    }
    if (machine()->peer_enable_error != CUDA_SUCCESS) {
        return leave(machine()->peer_enable_error);
    }
    if (current->peer_count >= machine()->max_peers) {
        return leave(CUDA_ERROR_TOO_MANY_PEERS);
    }
    current->peer_enabled[peer->gpu] = true;
    current->peer_count++;
    return leave(CUDA_SUCCESS);
}

CUresult cuCtxDisablePeerAccess(CUcontext peer) {
    ENTER(NEEDS_CONTEXT);
    if (!is_context(peer)) {
        return reject(ERROR_INVALID_CONTEXT);
    }
    if (!current->peer_enabled[peer->gpu]) {
        return reject(ERROR_PEER_ACCESS_NOT_ENABLED);
    }
    current->peer_enabled[peer->gpu] = false;
    current->peer_count--;
    return leave(CUDA_SUCCESS);
}
