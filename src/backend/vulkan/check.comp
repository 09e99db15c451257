#version 450
// Checks a range against the pattern.
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"

layout(set = 0, binding = 0) restrict readonly buffer Source { uvec4 source[]; };
layout(set = 1, binding = 0) restrict buffer Results { ShaderResult results[]; };

void record(uvec4 difference, uint block) {
    if (difference != uvec4(0)) {
        const uvec4 bad = min(difference, 1u);
        atomicAdd(results[destination_block].bad_words, bad.x + bad.y + bad.z + bad.w);
        atomicMax(results[destination_block].first_bad_negated, ~block);
    }
}

void main() {
    const uint blocks = bytes / BLOCK_BYTES;
    // Two loads in flight a thread, as in the CUDA kernel.
    const uint first = 2u * gl_WorkGroupID.x * gl_WorkGroupSize.x + gl_LocalInvocationID.x;
    for (uint i = first; i < blocks; i += 2u * thread_count()) {
        const uint k = i + gl_WorkGroupSize.x < blocks ? i + gl_WorkGroupSize.x : i;
        const uvec4 found = source[source_block + i];
        const uvec4 next = source[source_block + k];
        const uvec4 difference = found ^ pattern_block(i);
        const uvec4 next_difference = k != i ? next ^ pattern_block(k) : uvec4(0);
        if ((difference | next_difference) != uvec4(0)) {
            record(difference, i);
            record(next_difference, k);
        }
    }
    if (owns_tail()) {
        record((source[source_block + blocks] ^ pattern_block(blocks)) & tail_mask(), blocks);
    }
    if (gl_GlobalInvocationID.x == 0u) {
        results[destination_block].head = source[source_block];
        results[destination_block].checked_bytes = bytes;
    }
}
