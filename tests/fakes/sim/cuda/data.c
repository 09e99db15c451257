#include "cuda/data.h"

#include "common/calls.h"
#include "cuda/cells.h"
#include "cuda/deferred.h"
#include "cuda/host_kernels.h"
#include "cuda/launch.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_RESULTS = 256, FLIPPED_BIT = 0x10 };

/* Work whose effect still stands, so that doing it again would change nothing. It holds within one batch
 * only, because the host may write to its memory after any synchronisation. */
typedef struct {
    OperationKind kind;
    const uint8_t *source;
    const uint8_t *destination;
    uint64_t bytes;
    uint64_t position;
    uint32_t seed;
    uint32_t value;
    uint64_t batch;
    bool is_intact;
} Result;

static Result results[MOST_RESULTS];
static size_t result_count;

static bool is_repeat(const Operation *operation) {
    for (size_t i = 0; i < result_count; i++) {
        const Result *const result = &results[i];
        /* Copying straight back changes nothing either. */
        if (result->batch == operation->batch && result->is_intact && operation->kind == OPERATION_COPY &&
            result->kind == OPERATION_COPY && result->source == operation->to.data &&
            result->destination == operation->from.data && result->bytes == operation->bytes) {
            return true;
        }
        if (result->batch == operation->batch && result->kind == operation->kind &&
            result->source == operation->from.data && result->destination == operation->to.data &&
            result->bytes == operation->bytes && result->position == operation->position &&
            result->seed == operation->seed && result->value == operation->value) {
            return true;
        }
    }
    return false;
}

static void remember(const Operation *operation) {
    static size_t evicted;
    results[result_count < MOST_RESULTS ? result_count++ : evicted++ % MOST_RESULTS] =
        (Result){operation->kind,  operation->from.data, operation->to.data,
                 operation->bytes, operation->position,  operation->seed,
                 operation->value, operation->batch,     operation->damage == DAMAGE_NONE};
}

static bool overlaps(const void *first, uint64_t first_bytes, const void *second, uint64_t second_bytes) {
    return first != NULL && (uintptr_t)first < (uintptr_t)second + second_bytes &&
           (uintptr_t)second < (uintptr_t)first + first_bytes;
}

static void forget_overlapping(const void *written, uint64_t bytes) {
    forget_sums(written, bytes);
    for (size_t i = result_count; i-- > 0;) {
        const Result *const result = &results[i];
        if (overlaps(result->source, result->bytes, written, bytes) ||
            overlaps(result->destination, result->bytes, written, bytes)) {
            results[i] = results[--result_count];
        }
    }
}

static bool is_blanked(const Operation *operation) {
    return operation->damage == DAMAGE_ZEROS || operation->damage == DAMAGE_ONES;
}

static void blank(uint8_t *data, const Operation *operation) {
    memset(data, operation->damage == DAMAGE_ONES ? 0xFF : 0, operation->bytes);
}

/* The run of the pattern that a fill writes or a check expects. The counter jumps every 16 GiB. */
static bool own_pattern(const Operation *operation, PatternRun *run) {
    *run = (PatternRun){pattern_counter(operation->position, operation->seed), operation->value, false};
    const uint64_t last = operation->position + operation->bytes - 1;
    return operation->position % PATTERN_BLOCK_BYTES == 0 && operation->position >> 34 == last >> 34;
}

/* Does a large fill, or a large copy of the pattern, without the bytes of device memory. */
static bool write_as_pattern(const Operation *operation) {
    const uint64_t bytes = operation->bytes;
    const uint8_t *const source = operation->from.data;
    PatternRun run;
    if (!is_deferrable(operation->to.data, bytes) ||
        (operation->from.device == NULL && operation->to.device == NULL)) {
        return false;
    }
    if (operation->kind == OPERATION_FILL
            ? !own_pattern(operation, &run)
            : !is_deferrable(source, bytes) || !find_pattern(source, bytes, &run)) {
        return false;
    }
    (operation->to.kind == MEMORY_DEVICE ? defer_pattern : write_pattern)(operation->to.data, bytes, run);
    return true;
}

static void write_bytes(const Operation *operation, bool in_place) {
    uint8_t *const destination = operation->to.data;
    const uint8_t *const source = operation->from.data;
    write_deferred(source, operation->bytes);
    discard_deferred(destination, operation->bytes);
    if (operation->kind == OPERATION_MEMSET) {
        memset(destination, (int)operation->value, operation->bytes);
    } else if (operation->kind == OPERATION_FILL) {
        fill_kernel(destination, operation->position, operation->bytes, operation->seed, operation->value);
    } else if (in_place) {
        memmove(destination, source, operation->bytes);
    } else if (operation->method == METHOD_TMA) {
        run_tma_copy(operation);
    } else if (operation->method == METHOD_KERNEL) {
        copy_kernel(destination, source, operation->bytes);
    } else if (source != NULL) {
        /* In a sanitized program memmove is several times slower. */
        memcpy(destination, source, operation->bytes);
    }
}

static void write_intact(const Operation *operation) {
    const bool in_place =
        overlaps(operation->from.data, operation->bytes, operation->to.data, operation->bytes);
    forget_overlapping(operation->to.data, operation->bytes);
    if (in_place || !write_as_pattern(operation)) {
        write_bytes(operation, in_place);
    }
    if (!in_place) {
        remember(operation);
    }
}

/* A flipped bit outlasts the repeats of its operation, so that a one-off fault reaches the check. */
static void run_write(const Operation *operation) {
    if (is_blanked(operation)) {
        forget_overlapping(operation->to.data, operation->bytes);
        discard_deferred(operation->to.data, operation->bytes);
        blank(operation->to.data, operation);
        return;
    }
    if (!is_repeat(operation)) {
        write_intact(operation);
    }
    if (operation->damage == DAMAGE_FLIP) {
        const uint64_t middle = operation->bytes / 2;
        write_deferred(operation->from.data, operation->bytes);
        write_deferred(operation->to.data + middle, 1);
        const uint32_t intact =
            operation->from.data != NULL
                ? operation->from.data[middle]
                : pattern_byte(operation->position + middle, operation->seed) ^ operation->value;
        forget_overlapping(operation->to.data, operation->bytes);
        operation->to.data[middle] = (uint8_t)(intact ^ FLIPPED_BIT);
        remember(operation);
    }
}

static void run_reading_kernel(const Operation *operation, const uint8_t *source) {
    if (operation->method == METHOD_TMA) {
        run_tma_chase(operation, source);
    } else if (operation->kind == OPERATION_CHASE) {
        chase_kernel(source, operation->bytes, operation->position, operation->steps, operation->seed, 0,
                     operation->tally);
    } else {
        check_kernel(source, operation->position, operation->bytes, operation->seed, operation->tally);
    }
}

static bool holds_own_pattern(const Operation *check) {
    PatternRun expected;
    PatternRun found;
    return is_deferrable(check->from.data, check->bytes) && own_pattern(check, &expected) &&
           find_pattern(check->from.data, check->bytes, &found) &&
           same_run(found, (PatternRun){.counter = expected.counter});
}

static void run_intact_check(const Operation *operation) {
    VerifyResult *const tally = operation->tally;
    const bool repeat = is_repeat(operation);
    if (operation->bytes > PATTERN_BLOCK_BYTES && (repeat || holds_own_pattern(operation))) {
        /* Known to be clean: all that is left to do is the tally's head and its count. */
        _Alignas(PATTERN_BLOCK_BYTES) uint8_t head[PATTERN_BLOCK_BYTES];
        fill_kernel(head, operation->position, sizeof(head), operation->seed, 0);
        check_kernel(head, operation->position, sizeof(head), operation->seed, tally);
        tally->checked_bytes += operation->bytes - sizeof(head);
        if (!repeat) {
            remember(operation);
        }
        return;
    }
    write_deferred(operation->from.data, operation->bytes);
    const uint64_t bad_before = tally->bad_words;
    run_reading_kernel(operation, operation->from.data);
    if (tally->bad_words == bad_before) {
        remember(operation);
    }
}

/* A faulty read sees wrong data and leaves the memory as it was. */
static void run_read(const Operation *operation) {
    uint8_t *const source = operation->from.data;
    const bool chase = operation->kind == OPERATION_CHASE;
    forget_overlapping(operation->tally, sizeof(VerifyResult));
    write_deferred(operation->tally, sizeof(VerifyResult));
    if (chase || operation->damage == DAMAGE_FLIP) {
        write_deferred(source, operation->bytes);
    }
    if (is_blanked(operation)) {
        uint8_t *const seen = allocate_zeroed(operation->bytes);
        blank(seen, operation);
        run_reading_kernel(operation, seen);
        free(seen);
    } else if (operation->damage == DAMAGE_FLIP) {
        const uint64_t first_load = operation->position % operation->bytes / CHASE_STRIDE_BYTES;
        const uint64_t offset = chase ? first_load * CHASE_STRIDE_BYTES : operation->bytes / 2;
        source[offset] ^= FLIPPED_BIT;
        run_reading_kernel(operation, source);
        source[offset] ^= FLIPPED_BIT;
    } else if (chase) {
        run_reading_kernel(operation, source);
    } else {
        run_intact_check(operation);
    }
}

void move_data(const Operation *operation) {
    if (operation->kind == OPERATION_CALL) {
        result_count = 0;
        write_all_deferred();
        operation->call(operation);
        return;
    }
    if (operation->bytes == 0 || operation->damage == DAMAGE_DROP) {
        return;
    }
    if (operation->kind == OPERATION_CHECK || operation->kind == OPERATION_CHASE) {
        run_read(operation);
        return;
    }
    if (operation->kind == OPERATION_PASS) {
        run_pass(operation);
        forget_overlapping(operation->to.data, operation->bytes);
    } else {
        run_write(operation);
    }
    if (apply_bad_cells(&operation->to, operation->bytes)) {
        result_count = 0;
    }
}
