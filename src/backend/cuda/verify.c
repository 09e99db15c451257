/* Writing and checking the pattern in GPU memory: by kernel or, where none loaded, through the host. */
#include "backend/cuda/cuda.h"

#include "backend/bounce.h"

bool cuda_fill(Driver *driver, Region region, uint64_t bytes, Pattern pattern, Error *error) {
    Cuda *const cuda = (Cuda *)driver;
    const Ordinal device = region.buffer->place.device;
    if (cuda_enter(cuda, device, 0, error) == NULL) {
        return false;
    }
    if (cuda->gpus[device].no_kernels.cause != CAUSE_NONE) {
        return bounce_fill(driver, &cuda->bounce, region, bytes, pattern, error);
    }
    const Transfer write = transfer_for_pattern(ACTION_WRITE, region, (Layout){bytes, 1});
    return cuda_enqueue(cuda, &write, 0, 0, pattern, error) && cuda_wait(driver, device, 0, error);
}

bool cuda_check(Driver *driver, Region region, Layout layout, Pattern pattern, VerifyResult *result,
                Error *error) {
    Cuda *const cuda = (Cuda *)driver;
    const Ordinal device = region.buffer->place.device;
    if (cuda_enter(cuda, device, 0, error) == NULL) {
        return false;
    }
    if (cuda->gpus[device].no_kernels.cause != CAUSE_NONE) {
        return bounce_check(driver, &cuda->bounce, region, layout, pattern, result, error);
    }
    const Transfer read = transfer_for_pattern(ACTION_READ, region, layout);
    bool ok = cuda_clear_result(cuda, device, 0, error);
    for (uint32_t slot = 0; ok && slot < layout.slots; slot++) {
        ok = cuda_enqueue(cuda, &read, 0, layout_offset(layout, slot), pattern, error);
    }
    return ok && cuda_read_result(cuda, device, 0, result, error);
}
