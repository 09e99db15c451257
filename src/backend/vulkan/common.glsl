// Shared by the shaders. The pattern is that of ../pattern.h, and ShaderArguments is mirrored in record.c.
const uint PATTERN_STEP = 0x9E3779B1u;
const uint PATTERN_SHIFT = 15u;
const uint BLOCK_BYTES = 16u;

layout(local_size_x_id = 0) in;

layout(push_constant) uniform ShaderArguments {
    uint source_block;
    uint destination_block; // for a check or a chase, which result
    uint bytes;
    uint counter; // the pattern's, at the first byte
    uint flip;
};

struct ShaderResult {
    uint bad_words;
    uint first_bad_negated;
    uint checked_bytes;
    uint unused;
    uvec4 head;
};

uint thread_count() {
    return gl_NumWorkGroups.x * gl_WorkGroupSize.x;
}

uvec4 pattern_block(uint block) {
    const uvec4 counters = counter + (4u * block + uvec4(0, 1, 2, 3)) * PATTERN_STEP;
    return counters ^ (counters >> PATTERN_SHIFT);
}

// Whether this thread handles a last block that the range only partly covers.
bool owns_tail() {
    return gl_GlobalInvocationID.x == 0u && bytes % BLOCK_BYTES != 0u;
}

// The bits of that block that are within the range.
uvec4 tail_mask() {
    const uvec4 covered = uvec4(clamp(int(bytes % BLOCK_BYTES) - ivec4(0, 4, 8, 12), 0, 4));
    return ((uvec4(1) << 4u * covered) << 4u * covered) - 1u;
}
