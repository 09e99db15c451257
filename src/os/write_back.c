#include "os/write_back.h"

/* NOLINTBEGIN(bugprone-macro-parentheses): asm takes only a bare string */
#define ON_LINE(name, instructions)                                                                          \
    static void name(const volatile void *line) {                                                            \
        __asm__ volatile(instructions : : "r"(line) : "memory");                                             \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

#if defined(__x86_64__)
#include <cpuid.h>

#define EXTENDED_FEATURES_LEAF 7

/* sfence would order the write-back without waiting for it. */
ON_LINE(persist_by_clwb, "clwb (%0); mfence")
ON_LINE(persist_by_clflushopt, "clflushopt (%0); mfence")
ON_LINE(persist_by_clflush, "clflush (%0); mfence")
ON_LINE(evict_by_clflushopt, "clflushopt (%0)")
ON_LINE(evict_by_clflush, "clflush (%0)")

WriteBack os_write_back(void) {
    unsigned int features = 0;
    unsigned int others[3];
    __get_cpuid_count(EXTENDED_FEATURES_LEAF, 0, &others[0], &features, &others[1], &others[2]);
    if ((features & bit_CLFLUSHOPT) == 0) {
        return (WriteBack){"clflush and mfence", persist_by_clflush, evict_by_clflush};
    }
    return (features & bit_CLWB) != 0
               ? (WriteBack){"clwb and mfence", persist_by_clwb, evict_by_clflushopt}
               : (WriteBack){"clflushopt and mfence", persist_by_clflushopt, evict_by_clflushopt};
}

#elif defined(__aarch64__) && defined(__linux__)
#include <sys/auxv.h>

#ifndef HWCAP_DCPOP
#define HWCAP_DCPOP (1 << 16)
#endif

/* This is dc cvap, spelled so that an Armv8.0 assembler accepts it. */
ON_LINE(persist_by_cvap, "sys #3, c7, c12, #1, %0; dsb sy")
ON_LINE(persist_by_cvac, "dc cvac, %0; dsb sy")
ON_LINE(evict_by_civac, "dc civac, %0")

WriteBack os_write_back(void) {
    return (getauxval(AT_HWCAP) & HWCAP_DCPOP) != 0
               ? (WriteBack){"dc cvap and dsb", persist_by_cvap, evict_by_civac}
               : (WriteBack){"dc cvac and dsb", persist_by_cvac, evict_by_civac};
}

#else

WriteBack os_write_back(void) {
    return (WriteBack){0};
}

#endif
