#include "bench/burn/link_load.h"

#include "bench/common/verify.h"

/* A stream blocks its caller at about a thousand copies, and each takes microseconds to queue. */
#define TRIPS_MAX 101

static Transfer leg(const LinkLoad *load, bool is_outward) {
    const Region near = {load->near, 0};
    const Region far = {load->far, 0};
    return (Transfer){.device = load->near->place.device,
                      .method = METHOD_ENGINE,
                      .route = ROUTE_DIRECT,
                      .source = is_outward ? near : far,
                      .destination = is_outward ? far : near,
                      .layout = {MIN(load->near->bytes, load->far->bytes), 1},
                      .copies = 1,
                      .marks = 1,
                      .seed = load->seed};
}

uint64_t link_load_bytes(const LinkLoad *load) {
    return load->trips > 0 ? 2 * (uint64_t)load->trips * leg(load, true).layout.bytes : 0;
}

/* Setting up a route takes memory, and some drivers allow only a few peers. */
static bool has_route(Driver *driver, Transfer legs[2], bool *found, Error *error) {
    *found = true;
    for (size_t i = 0; i < 2 && *found; i++) {
        if (!driver->backend->prepare(driver, &legs[i], 1, error)) {
            *found = false;
            return !cause_is_fault(error->cause);
        }
        *found = legs[i].route != ROUTE_STAGED;
    }
    return true;
}

bool link_load_begin(Driver *driver, LinkLoad *load, double rate, double seconds, Error *error) {
    const Backend *const backend = driver->backend;
    load->seed = load->seed * PATTERN_LAP + PATTERN_STEP;
    Transfer legs[] = {leg(load, true), leg(load, false)};
    bool found = false;
    if (!has_route(driver, legs, &found, error)) {
        return false;
    }
    if (!found) {
        return true;
    }
    const uint64_t bytes = legs[0].layout.bytes;
    /* An odd number, so that a bit which flips on every trip does not flip back. */
    load->trips = (uint32_t)MIN(rate * GIGA * seconds / (double)(2 * bytes), TRIPS_MAX) | 1;
    bool ok = write_pattern(driver, legs[0].source, bytes, (Pattern){.seed = load->seed}, error);
    for (uint32_t i = 0; ok && i < 2 * load->trips; i++) {
        ok = backend->submit(driver, &legs[i % 2], load->lane, &(TransferDetails){0}, error) &&
             (backend->lanes_queue || backend->wait(driver, legs[0].device, load->lane, error));
    }
    return ok;
}

bool link_load_end(Driver *driver, LinkLoad *load, const char **corruption, Error *error) {
    if (load->trips == 0) {
        return true;
    }
    load->trips = 0;
    const Transfer legs[] = {leg(load, true), leg(load, false)};
    bool ok =
        !driver->backend->lanes_queue || driver->backend->wait(driver, legs[0].device, load->lane, error);
    FOR_EACH(transfer, legs, COUNT_OF(legs)) {
        ok = ok && ((*corruption)[0] != '\0' ||
                    verify_transfer(driver, transfer, &(VerifyResult){0}, corruption, error));
    }
    return ok;
}
