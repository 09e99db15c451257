#include "bench/common/verify.h"

#include <inttypes.h>

bool write_pattern(Driver *driver, Region region, uint64_t bytes, Pattern pattern, Error *error) {
    if (region_is_on_host(region)) {
        host_fill(driver->host, region, bytes, pattern);
        return true;
    }
    return driver->backend->fill(driver, region, bytes, pattern, error);
}

static bool check_pattern(Driver *driver, Region region, Layout layout, Pattern pattern, VerifyResult *result,
                          Error *error) {
    if (region_is_on_host(region)) {
        host_check(driver->host, region, layout, pattern, result);
        return true;
    }
    return driver->backend->check(driver, region, layout, pattern, result, error);
}

/* Reads the first bad block again, to say what is there. */
static bool describe_block(Driver *driver, const Transfer *transfer, Region region, uint64_t position,
                           const char **corruption, Error *error) {
    const uint64_t within_copy = position % round_up(transfer->layout.bytes, SLOT_ALIGNMENT);
    /* A result that came back damaged may point anywhere. */
    if (position % PATTERN_BLOCK_BYTES != 0 || position >= layout_span(transfer->layout) ||
        within_copy >= transfer->layout.bytes) {
        return true;
    }
    const Layout block = {MIN(transfer->layout.bytes - within_copy, PATTERN_BLOCK_BYTES), 1};
    VerifyResult result;
    if (!check_pattern(driver, region_at(region, position), block, (Pattern){transfer->seed, 0, position},
                       &result, error)) {
        return false;
    }
    for (uint64_t i = 0; i < block.bytes; i++) {
        const uint8_t found = ((const uint8_t *)result.head)[i];
        const uint8_t expected = pattern_byte(position + i, transfer->seed);
        if (found != expected) {
            text_extend(corruption, "; first at byte %" PRIu64 ": expected 0x%02x, found 0x%02x%s",
                        within_copy + i, expected, found,
                        (found ^ expected) == 0xFF ? " (never written)" : "");
            return true;
        }
    }
    text_extend(corruption, "; first near byte %" PRIu64 ", which holds the right data", within_copy);
    return true;
}

bool verify_transfer(Driver *driver, const Transfer *transfer, const VerifyResult *own_result,
                     const char **corruption, Error *error) {
    VerifyResult result = *own_result;
    Region region = transfer->source;
    uint64_t due = transfer->copies * (transfer->action == ACTION_CHASE ? CHASE_STEPS * sizeof(uint32_t)
                                                                        : transfer->layout.bytes);
    if (transfer->destination.buffer != NULL) {
        region = transfer->destination;
        due = transfer->layout.bytes * transfer->layout.slots;
        if (!check_pattern(driver, region, layout_joined(transfer->layout), (Pattern){.seed = transfer->seed},
                           &result, error)) {
            return false;
        }
    }
    if (result.checked_bytes != due) {
        text_assign(corruption,
                    "the check's own result came back wrong: it covers %" PRIu64 " of %" PRIu64 " bytes",
                    result.checked_bytes, due);
        return true;
    }
    if (result.bad_words == 0) {
        return true;
    }
    text_assign(corruption, "%" PRIu64 " wrong 4-byte word%s in %" PRIu64 " byte%s", result.bad_words,
                plural(result.bad_words), due, plural(due));
    /* The data counts as corrupt even if it cannot be read again. */
    describe_block(driver, transfer, region, ~result.first_bad_negated, corruption, &(Error){0});
    return true;
}
