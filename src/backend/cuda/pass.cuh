/* The pass kernel. A file that includes this first defines multiply(), which does MULTIPLY_OPERATIONS for
 * each thread, on tensor cores if it can. Like kernels.cu, it is plain C and right for any launch shape. */
#pragma once

typedef uint32_t PassBlock __attribute__((vector_size(PATTERN_BLOCK_BYTES)));

/* Independent chains of each kind, which hide the units' latency. */
#define CHAINS 4
#define OPERANDS 4

PATTERN_FUNCTION PassBlock pass_pattern(PassPattern pattern, uint32_t block) {
    const uint32_t first = pattern.counter + 4 * block * PATTERN_STEP;
    const PassBlock counters = {first, first + PATTERN_STEP, first + 2 * PATTERN_STEP,
                                first + 3 * PATTERN_STEP};
    return ((counters ^ (counters >> PATTERN_SHIFT)) & pattern.mask) ^ pattern.flip;
}

/* Two half-precision numbers, of either sign and from 0.5 to 2, with random fractions: power follows how many
 * bits change. Read as one float, it is as tame. */
PATTERN_FUNCTION uint32_t random_operand(uint32_t *state) {
    *state = pattern_mix(*state * PATTERN_LAP + PATTERN_STEP);
    return (*state & 0x87FF87FFU) | 0x38003800U;
}

/* A checksum of all the results, and never 0. */
PATTERN_FUNCTION uint32_t calculate(uint32_t rounds, uint32_t seed) {
    uint32_t state = seed + thread_index() % PASS_LANES * PATTERN_STEP;
    uint32_t left[OPERANDS];
    uint32_t right[OPERANDS];
    float sums[CHAINS][SUMS] = {{0}};
    float values[CHAINS];
#pragma GCC unroll 8
    for (int i = 0; i < OPERANDS; i++) {
        left[i] = random_operand(&state);
        right[i] = random_operand(&state);
        values[i] = (float)(state >> 8) * 0x1p-24F;
    }
    for (uint32_t round = 0; round < rounds; round++) {
#pragma GCC unroll 8
        for (int i = 0; i < CHAINS; i++) {
            const uint32_t turned[] = {left[i], left[(i + 1) % OPERANDS], left[(i + 2) % OPERANDS],
                                       left[(i + 3) % OPERANDS]};
            multiply(sums[i], turned, right[i], right[(i + 1) % OPERANDS]);
            /* This map is chaotic, so an error in any bit grows until the checksum shows it. */
            values[i] = __builtin_fmaf(values[i], values[i], -1.9F);
        }
    }
    uint32_t checksum = 0;
#pragma GCC unroll 8
    for (int i = 0; i < CHAINS; i++) {
        checksum = checksum * PATTERN_STEP + bits_of(values[i]);
#pragma GCC unroll 8
        for (int k = 0; k < SUMS; k++) {
            checksum = checksum * PATTERN_STEP + bits_of(sums[i][k]);
        }
    }
    return checksum != 0 ? checksum : 1;
}

/* The first thread to finish gives the answer for all. If it is the one that erred, all the others differ. */
PATTERN_FUNCTION void check_arithmetic(uint32_t checksum, uint32_t *answers, PassTally *tally) {
    uint32_t *const slot = &answers[thread_index() % PASS_LANES];
    const uint32_t answer = *slot != 0 ? *slot : atomic_set_if_zero(slot, checksum);
    if (answer != 0 && answer != checksum) {
        atomic_add32(&tally->miscalculations, 1);
    }
}

/* Looks before each atomic that may change nothing, so that memory which is all wrong does not take minutes.
 */
PATTERN_FUNCTION void record_bad_words(PassTally *tally, PassBlock difference, uint32_t block) {
    uint32_t count = 0;
    uint32_t bits = 0;
    uint32_t first_negated = 0;
    uint32_t last = 0;
#pragma GCC unroll 8
    for (uint32_t i = 0; i < 4; i++) {
        if (difference[i] != 0) {
            first_negated = count++ == 0 ? ~(4 * block + i) : first_negated;
            last = 4 * block + i;
            bits |= difference[i];
        }
    }
    atomic_add32(&tally->bad_words, count);
    if ((bits & ~tally->bad_bits) != 0) {
        atomic_or32(&tally->bad_bits, bits);
    }
    if (first_negated > tally->first_bad_negated) {
        atomic_max32(&tally->first_bad_negated, first_negated);
    }
    if (last > tally->last_bad) {
        atomic_max32(&tally->last_bad, last);
    }
}

KERNEL void pass_kernel(uint8_t *memory, PassArguments pass, PassTally *tally, uint32_t *answers) {
    PassBlock *const data = (PassBlock *)memory;
    const uint32_t tile_blocks = block_size() * PASS_LOADS;
    const uint32_t tiles = (pass.blocks + tile_blocks - 1) / tile_blocks;
    for (uint32_t tile = block_index(); tile < tiles; tile += grid_size()) {
        const uint32_t first = (pass.backwards ? tiles - 1 - tile : tile) * tile_blocks + thread_index();
        PassBlock found[PASS_LOADS] = {{0}};
#pragma GCC unroll 8
        for (uint32_t k = 0; k < PASS_LOADS; k++) {
            const uint32_t block = first + k * block_size();
            if (pass.checks && block < pass.blocks) {
                found[k] = data[block];
            }
        }
        if (pass.rounds > 0) {
            check_arithmetic(calculate(pass.rounds, pass.seed), answers, tally);
        }
#pragma GCC unroll 8
        for (uint32_t k = 0; k < PASS_LOADS; k++) {
            const uint32_t block = first + k * block_size();
            const PassBlock difference = found[k] ^ pass_pattern(pass.expected, block);
            if (pass.checks && block < pass.blocks &&
                (difference[0] | difference[1] | difference[2] | difference[3]) != 0) {
                record_bad_words(tally, difference, block);
            }
            if (pass.writes && block < pass.blocks) {
                data[block] = pass_pattern(pass.next, block);
            }
        }
    }
    if (block_index() == 0 && thread_index() == 0) {
        tally->blocks = pass.blocks;
        tally->operations = CHAINS * (MULTIPLY_OPERATIONS + 2);
    }
}
