// Shared by the sums. Each workgroup adds its share of a range, and writes one part for the host to add.
// SumArguments is mirrored in sum.c.
layout(local_size_x_id = 0) in;

layout(push_constant) uniform SumArguments {
    uint source_block;
    uint words;
    uint first_part;
    uint type; // an Element of model/sum_kinds.h
};

layout(set = 0, binding = 0) restrict readonly buffer Source { uvec4 source[]; };
layout(set = 1, binding = 0) restrict writeonly buffer Parts { uvec2 parts[]; };

// Each shader defines these: the bits of this thread's total, and of the sum of two totals.
uvec2 add_share();
uvec2 add(uvec2 a, uvec2 b);

#define FOR_EACH_OWN_BLOCK(block) \
    for (uint block = gl_GlobalInvocationID.x; 4u * block < words; block += gl_NumWorkGroups.x * gl_WorkGroupSize.x)

// Words past the end of the range read as zero.
uvec4 load(uint block) {
    return mix(uvec4(0), source[source_block + block], lessThan(4u * block + uvec4(0, 1, 2, 3), uvec4(words)));
}

shared uvec2 totals[gl_WorkGroupSize.x];

// The order of the additions is fixed, so that a sum repeats bit for bit.
void main() {
    const uint thread = gl_LocalInvocationID.x;
    totals[thread] = add_share();
    for (uint others = gl_WorkGroupSize.x / 2u; others > 0u; others /= 2u) {
        barrier();
        if (thread < others) {
            totals[thread] = add(totals[thread], totals[thread + others]);
        }
    }
    if (thread == 0u) {
        parts[first_part + gl_WorkGroupID.x] = totals[0];
    }
}
