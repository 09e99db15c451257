#include "bench/latency/thread_pair.h"

uint64_t thread_pair_start_turn(ThreadPair *pair) {
    const uint64_t turn = pair->started.count + 1;
    spin_counter_set(&pair->started, turn);
    return turn;
}

void thread_pair_finish_turn(ThreadPair *pair) {
    pinned_threads_wait(&pair->threads, &pair->finished, pair->started.count);
}

static void run_thread(PinnedThreads *threads, void *context, uint32_t thread) {
    ThreadPair *const pair = context;
    if (thread != FOLLOWER) {
        pair->lead(pair);
        return;
    }
    for (uint64_t turn = 1; pinned_threads_wait(threads, &pair->started, turn); turn++) {
        pair->follow(pair, turn);
        spin_counter_set(&pair->finished, turn);
    }
}

bool thread_pair_run(const Topology *topology, ThreadPair *pair, Error *error) {
    pair->threads = (PinnedThreads){.topology = topology, .count = 2, .cores = {0, FOLLOWER}};
    return require_two_cores(topology, error) && pinned_threads_run(&pair->threads, run_thread, pair, error);
}
