/* What a rank of a collective is asked, and what it answers. Each rank is a worker with one GPU. The ranks
 * may be on many hosts, so cluster/ runs them, and this benchmark plans no jobs. */
#pragma once

#include "bench/collective/operation.h"
#include "bench/common/benchmark.h"
#include "model/nccl_choices.h"

/* More than any step takes. */
#define RANK_SAMPLES_MAX 64

typedef enum {
    RANK_PREPARE, /* loads NCCL, and leaves any earlier group; rank 0 makes the id of the next */
    RANK_CONNECT,
    RANK_MEASURE,
    RANK_ACTION_COUNT
} RankAction;

typedef struct {
    RankAction action;
    uint32_t rank, ranks;
    double allowed_seconds; /* without progress */
    const char *library;    /* to prepare; each task fills in its own */

    /* To connect. */
    const char *id; /* in hexadecimal */
    uint64_t buffer_bytes;
    bool prefers_ring;

    /* To measure. */
    CollectiveOperation operation;
    uint32_t warm_ups, samples;
    uint32_t repeats; /* in a sample */
    uint32_t seed;
} RankStep;

typedef struct {
    /* From preparing. */
    uint32_t version;
    const char *library, *id;
    uint64_t free_bytes;
    bool is_log_unread;

    /* From measuring. */
    double *seconds; /* of one operation, in each sample */
    size_t sample_count;
    bool verified;
    uint64_t wrong, first_wrong; /* elements, and the offset of the first in bytes */
    uint32_t choices;            /* NcclChoice bits */
    const char **settings;
    size_t setting_count;

    /* A rank that fails says so here and stays, since its leaving would make its peers fail too. */
    Cause cause;
    const char *reason;
    bool lacks_nccl;
    bool may_be_bystander; /* a peer or the network can cause such an error */

    /* Its task fills these in for a rank that has not answered. */
    bool is_unfinished, is_suspended, is_waiting;
    uint64_t progress; /* the steps that it has begun */
} RankReply;

extern const FieldTable rank_step_fields, rank_reply_fields;
extern const Benchmark collective_benchmark;

/* The operations that get buffers of their own, so that each is verified. */
uint32_t rank_slots(uint64_t buffer_bytes, uint64_t bytes, uint32_t repeats);
