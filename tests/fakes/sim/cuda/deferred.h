/* Ranges of device memory that hold the test pattern, which is not written until something needs its bytes.
 *
 * Most runs fill, copy and check the same large buffers many times. The CPU cannot see device memory, so a
 * note of what a range holds serves as well as its bytes, and costs nothing to copy or to check. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The first word is pattern_mix(counter) ^ flip, and the counter grows by PATTERN_STEP with each word. */
typedef struct {
    uint32_t counter;
    uint32_t flip;
    bool is_constant; /* every word is `flip`, and the counter stays 0 */
} PatternRun;

static inline bool same_run(PatternRun a, PatternRun b) {
    return a.counter == b.counter && a.flip == b.flip && a.is_constant == b.is_constant;
}

/* Whether a range is aligned and large. Smaller work always runs the product's kernels on real bytes. */
bool is_deferrable(const uint8_t *data, uint64_t bytes);

/* These three take deferrable ranges only. */
void defer_pattern(uint8_t *data, uint64_t bytes, PatternRun run);
void write_pattern(uint8_t *data, uint64_t bytes, PatternRun run);
/* Whether the whole range, deferred or real, holds one run of the pattern. */
bool find_pattern(const uint8_t *data, uint64_t bytes, PatternRun *run);

/* How many bytes from `data`, up to `most`, are one deferred run, or are all not deferred. */
uint64_t like_bytes(const uint8_t *data, uint64_t most, bool *is_deferred, PatternRun *run);

/* Call before reading a range's bytes. */
void write_deferred(const void *data, uint64_t bytes);
void write_all_deferred(void);
/* Call before overwriting or unmapping a range. */
void discard_deferred(const void *data, uint64_t bytes);
