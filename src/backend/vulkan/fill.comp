#version 450
// Writes the pattern to a range.
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"

layout(set = 1, binding = 0) restrict buffer Destination { uvec4 destination[]; };

void main() {
    const uint blocks = bytes / BLOCK_BYTES;
    for (uint i = gl_GlobalInvocationID.x; i < blocks; i += thread_count()) {
        destination[destination_block + i] = pattern_block(i) ^ flip;
    }
    if (owns_tail()) {
        const uint last = destination_block + blocks;
        destination[last] = (pattern_block(blocks) ^ flip) & tail_mask() | destination[last] & ~tail_mask();
    }
}
