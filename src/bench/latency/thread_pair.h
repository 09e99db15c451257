/* A crew of two, on cores 0 and 1: the caller leads, and asks the follower for one turn at a time. */
#pragma once

#include "bench/common/worker_context.h"
#include "bench/latency/pinned_threads.h"

#define FOLLOWER 1

typedef struct Duet Duet;
struct Duet {
    void (*lead)(Duet *duet);
    void (*follow)(Duet *duet, uint64_t turn); /* between turns the follower spins */
    void *context;
    Crew crew;
    Baton asked, answered;
};

/* Fails as crew_run does, or for want of a second core. */
bool duet_run(const WorkerContext *worker, Duet *duet, Error *error);

/* For the leader. Returns the number of the turn that it starts, from 1. */
uint64_t duet_ask(Duet *duet);
/* If the follower takes too long, this and all later waits end at once, and duet_run fails. */
void duet_await(Duet *duet);
