/* nvbandwidth's tests, as each version numbers them. */
#include "compat/nvbandwidth/nvbandwidth.h"

#include <string.h>

#define PULLED true
#define PUSHED false

/* clang-format off */
#define PAIR_CASES(suffix, method)                                                                               \
    {"device_to_device_memcpy_read" suffix, "->", PATTERN_PAIR, INWARD, PULLED, method,                          \
     "The row's GPU pulls from the column's."},                                                                  \
    {"device_to_device_memcpy_write" suffix, "<-", PATTERN_PAIR, OUTWARD, PUSHED, method,                        \
     "The row's GPU pushes to the column's."},                                                                   \
    {"device_to_device_bidirectional_memcpy_read" suffix, "<->", PATTERN_PAIR_DUPLEX, INWARD, PULLED, method,    \
     "Two GPUs pull from each other; each way, then the total."},                                                \
    {"device_to_device_bidirectional_memcpy_write" suffix, "<->", PATTERN_PAIR_DUPLEX, INWARD, PUSHED, method,   \
     "Two GPUs push to each other; each way, then the total."}

/* Before 0.10 the two star reads pull by engine but push by kernel; `read_by` says which. */
#define SIXTEEN_CASES(suffix, method, read_by)                                                                   \
    {"host_to_device_memcpy" suffix, "->", PATTERN_ALONE, INWARD, PUSHED, method, "Host to each GPU in turn."},  \
    {"device_to_host_memcpy" suffix, "<-", PATTERN_ALONE, OUTWARD, PUSHED, method, "Each GPU to the host in turn."},\
    {"host_to_device_bidirectional_memcpy" suffix, "<->", PATTERN_DUPLEX, INWARD, PUSHED, method,                \
     "Host to each GPU while the reverse runs too; one way is shown."},                                          \
    {"device_to_host_bidirectional_memcpy" suffix, "<->", PATTERN_DUPLEX, OUTWARD, PUSHED, method,               \
     "Each GPU to the host while the reverse runs too; one way is shown."},                                      \
    PAIR_CASES(suffix, method),                                                                                  \
    {"all_to_host_memcpy" suffix, "<-", PATTERN_ALL, OUTWARD, PUSHED, method,                                    \
     "Each GPU's share when all copy to the host."},                                                             \
    {"all_to_host_bidirectional_memcpy" suffix, "<->", PATTERN_ALL_DUPLEX, OUTWARD, PUSHED, method,              \
     "Each GPU's rate to the host when all copy both ways."},                                                    \
    {"host_to_all_memcpy" suffix, "->", PATTERN_ALL, INWARD, PUSHED, method,                                     \
     "Each GPU's share when all copy from the host."},                                                           \
    {"host_to_all_bidirectional_memcpy" suffix, "<->", PATTERN_ALL_DUPLEX, INWARD, PUSHED, method,               \
     "Each GPU's rate from the host when all copy both ways."},                                                  \
    {"all_to_one_write" suffix, "<-", PATTERN_STAR, INWARD, PUSHED, method,                                      \
     "The total into each GPU when all its peers push."},                                                        \
    {"all_to_one_read" suffix, "->", PATTERN_STAR, OUTWARD, read_by, method,                                     \
     "The total out of each GPU to all its peers."},                                                             \
    {"one_to_all_write" suffix, "->", PATTERN_STAR, OUTWARD, PUSHED, method,                                     \
     "The total out of each GPU when it pushes to all its peers."},                                              \
    {"one_to_all_read" suffix, "<-", PATTERN_STAR, INWARD, read_by, method,                                      \
     "The total into each GPU from all its peers."}

/* SuperBench adds these to its own build. */
#define BATCH_CASES(suffix, method)                                                                              \
    {"all_to_host_batch_memcpy" suffix, "<-", PATTERN_ALL, OUTWARD, PUSHED, method,                              \
     "All GPUs copy equal sizes to the host at once."},                                                          \
    {"host_to_all_batch_memcpy" suffix, "->", PATTERN_ALL, INWARD, PUSHED, method,                               \
     "All GPUs copy equal sizes from the host at once."}

#define LATENCY_CASES                                                                                            \
    {"host_device_latency_sm", "", PATTERN_HOST_CHASE, INWARD, PULLED, METHOD_KERNEL,                            \
     "Each GPU follows pointers through pinned host memory."},                                                   \
    PAIR_LATENCY_CASE("_sm", METHOD_KERNEL)

#define PAIR_LATENCY_CASE(suffix, method)                                                                        \
    {"device_to_device_latency" suffix, "", PATTERN_PAIR_CHASE, INWARD, PULLED, method,                          \
     "The row's GPU follows pointers through the column's memory."}

#define LOCAL_COPY_CASE(suffix, method)                                                                          \
    {"device_local_copy" suffix, "", PATTERN_LOCAL, INWARD, PUSHED, method,                                      \
     "A copy within each GPU, each byte counted once."}

static const NvCase cases_before_0_10[] = {
    SIXTEEN_CASES("_ce", METHOD_ENGINE, PULLED),
    SIXTEEN_CASES("_sm", METHOD_KERNEL, PUSHED),
    LATENCY_CASES,
    LOCAL_COPY_CASE("", METHOD_ENGINE),
    BATCH_CASES("_ce", METHOD_ENGINE),
    BATCH_CASES("_sm", METHOD_KERNEL),
};

static const NvCase cases_of_0_10[] = {
    SIXTEEN_CASES("_ce", METHOD_ENGINE, PULLED),
    SIXTEEN_CASES("_sm", METHOD_KERNEL, PULLED),
    LATENCY_CASES,
    PAIR_CASES("_tma", METHOD_TMA),
    LOCAL_COPY_CASE("", METHOD_ENGINE),
    LOCAL_COPY_CASE("_sm", METHOD_KERNEL),
    {"device_local_read_sm", "", PATTERN_LOCAL_READ, INWARD, PUSHED, METHOD_KERNEL, "Each GPU only reads its memory."},
    {"device_local_write_sm", "", PATTERN_LOCAL_WRITE, INWARD, PUSHED, METHOD_KERNEL, "Each GPU only writes its memory."},
    PAIR_LATENCY_CASE("_tma", METHOD_TMA),
    LOCAL_COPY_CASE("_tma", METHOD_TMA),
};
/* clang-format on */

NvCases cases_of(NvLayout layout) {
    return layout == LAYOUT_0_10 ? (NvCases){cases_of_0_10, COUNT_OF(cases_of_0_10)}
                                 : (NvCases){cases_before_0_10, COUNT_OF(cases_before_0_10)};
}

const NvCase *case_named(NvLayout layout, const char *name) {
    const NvCases tables[] = {cases_of(layout), cases_of(layout == LAYOUT_0_10 ? LAYOUT_0_8 : LAYOUT_0_10)};
    FOR_EACH(table, tables, COUNT_OF(tables)) {
        FOR_EACH(test, table->items, table->count) {
            if (strcmp(test->name, name) == 0) {
                return test;
            }
        }
    }
    return NULL;
}
