#include "latency/chains.h"

#if defined(__x86_64__)
#define INTEGER_ADD "add %[operand], %[value]"
#elif defined(__aarch64__)
#define INTEGER_ADD "add %[value], %[value], %[operand]"
#else
#error "the latency probes are written for x86-64 and aarch64"
#endif

#define LAP(instruction) ".rept %c[steps]\n" instruction "\n.endr"

uint64_t chain_integer_add(uint64_t laps) {
    static const volatile uint64_t one = 1; /* from memory: some cores add constants while renaming */
    const uint64_t operand = one;
    uint64_t value = 0;
    for (uint64_t lap = 0; lap < laps; lap++) {
        __asm__ volatile(LAP(INTEGER_ADD)
                         : [value] "+&r"(value)
                         : [operand] "r"(operand), [steps] "i"(CHAIN_LAP_STEPS));
    }
    return value;
}
