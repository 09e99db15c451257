/* The ranks of this task: a worker for each of its GPUs. No call but the last waits for longer than it says.
 */
#pragma once

#include "cluster/packet.h"
#include "runner/worker_pool.h"

typedef struct {
    WorkerPool *pool;
    const TaskOffer *offer;
    const char *library;

    /* Of the step under way. */
    bool is_running;
    RankStep step;
    size_t count;
    Ordinal gpus[DEVICE_MAX];
    WorkerHandle *workers[DEVICE_MAX];
    bool is_asked[DEVICE_MAX], is_done[DEVICE_MAX];
    RankReply *replies;
    uint64_t progress;
    double progressed; /* when that last grew */
    double cause_due;
} LocalRanks;

/* How long to wait for the cause of an error that a peer can bring about. A rank that dies drops NCCL's
 * connections at once, but is seen to be dead only when its driver has cleaned up. */
double seconds_for_cause(const RankStep *step);

/* `run` is a packet of that kind, with at least one GPU. */
void local_ranks_begin(LocalRanks *local, const Packet *run);
/* Waits up to `seconds`. True once all have answered, one has failed, or none has made progress in time. */
bool local_ranks_poll(LocalRanks *local, double seconds);
/* Ends the step, and gives a `reply` packet with the state of each rank. The workers stay as they are, since
 * their leaving would make ranks elsewhere fail before those have been looked at. */
Packet local_ranks_finish(LocalRanks *local);
/* Ends the workers. Those that still listen get `seconds` to abort their kernels. */
void local_ranks_release(LocalRanks *local, double seconds);
