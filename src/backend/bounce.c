#include "backend/bounce.h"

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

static bool have_staging(Driver *driver, Ordinal device, Buffer **staging, Error *error) {
    if (*staging == NULL) {
        *staging = driver->backend->allocate(driver, place_pinned_for(device), BOUNCE_BYTES, error);
    }
    return *staging != NULL;
}

bool bounce_fill(Driver *driver, Buffer **staging, Region region, uint64_t bytes, Pattern pattern,
                 Error *error) {
    const Ordinal device = region.buffer->place.device;
    bool ok = have_staging(driver, device, staging, error);
    const Region on_host = {*staging, 0};
    for (uint64_t done = 0; ok && done < bytes; done += BOUNCE_BYTES, pattern.position += BOUNCE_BYTES) {
        const uint64_t part = MIN(bytes - done, BOUNCE_BYTES);
        host_fill(driver->host, on_host, part, pattern);
        ok = bounce(driver, device, region_at(region, done), on_host, part, error);
    }
    return ok;
}

bool bounce_check(Driver *driver, Buffer **staging, Region region, Layout layout, Pattern pattern,
                  VerifyResult *result, Error *error) {
    const Ordinal device = region.buffer->place.device;
    *result = (VerifyResult){0};
    bool ok = have_staging(driver, device, staging, error);
    const Region on_host = {*staging, 0};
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
