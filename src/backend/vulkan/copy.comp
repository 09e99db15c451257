#version 450
// Copies a range.
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"

layout(set = 0, binding = 0) restrict readonly buffer Source { uvec4 source[]; };
layout(set = 1, binding = 0) restrict buffer Destination { uvec4 destination[]; };

void main() {
    const uint blocks = bytes / BLOCK_BYTES;
    for (uint i = gl_GlobalInvocationID.x; i < blocks; i += thread_count()) {
        destination[destination_block + i] = source[source_block + i];
    }
    if (owns_tail()) {
        const uint last = destination_block + blocks;
        destination[last] = source[source_block + blocks] & tail_mask() | destination[last] & ~tail_mask();
    }
}
