#include "bench/transfer/balance.h"

/* Zero is the full grid. Beside a reader, 1024 writers suit Gen5 x16, and the others the generations around
 * it. */
static const uint32_t writer_threads[] = {0, 2048, 1024, 512};
/* A read waits for a round trip and a write does not. */
#define READERS_PER_WRITER 10
/* For one kernel that does both. These just fill Gen5 x16, and gain 1 to 6% on the full grid.
 */
static const uint32_t lone_threads[] = {0, 8448};

static bool runs_both_ways(const Transfer *transfers, uint32_t count) {
    bool reads = false;
    bool writes = false;
    for (uint32_t i = 0; i < count; i++) {
        reads = reads || region_is_on_host(transfers[i].source);
        writes = writes || region_is_on_host(transfers[i].destination);
    }
    return transfers[0].device != NO_ORDINAL && transfers[0].method == METHOD_KERNEL && reads && writes;
}

bool balance_apply(const Balance *balance, Transfer *transfers, uint32_t count) {
    if (!runs_both_ways(transfers, count)) {
        return false;
    }
    const bool is_trial = balance->tried < (count > 1 ? COUNT_OF(writer_threads) : COUNT_OF(lone_threads));
    const uint32_t shape = is_trial ? balance->tried : balance->best;
    for (uint32_t i = 0; i < count; i++) {
        const uint32_t per_writer = region_is_on_host(transfers[i].source) ? READERS_PER_WRITER : 1;
        transfers[i].thread_limit = count > 1 ? writer_threads[shape] * per_writer : lone_threads[shape];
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
