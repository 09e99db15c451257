#version 450
// A pass over memory, as in ../pass.h and ../cuda/pass.cuh.
const uint PATTERN_STEP = 0x9E3779B1u;
const uint PATTERN_LAP = 0x85EBCA6Bu;
const uint PATTERN_SHIFT = 15u;
const uint PASS_LOADS = 4u;
const uint PASS_LANES = 32u;
const uint CHAINS = 4u;

layout(local_size_x_id = 0) in;

struct PassPattern {
    uint counter, mask, flip;
};

struct PassTally {
    uint blocks, bad_words, bad_bits, first_bad_negated, last_bad, miscalculations, operations;
};

// PassShaderArguments in passes.c.
layout(push_constant) uniform Arguments {
    uint first_block, tally;
    uint blocks, checks, writes, backwards, rounds, seed;
    PassPattern expected, next;
};

layout(set = 0, binding = 0) restrict buffer Memory { uvec4 data[]; };
layout(set = 1, binding = 0) restrict buffer Tallies {
    uint answers[PASS_LANES];
    PassTally tallies[];
};

uvec4 mix_bits(uvec4 counters) {
    return counters ^ (counters >> PATTERN_SHIFT);
}

uvec4 pattern_at(PassPattern pattern, uint block) {
    return mix_bits(pattern.counter + (4u * block + uvec4(0, 1, 2, 3)) * PATTERN_STEP) & pattern.mask ^ pattern.flip;
}

// A checksum, never 0, of chaotic maps: an error in any bit grows until it shows.
uint calculate() {
    uvec4 state = seed + (4u * (gl_LocalInvocationID.x % PASS_LANES) + uvec4(0, 1, 2, 3)) * PATTERN_STEP;
    precise vec4 values[CHAINS];
    for (uint i = 0u; i < CHAINS; i++) {
        state = mix_bits(state * PATTERN_LAP + PATTERN_STEP);
        values[i] = vec4(state >> 8u) / 16777216.0;
    }
    for (uint turn = 0u; turn < rounds; turn++) {
        for (uint i = 0u; i < CHAINS; i++) {
            values[i] = fma(values[i], values[i], vec4(-1.9));
        }
    }
    uvec4 sums = uvec4(0);
    for (uint i = 0u; i < CHAINS; i++) {
        sums = sums * PATTERN_STEP + floatBitsToUint(values[i]);
    }
    return max(((sums.x * PATTERN_LAP + sums.y) * PATTERN_LAP + sums.z) * PATTERN_LAP + sums.w, 1u);
}

void check_arithmetic(uint checksum) {
    const uint lane = gl_LocalInvocationID.x % PASS_LANES;
    uint answer = answers[lane];
    if (answer == 0u) {
        answer = atomicCompSwap(answers[lane], 0u, checksum);
    }
    if (answer != 0u && answer != checksum) {
        atomicAdd(tallies[tally].miscalculations, 1u);
    }
}

void record(uvec4 difference, uint block) {
    const uvec4 bad = min(difference, 1u);
    const uint places = bad.x | bad.y << 1u | bad.z << 2u | bad.w << 3u;
    const uint bits = difference.x | difference.y | difference.z | difference.w;
    const uint first_negated = ~(4u * block + uint(findLSB(places)));
    const uint last = 4u * block + uint(findMSB(places));
    atomicAdd(tallies[tally].bad_words, uint(bitCount(places)));
    if ((bits & ~tallies[tally].bad_bits) != 0u) {
        atomicOr(tallies[tally].bad_bits, bits);
    }
    if (first_negated > tallies[tally].first_bad_negated) {
        atomicMax(tallies[tally].first_bad_negated, first_negated);
    }
    if (last > tallies[tally].last_bad) {
        atomicMax(tallies[tally].last_bad, last);
    }
}

void main() {
    const uint tile_blocks = gl_WorkGroupSize.x * PASS_LOADS;
    const uint tiles = (blocks + tile_blocks - 1u) / tile_blocks;
    for (uint tile = gl_WorkGroupID.x; tile < tiles; tile += gl_NumWorkGroups.x) {
        const uint first = (backwards != 0u ? tiles - 1u - tile : tile) * tile_blocks + gl_LocalInvocationID.x;
        uvec4 found[PASS_LOADS];
        for (uint k = 0u; k < PASS_LOADS; k++) {
            const uint block = first + k * gl_WorkGroupSize.x;
            found[k] = checks != 0u && block < blocks ? data[first_block + block] : uvec4(0);
        }
        if (rounds > 0u) {
            check_arithmetic(calculate());
        }
        for (uint k = 0u; k < PASS_LOADS; k++) {
            const uint block = first + k * gl_WorkGroupSize.x;
            const uvec4 difference = found[k] ^ pattern_at(expected, block);
            if (checks != 0u && block < blocks && difference != uvec4(0)) {
                record(difference, block);
            }
            if (writes != 0u && block < blocks) {
                data[first_block + block] = pattern_at(next, block);
            }
        }
    }
    if (gl_GlobalInvocationID.x == 0u) {
        tallies[tally].blocks = blocks;
        tallies[tally].operations = 2u * 4u * CHAINS;
    }
}
