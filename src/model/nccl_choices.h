/* The routes that NCCL may choose, and the settings, that cost bandwidth. */
#pragma once

#include "model/finding_kinds.h"

typedef enum {
    NCCL_NO_P2P,
    NCCL_SHARED_MEMORY,
    NCCL_NO_NVLS,
    NCCL_NO_RDMA,
    NCCL_SOCKETS,
    NCCL_NO_GPUDIRECT,
    NCCL_CHOICE_COUNT
} NcclChoice;

extern const char *const nccl_choice_names[NCCL_CHOICE_COUNT];
/* Each is a sentence without its full stop. */
extern const char *const nccl_choice_texts[NCCL_CHOICE_COUNT];

static inline FindingCode nccl_choice_finding(NcclChoice choice) {
    return choice == NCCL_SOCKETS ? FINDING_NCCL_SOCKETS : FINDING_NCCL_PATH;
}

/* The words by which NCCL's log shows each choice. A route over an RDMA NIC lacks GPUDirect unless more
 * follows the NIC's number. */
#define NCCL_LOG_WORDS(X)                                                                                    \
    X("P2P is disabled between", NCCL_NO_P2P)                                                                \
    X("via SHM", NCCL_SHARED_MEMORY)                                                                         \
    X("via direct shared memory", NCCL_SHARED_MEMORY)                                                        \
    X("NVLS multicast support is not available", NCCL_NO_NVLS)                                               \
    X(" 0 nvls channels", NCCL_NO_NVLS)                                                                      \
    X("NET/IB : No device found", NCCL_NO_RDMA)                                                              \
    X("via NET/Socket", NCCL_SOCKETS)
/* A plugin adds to the name, as in "IBext_v8/0". */
#define NCCL_RDMA_ROUTE "via NET/IB"

/* The choices that one line of the log shows, a bit each. */
uint32_t nccl_choices_in(const char *line);

/* The name, after "NCCL_", of the `index`-th setting that can cost bandwidth; NULL after the last. */
const char *nccl_setting_name(size_t index);
bool nccl_setting_costs(const char *name, const char *value);
