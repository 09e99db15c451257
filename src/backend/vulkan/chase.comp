#version 450
// Chases pointers through a ring of the pattern, to measure latency.
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"

layout(constant_id = 1) const uint STEPS = 1u;
const uint STRIDE_BLOCKS = 8u; // one cache line

layout(set = 0, binding = 0) coherent volatile readonly buffer Ring { uint ring[]; };
layout(set = 1, binding = 0) restrict buffer Results { ShaderResult results[]; };

// Each address depends on the load before it, and every load is checked. Dispatches start at different places.
void main() {
    const uint mask = (bytes / BLOCK_BYTES - 1u) & ~(STRIDE_BLOCKS - 1u);
    uint block = destination_block * STEPS * STRIDE_BLOCKS & mask;
    uint bad_words = 0u;
    uint first_bad_negated = 0u;
    for (uint step = 0u; step < STEPS; step++) {
        const uint difference = ring[4u * (source_block + block)] ^ pattern_block(block).x;
        bad_words += min(difference, 1u);
        first_bad_negated = max(first_bad_negated, difference != 0u ? ~block : 0u);
        block = (block + STRIDE_BLOCKS + difference) & mask;
    }
    results[destination_block] = ShaderResult(bad_words, first_bad_negated, 4u * STEPS, 0u, uvec4(0));
}
