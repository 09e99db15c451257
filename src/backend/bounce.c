/* Writing and checking the pattern in GPU memory without kernels: by copies through a host buffer. */
#include "backend/backend.h"

#include <string.h>

/* Large enough to copy at the link's rate. */
#define BOUNCE_BYTES (16 * MIB)

static bool bounce(Driver *driver, Ordinal device, Region destination, Region source, uint64_t bytes,
                   Error *error) {
    const Transfer copy = {
        .device = device, .source = source, .destination = destination, .layout = {bytes, 1}, .copies = 1};
    TransferDetails details = transfer_details_blank();
    return driver->backend->submit(driver, &copy, 0, &details, error) &&
           driver->backend->wait(driver, device, 0, error);
}

/* Has no buffer if none could be allocated. */
static Region bounce_region(Driver *driver, Ordinal device, Error *error) {
    Buffer **const buffer = &driver->bounce[driver->backend->host_buffers_have_owners ? device : 0];
    if (*buffer == NULL) {
        *buffer = driver->backend->allocate(driver, place_pinned_for(device), BOUNCE_BYTES, error);
    }
    return (Region){*buffer, 0};
}

bool bounce_fill(Driver *driver, Region region, uint64_t bytes, Pattern pattern, Error *error) {
    const Ordinal device = region.buffer->place.device;
    const Region on_host = bounce_region(driver, device, error);
    bool ok = on_host.buffer != NULL;
    for (uint64_t done = 0; ok && done < bytes; done += BOUNCE_BYTES, pattern.position += BOUNCE_BYTES) {
        const uint64_t part = MIN(bytes - done, BOUNCE_BYTES);
        host_fill(driver->host, on_host, part, pattern);
        ok = bounce(driver, device, region_at(region, done), on_host, part, error);
    }
    return ok;
}

bool bounce_check(Driver *driver, Region region, Layout layout, Pattern pattern, VerifyResult *result,
                  Error *error) {
    const Ordinal device = region.buffer->place.device;
    *result = (VerifyResult){0};
    const Region on_host = bounce_region(driver, device, error);
    bool ok = on_host.buffer != NULL;
    for (uint32_t slot = 0; slot < layout.slots; slot++) {
        for (uint64_t done = 0; ok && done < layout.bytes; done += BOUNCE_BYTES) {
            const uint64_t offset = layout_offset(layout, slot) + done;
            const uint64_t part = MIN(layout.bytes - done, BOUNCE_BYTES);
            const Pattern here = {pattern.seed, PATTERN_POISON, pattern.position + offset};
            host_fill(driver->host, on_host, part, here);
            ok = bounce(driver, device, on_host, region_at(region, offset), part, error);
            VerifyResult found;
            host_check(driver->host, on_host, (Layout){part, 1}, here, &found);
            verify_result_add(result, &found);
            memcpy(result->head, found.head, sizeof found.head);
        }
    }
    return ok;
}
