#version 450
// Sums floats and integers with 32-bit arithmetic, which is all that every device has.
#extension GL_GOOGLE_include_directive : require
#include "sum.glsl"

const uint ELEMENT_F32 = 0u;
const uint ELEMENT_I32 = 2u;

uvec2 add_whole(uvec2 a, uvec2 b) {
    uint carry;
    const uint low = uaddCarry(a.x, b.x, carry);
    return uvec2(low, a.y + b.y + carry);
}

uvec2 add(uvec2 a, uvec2 b) {
    return type == ELEMENT_F32 ? uvec2(floatBitsToUint(uintBitsToFloat(a.x) + uintBitsToFloat(b.x)), 0u)
                               : add_whole(a, b);
}

// Kahan's summation keeps the error from growing with the length.
uvec2 add_floats() {
    precise vec4 total = vec4(0);
    precise vec4 lost = vec4(0);
    FOR_EACH_OWN_BLOCK(block) {
        precise const vec4 term = uintBitsToFloat(load(block)) - lost;
        precise const vec4 next = total + term;
        lost = (next - total) - term;
        total = next;
    }
    return uvec2(floatBitsToUint((total.x + total.y) + (total.z + total.w)), 0u);
}

uvec2 widen(uint word) {
    return uvec2(word, uint(int(word) >> 31));
}

uvec2 add_integers() {
    uvec2 total = uvec2(0);
    FOR_EACH_OWN_BLOCK(block) {
        const uvec4 four = load(block);
        const uvec2 first = type == ELEMENT_I32 ? add_whole(widen(four.x), widen(four.y)) : four.xy;
        const uvec2 second = type == ELEMENT_I32 ? add_whole(widen(four.z), widen(four.w)) : four.zw;
        total = add_whole(total, add_whole(first, second));
    }
    return total;
}

uvec2 add_share() {
    return type == ELEMENT_F32 ? add_floats() : add_integers();
}
