#version 450
// Sums doubles. It stands alone because a device without them refuses any shader that has one.
#extension GL_GOOGLE_include_directive : require
#include "sum.glsl"

uvec2 add(uvec2 a, uvec2 b) {
    return unpackDouble2x32(packDouble2x32(a) + packDouble2x32(b));
}

uvec2 add_share() {
    double total = 0;
    FOR_EACH_OWN_BLOCK(block) {
        const uvec4 two = load(block);
        total += packDouble2x32(two.xy) + packDouble2x32(two.zw);
    }
    return unpackDouble2x32(total);
}
