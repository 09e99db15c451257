#include "bench/transfer/verify.h"

#include <inttypes.h>

bool write_pattern(Driver *driver, Region region, uint64_t bytes, Pattern pattern, Error *error) {
    if (region_is_on_host(region)) {
        host_fill(driver->host, region, bytes, pattern);
        return true;
    }
    return driver->backend->fill(driver, region, bytes, pattern, error);
}

static bool check_pattern(Driver *driver, Region region, Layout layout, Pattern pattern, VerifyResult *tally,
                          Error *error) {
    if (region_is_on_host(region)) {
        host_check(driver->host, region, layout, pattern, tally);
        return true;
    }
    return driver->backend->check(driver, region, layout, pattern, tally, error);
}

/* Reads the first bad block again, to say what is there. */
static bool describe_block(Driver *driver, const Transfer *transfer, Region region, uint64_t position,
                           FlowSample *sample, Error *error) {
    const uint64_t within_copy = position % round_up(transfer->layout.bytes, SLOT_ALIGNMENT);
    /* A tally that came back damaged may point anywhere. */
    if (position % PATTERN_BLOCK_BYTES != 0 || position >= layout_span(transfer->layout) ||
        within_copy >= transfer->layout.bytes) {
        return true;
    }
    const Layout block = {MIN(transfer->layout.bytes - within_copy, PATTERN_BLOCK_BYTES), 1};
    VerifyResult tally;
    if (!check_pattern(driver, region_at(region, position), block, (Pattern){transfer->seed, 0, position},
                       &tally, error)) {
        return false;
    }
    for (uint64_t i = 0; i < block.bytes; i++) {
        const uint8_t found = ((const uint8_t *)tally.head)[i];
        const uint8_t expected = pattern_byte(position + i, transfer->seed);
        if (found != expected) {
            TEXT_APPEND(sample->corruption, "; first at byte %" PRIu64 ": expected 0x%02x, found 0x%02x%s",
                        within_copy + i, expected, found,
                        (found ^ expected) == 0xFF ? " (never written)" : "");
            return true;
        }
    }
    TEXT_APPEND(sample->corruption, "; first near byte %" PRIu64 ", which holds the right data", within_copy);
    return true;
}

bool verify_transfer(Driver *driver, const Transfer *transfer, const VerifyResult *own_tally,
                     FlowSample *sample, Error *error) {
    VerifyResult tally = *own_tally;
    Region region = transfer->source;
    uint64_t due = transfer->copies * (transfer->action == ACTION_CHASE ? CHASE_STEPS * sizeof(uint32_t)
                                                                        : transfer->layout.bytes);
    if (transfer->destination.buffer != NULL) {
        region = transfer->destination;
        due = transfer->layout.bytes * transfer->layout.slots;
        if (!check_pattern(driver, region, layout_joined(transfer->layout), (Pattern){.seed = transfer->seed},
                           &tally, error)) {
            return false;
        }
    }
    if (tally.checked_bytes != due) {
        TEXT_SET(sample->corruption,
                 "the check's own result came back wrong: it covers %" PRIu64 " of %" PRIu64 " bytes",
                 tally.checked_bytes, due);
        return true;
    }
    if (tally.bad_words == 0) {
        return true;
    }
    TEXT_SET(sample->corruption, "%" PRIu64 " wrong 4-byte word%s in %" PRIu64 " byte%s", tally.bad_words,
             plural(tally.bad_words), due, plural(due));
    /* The corruption stands even if the second look fails. */
    describe_block(driver, transfer, region, ~tally.first_bad_negated, sample, &(Error){0});
    return true;
}
