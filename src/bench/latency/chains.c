#include "bench/latency/chains.h"

#include <float.h>

/* The FMA chain depends on a factor, since some cores forward the addend sooner. A branch tests a register,
 * so that no load delays it, and is aligned to avoid Intel's jump erratum. */
#if defined(__x86_64__)
#define FP_REGISTER "x"
#define INTEGER_ADD "add %[operand], %[value]"
#define FP_ADD "addsd %[operand], %[value]"
#define FP_MULTIPLY "mulsd %[operand], %[value]"
#define FP_FMA "vfmadd213sd %[operand], %[operand], %[value]"
#define BRANCH ".p2align 4\n shr $1, %[word]\n jnc 1f\n inc %[count]\n nop\n .p2align 4\n1:"
#elif defined(__aarch64__)
#define FP_REGISTER "w"
#define INTEGER_ADD "add %[value], %[value], %[operand]"
#define FP_ADD "fadd %d[value], %d[value], %d[operand]"
#define FP_MULTIPLY "fmul %d[value], %d[value], %d[operand]"
#define FP_FMA "fmadd %d[value], %d[value], %d[operand], %d[operand]"
#define BRANCH "ror %[word], %[word], #1\n tbz %[word], #63, 1f\n add %[count], %[count], #1\n nop\n1:"
#else
#error "the latency probes are written for x86-64 and aarch64"
#endif

#define REPEAT(instructions) ".rept %c[steps]\n" instructions "\n.endr"

#define RUN_CHAIN(instruction, register_kind, start, by, laps)                                               \
    for (uint64_t lap = 0; lap < (laps); lap++) {                                                            \
        __asm__ volatile(REPEAT(instruction)                                                                 \
                         : [value] "+&" register_kind(start)                                                 \
                         : [operand] register_kind(by), [steps] "i"(CHAIN_LAP_STEPS));                       \
    }

uint64_t chain_integer_add(uint64_t laps) {
    static const volatile uint64_t one = 1; /* from memory: some cores add constants while renaming */
    const uint64_t operand = one;
    uint64_t value = 0;
    RUN_CHAIN(INTEGER_ADD, "r", value, operand, laps)
    return value;
}

uint64_t chain_fp_add(uint64_t laps) {
    double value = 0;
    RUN_CHAIN(FP_ADD, FP_REGISTER, value, 1.0, laps)
    return (uint64_t)value;
}

/* Each product rounds to the next double up. */
uint64_t chain_fp_multiply(uint64_t laps) {
    double value = 1;
    RUN_CHAIN(FP_MULTIPLY, FP_REGISTER, value, 1 + DBL_EPSILON, laps)
    return (uint64_t)((value - 1) / DBL_EPSILON);
}

uint64_t chain_fp_fma(uint64_t laps) {
    double value = 0;
    RUN_CHAIN(FP_FMA, FP_REGISTER, value, 1.0, laps)
    return (uint64_t)value;
}

bool chain_has_fma(void) {
#if defined(__x86_64__)
    return __builtin_cpu_supports("fma");
#else
    return true;
#endif
}

/* Unrolled over a whole word: the end of an inner loop would be mispredicted too. */
uint64_t chain_branches(const uint64_t *words, size_t count) {
    uint64_t not_taken = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t word = words[i];
        __asm__ volatile(REPEAT(BRANCH)
                         : [word] "+r"(word), [count] "+r"(not_taken)
                         : [steps] "i"(64)
                         : "cc");
    }
    return not_taken;
}
