/* Two threads pinned to cores 0 and 1. The caller leads, and gives the follower one turn at a time. */
#pragma once

#include "bench/latency/pinned_threads.h"

#define FOLLOWER 1

typedef struct ThreadPair ThreadPair;
struct ThreadPair {
    void (*lead)(ThreadPair *pair);
    void (*follow)(ThreadPair *pair, uint64_t turn); /* between turns the follower spins */
    void *context;
    PinnedThreads threads;
    SpinCounter started, finished;
};

/* Fails as pinned_threads_run does, or if there is no second core. */
bool thread_pair_run(const Topology *topology, ThreadPair *pair, Error *error);

/* For the leader: starts the follower's next turn, and returns its number, from 1. */
uint64_t thread_pair_start_turn(ThreadPair *pair);
/* Waits for that turn to end. After a time-out all later waits end at once, and thread_pair_run fails. */
void thread_pair_finish_turn(ThreadPair *pair);
