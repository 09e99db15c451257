/* A rank's state in its worker, between steps. */
#pragma once

#include "backend/cuda/cuda.h"
#include "backend/cuda/nccl.h"
#include "bench/collective/rank.h"

typedef struct {
    Nccl nccl;
    ncclComm_t handle; /* NULL until it has connected */
    Buffer *input, *output;
    CUfunction kernel;
    bool has_set_ring; /* NCCL_ALGO is busmeter's, and not the user's */
} Communicator;

/* measure.c */
bool rank_measure(const WorkerContext *worker, const Communicator *communicator, const RankStep *step,
                  RankReply *reply, Error *error);
