#include "cuda/deferred.h"

#include "backend/cuda/kernels.h"
#include "common/calls.h"

#include <stdlib.h>

enum { LEAST_DEFERRED_BYTES = 256 << 10, WORDS_COMPARED_AT_ONCE = 4096 };

/* Ranges never overlap, and begin and end on multiples of PATTERN_BLOCK_BYTES. */
typedef struct DeferredRange {
    struct DeferredRange *next;
    uint8_t *data;
    uint64_t bytes;
    PatternRun run;
} DeferredRange;

static DeferredRange *ranges;

static PatternRun advanced(PatternRun run, uint64_t bytes) {
    run.counter += run.is_constant ? 0 : (uint32_t)(bytes / sizeof(uint32_t)) * PATTERN_STEP;
    return run;
}

static void add_range(uint8_t *data, uint64_t bytes, PatternRun run) {
    DeferredRange *const range = allocate_zeroed(sizeof(DeferredRange));
    *range = (DeferredRange){ranges, data, bytes, run};
    ranges = range;
}

bool is_deferrable(const uint8_t *data, uint64_t bytes) {
    return data != NULL && bytes >= LEAST_DEFERRED_BYTES &&
           ((uintptr_t)data | bytes) % PATTERN_BLOCK_BYTES == 0;
}

void write_pattern(uint8_t *data, uint64_t bytes, PatternRun run) {
    uint32_t *const words = (uint32_t *)(void *)data;
    for (uint64_t i = 0; i < bytes / sizeof(uint32_t); i++, run.counter += PATTERN_STEP) {
        words[i] = (run.is_constant ? 0 : pattern_mix(run.counter)) ^ run.flip;
    }
}

/* Takes every block that touches [start, end) out of the deferred ranges, and writes it if asked to. */
static void remove_blocks(uintptr_t start, uintptr_t end, bool write) {
    start -= start % PATTERN_BLOCK_BYTES;
    end += -end % PATTERN_BLOCK_BYTES;
    for (DeferredRange **link = &ranges; *link != NULL;) {
        const DeferredRange range = **link;
        const uintptr_t first = (uintptr_t)range.data;
        if (end <= first || first + range.bytes <= start) {
            link = &(*link)->next;
            continue;
        }
        free(*link);
        *link = range.next;
        const uint64_t from = start > first ? start - first : 0;
        const uint64_t to = end - first < range.bytes ? end - first : range.bytes;
        if (write) {
            write_pattern(range.data + from, to - from, advanced(range.run, from));
        }
        if (from > 0) {
            add_range(range.data, from, range.run);
        }
        if (to < range.bytes) {
            add_range(range.data + to, range.bytes - to, advanced(range.run, to));
        }
    }
}

void write_deferred(const void *data, uint64_t bytes) {
    if (data != NULL) {
        remove_blocks((uintptr_t)data, (uintptr_t)data + bytes, true);
    }
}

void write_all_deferred(void) {
    while (ranges != NULL) {
        write_deferred(ranges->data, ranges->bytes);
    }
}

void discard_deferred(const void *data, uint64_t bytes) {
    const uintptr_t start = (uintptr_t)data;
    const uintptr_t end = start + bytes;
    /* A block that is overwritten only in part keeps its other bytes. */
    remove_blocks(start, start, true);
    remove_blocks(end, end, true);
    remove_blocks(start, end, false);
}

void defer_pattern(uint8_t *data, uint64_t bytes, PatternRun run) {
    discard_deferred(data, bytes);
    add_range(data, bytes, run);
}

static bool holds_pattern(const uint32_t *words, uint64_t count, uint32_t counter) {
    uint32_t difference = 0;
    for (uint64_t i = 0; i < count && difference == 0;) {
        const uint64_t stop = count - i > WORDS_COMPARED_AT_ONCE ? i + WORDS_COMPARED_AT_ONCE : count;
        for (; i < stop; i++, counter += PATTERN_STEP) {
            difference |= words[i] ^ pattern_mix(counter);
        }
    }
    return difference == 0;
}

/* Returns how many deferred bytes follow from `data` within one range, and their run. */
static uint64_t deferred_at(const uint8_t *data, PatternRun *run) {
    for (const DeferredRange *range = ranges; range != NULL; range = range->next) {
        const uint64_t offset = (uintptr_t)data - (uintptr_t)range->data;
        if (offset < range->bytes) {
            *run = advanced(range->run, offset);
            return range->bytes - offset;
        }
    }
    return 0;
}

uint64_t like_bytes(const uint8_t *data, uint64_t most, bool *is_deferred, PatternRun *run) {
    const uint64_t deferred = deferred_at(data, run);
    *is_deferred = deferred > 0;
    most = *is_deferred && deferred < most ? deferred : most;
    for (const DeferredRange *range = *is_deferred ? NULL : ranges; range != NULL; range = range->next) {
        const uint64_t distance = (uintptr_t)range->data - (uintptr_t)data;
        most = distance < most ? distance : most;
    }
    return most;
}

bool find_pattern(const uint8_t *data, uint64_t bytes, PatternRun *run) {
    /* Copies side by side leave several ranges that continue one another. */
    for (uint64_t known = deferred_at(data, run); known > 0;) {
        if (known >= bytes) {
            return true;
        }
        PatternRun next = {0};
        const uint64_t more = deferred_at(data + known, &next);
        const bool continues = more > 0 && same_run(next, advanced(*run, known));
        known = continues ? known + more : 0;
    }
    write_deferred(data, bytes);
    const uint32_t *const words = (const uint32_t *)(const void *)data;
    /* Undoes pattern_mix. */
    *run = (PatternRun){words[0] ^ (words[0] >> PATTERN_SHIFT) ^ (words[0] >> 2 * PATTERN_SHIFT), 0, false};
    return holds_pattern(words, bytes / sizeof(uint32_t), run->counter);
}
