#include "bench/latency/thread_pair.h"

uint64_t duet_ask(Duet *duet) {
    const uint64_t turn = duet->asked.count + 1;
    baton_pass(&duet->asked, turn);
    return turn;
}

void duet_await(Duet *duet) {
    crew_await(&duet->crew, &duet->answered, duet->asked.count);
}

static void play(Crew *crew, void *context, uint32_t member) {
    Duet *const duet = context;
    if (member != FOLLOWER) {
        duet->lead(duet);
        return;
    }
    for (uint64_t turn = 1; crew_await(crew, &duet->asked, turn); turn++) {
        duet->follow(duet, turn);
        baton_pass(&duet->answered, turn);
    }
}

bool duet_run(const WorkerContext *worker, Duet *duet, Error *error) {
    if (worker->host->topology.shape.cores < 2) {
        return FAIL(error, CAUSE_UNSUPPORTED, "it needs two cores, and this process may use one");
    }
    duet->crew = (Crew){.topology = &worker->host->topology, .size = 2, .cores = {0, FOLLOWER}};
    return crew_run(&duet->crew, play, duet, error);
}
