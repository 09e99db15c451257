#include "bench/transfer/balance.h"

/* 1024 suits Gen5 x16, and the others the generations around it. Zero is the full grid. */
static const uint32_t writer_threads[] = {0, 2048, 1024, 512};
/* A read waits for a round trip and a write does not. */
#define READERS_PER_WRITER 10

static bool runs_both_ways(const Transfer *transfers, uint32_t count) {
    bool reads = false;
    bool writes = false;
    for (uint32_t i = 0; i < count; i++) {
        reads = reads || region_is_on_host(transfers[i].source);
        writes = writes || region_is_on_host(transfers[i].destination);
    }
    return count > 1 && transfers[0].method == METHOD_KERNEL && reads && writes;
}

bool balance_apply(const Balance *balance, Transfer *transfers, uint32_t count) {
    if (!runs_both_ways(transfers, count)) {
        return false;
    }
    const bool is_trial = balance->tried < COUNT_OF(writer_threads);
    const uint32_t writers = writer_threads[is_trial ? balance->tried : balance->best];
    for (uint32_t i = 0; i < count; i++) {
        transfers[i].thread_limit =
            writers * (region_is_on_host(transfers[i].source) ? READERS_PER_WRITER : 1);
    }
    return is_trial;
}

void balance_record(Balance *balance, double seconds) {
    if (balance->tried == 0 || seconds < balance->best_seconds) {
        balance->best = balance->tried;
        balance->best_seconds = seconds;
    }
    balance->tried++;
}
