/* The pass kernel. A large pass runs it only where memory is not known to hold what is expected. */
#include "cuda/deferred.h"
#include "cuda/host_kernels.h"
#include "cuda/launch.h"

void describe_pass(Launch *launch) {
    Operation *const operation = &launch->operation;
    operation->kind = OPERATION_PASS;
    operation->pass = *(const PassArguments *)launch->arguments[1];
    operation->bytes = (uint64_t)operation->pass.blocks * PATTERN_BLOCK_BYTES;
    const Place place = touch(launch, 0, operation->bytes, PATTERN_BLOCK_BYTES);
    operation->from = operation->pass.checks ? place : operation->from;
    operation->to = operation->pass.writes ? place : operation->to;
    operation->pass_tally = (PassTally *)(void *)touch(launch, 2, sizeof(PassTally), sizeof(uint32_t)).data;
    operation->answers =
        (uint32_t *)(void *)touch(launch, 3, PASS_LANES * sizeof(uint32_t), sizeof(uint32_t)).data;
    current->tallies = operation->answers;
}

static PatternRun run_at(PassPattern pattern, uint64_t offset) {
    const bool is_constant = pattern.mask == 0;
    return (PatternRun){is_constant ? 0
                                    : pattern.counter + (uint32_t)(offset / sizeof(uint32_t)) * PATTERN_STEP,
                        pattern.flip, is_constant};
}

static void check_part(const Operation *operation, uint64_t offset, uint64_t bytes) {
    const uint32_t words = (uint32_t)(offset / sizeof(uint32_t));
    PassArguments part = {
        .blocks = (uint32_t)(bytes / PATTERN_BLOCK_BYTES), .checks = 1, .expected = operation->pass.expected};
    part.expected.counter += words * PATTERN_STEP;
    PassTally found = {0};
    write_deferred(operation->from.data + offset, bytes);
    pass_kernel(operation->from.data + offset, part, &found, operation->answers);
    PassTally *const tally = operation->pass_tally;
    if (found.bad_words > 0) {
        tally->first_bad_negated =
            tally->bad_words == 0 ? found.first_bad_negated - words : tally->first_bad_negated;
        tally->last_bad = words + found.last_bad;
        tally->bad_words += found.bad_words;
        tally->bad_bits |= found.bad_bits;
    }
}

static void run_large_pass(const Operation *operation) {
    const PassArguments *const pass = &operation->pass;
    for (uint64_t offset = 0; pass->checks && offset < operation->bytes;) {
        PatternRun found;
        const PatternRun expected = run_at(pass->expected, offset);
        bool is_deferred = false;
        const uint64_t bytes =
            like_bytes(operation->from.data + offset, operation->bytes - offset, &is_deferred, &found);
        if (!is_deferred || !same_run(found, expected)) {
            check_part(operation, offset, bytes);
        }
        offset += bytes;
    }
    if (pass->writes) {
        defer_pattern(operation->to.data, operation->bytes, run_at(pass->next, 0));
    }
    /* One block's worth of the arithmetic stands for all of it. */
    _Alignas(PATTERN_BLOCK_BYTES) uint8_t unused[PATTERN_BLOCK_BYTES];
    pass_kernel(unused, (PassArguments){.blocks = 1, .rounds = pass->rounds > 0, .seed = pass->seed},
                operation->pass_tally, operation->answers);
    operation->pass_tally->blocks = pass->blocks;
}

void run_pass(const Operation *operation) {
    uint8_t *const data = operation->from.data != NULL ? operation->from.data : operation->to.data;
    if (operation->damage == DAMAGE_FLIP && operation->pass.checks) {
        write_deferred(data + operation->bytes / 2, 1);
        data[operation->bytes / 2] ^= 1;
    }
    if (is_deferrable(data, operation->bytes)) {
        run_large_pass(operation);
    } else {
        PassArguments pass = operation->pass;
        pass.rounds = pass.rounds > 0;
        write_deferred(data, operation->bytes);
        pass_kernel(data, pass, operation->pass_tally, operation->answers);
    }
    operation->pass_tally->operations = PASS_OPERATIONS;
    operation->pass_tally->miscalculations += operation->damage == DAMAGE_ARITHMETIC;
}
