/* Writing and checking the pattern in GPU memory: by kernel or, where none loaded, through the host. */
#include "gpu/cuda/cuda.h"

#include <string.h>

/* Large enough to copy at the link's rate. */
#define BOUNCE_BYTES (16 * MIB)

static bool bounce(Cuda *cuda, int32_t device, Region destination, Region source, uint64_t bytes,
                   Error *error) {
    const Transfer copy = {
        .device = device, .source = source, .destination = destination, .layout = {bytes, 1}};
    return cuda_enqueue(cuda, &copy, 0, 0, (Pattern){0}, error) && cuda_wait(&cuda->driver, device, 0, error);
}

static bool have_bounce_buffer(Cuda *cuda, int32_t device, Error *error) {
    if (cuda->bounce == NULL) {
        cuda->bounce =
            cuda_allocate(&cuda->driver, (Place){device, true, MEMORY_PINNED, NO_NODE}, BOUNCE_BYTES, error);
    }
    return cuda->bounce != NULL;
}

static bool fill_through_host(Cuda *cuda, Region region, uint64_t bytes, Pattern pattern, Error *error) {
    const int32_t device = region.buffer->place.device;
    bool ok = have_bounce_buffer(cuda, device, error);
    for (uint64_t done = 0; ok && done < bytes; done += BOUNCE_BYTES, pattern.position += BOUNCE_BYTES) {
        const Region staging = {cuda->bounce, 0};
        const uint64_t part = MIN(bytes - done, BOUNCE_BYTES);
        host_fill(cuda->driver.host, staging, part, pattern);
        ok = bounce(cuda, device, region_at(region, done), staging, part, error);
    }
    return ok;
}

static bool check_through_host(Cuda *cuda, Region region, Layout layout, Pattern pattern, Tally *tally,
                               Error *error) {
    const int32_t device = region.buffer->place.device;
    *tally = (Tally){0};
    bool ok = have_bounce_buffer(cuda, device, error);
    for (uint32_t slot = 0; slot < layout.slots; slot++) {
        for (uint64_t done = 0; ok && done < layout.bytes; done += BOUNCE_BYTES) {
            const Region staging = {cuda->bounce, 0};
            const uint64_t offset = layout_offset(layout, slot) + done;
            const uint64_t part = MIN(layout.bytes - done, BOUNCE_BYTES);
            const Pattern here = {pattern.seed, PATTERN_POISON, pattern.position + offset};
            host_fill(cuda->driver.host, staging, part, here);
            ok = bounce(cuda, device, staging, region_at(region, offset), part, error);
            Tally found;
            host_check(cuda->driver.host, staging, (Layout){part, 1}, here, &found);
            tally_add(tally, &found);
            memcpy(tally->head, found.head, sizeof found.head);
        }
    }
    return ok;
}

bool cuda_fill(Driver *driver, Region region, uint64_t bytes, Pattern pattern, Error *error) {
    Cuda *const cuda = (Cuda *)driver;
    const int32_t device = region.buffer->place.device;
    if (cuda_enter(cuda, device, 0, error) == NULL) {
        return false;
    }
    if (cuda->gpus[device].no_kernels.cause != CAUSE_NONE) {
        return fill_through_host(cuda, region, bytes, pattern, error);
    }
    const Transfer write = {.device = device,
                            .action = ACTION_WRITE,
                            .method = METHOD_KERNEL,
                            .destination = region,
                            .layout = {bytes, 1}};
    return cuda_enqueue(cuda, &write, 0, 0, pattern, error) && cuda_wait(driver, device, 0, error);
}

bool cuda_check(Driver *driver, Region region, Layout layout, Pattern pattern, Tally *tally, Error *error) {
    Cuda *const cuda = (Cuda *)driver;
    const int32_t device = region.buffer->place.device;
    if (cuda_enter(cuda, device, 0, error) == NULL) {
        return false;
    }
    if (cuda->gpus[device].no_kernels.cause != CAUSE_NONE) {
        return check_through_host(cuda, region, layout, pattern, tally, error);
    }
    const Transfer read = {
        .device = device, .action = ACTION_READ, .method = METHOD_KERNEL, .source = region, .layout = layout};
    bool ok = cuda_clear_tally(cuda, device, 0, error);
    for (uint32_t slot = 0; ok && slot < layout.slots; slot++) {
        ok = cuda_enqueue(cuda, &read, 0, layout_offset(layout, slot), pattern, error);
    }
    return ok && cuda_read_tally(cuda, device, 0, tally, error);
}
