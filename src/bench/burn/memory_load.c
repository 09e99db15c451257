#include "bench/burn/memory_load.h"

#include <math.h>

/* The rest is for the driver, which needs memory to give peers access. */
#define BURN_SHARE 0.97
/* A part takes milliseconds: long enough to hide its launch, and short enough to size a batch by. */
#define PARTS_WANTED 16
#define LEAST_LARGEST_BYTES (256 * MIB)
#define MOST_LARGEST_BYTES (4 * GIB)
#define SMALLEST_BYTES (8 * MIB)
/* Enough that arithmetic alone sets a pass's time, on a part that is small enough to be over soon. */
#define TRIAL_ROUNDS 1024
#define TRIAL_BYTES (64 * MIB)

/* Arithmetic, as a multiple of what takes as long as the memory's traffic. On Hopper, a seventh is enough to
 * hold the power limit, and more only lowers the clock and so the traffic. A desktop card's limit is set for
 * its cores. */
#define FULL_LOAD_ARITHMETIC 0.15
#define DESKTOP_ARITHMETIC 0.5
#define PURE_ARITHMETIC 4

static double arithmetic_share(const MemoryLoad *load, BurnPhase phase) {
    return phase == PHASE_ARITHMETIC ? PURE_ARITHMETIC
           : load->is_desktop        ? DESKTOP_ARITHMETIC
                                     : FULL_LOAD_ARITHMETIC;
}

/* Every pattern is followed by its complement. Moving inversions use words that are all alike, first up and
 * then down, with a bit that walks; they draw less power, so they have a phase of their own. */
static void begin_sweep(MemoryLoad *load, BurnPhase phase) {
    const uint32_t turn = ++load->sweeps / 2;
    load->expected = load->next;
    load->done = 0;
    if (load->sweeps % 2 == 1) {
        load->next.flip = ~load->next.flip;
    } else if (phase == PHASE_INVERSIONS) {
        static const uint32_t others[] = {0, 0x55555555, 0x33333333};
        load->next = (MemoryPattern){.flip = turn % 35 < 32 ? BIT(turn % 35) : others[turn % 35 - 32]};
    } else {
        load->next = (MemoryPattern){pattern_mix(turn * PATTERN_LAP), UINT32_MAX, 0};
    }
    /* Turning round would find the last part in the cache, which only the inversions put up with. */
    load->backwards = load->expected.mask == 0 && load->sweeps % 2 == 0;
}

bool memory_load_begin(Driver *driver, MemoryLoad *load, BurnPhase phase, double seconds, Error *error) {
    MemoryPass passes[PASS_MAX];
    load->phase = phase;
    load->batch_rounds = (uint32_t)ceil(load->rounds * arithmetic_share(load, phase));
    load->batches++;
    double left = seconds * load->byte_rates[phase];
    for (load->count = 0; load->count < PASS_MAX && left > 0; load->count++) {
        if (load->done == load->memory.part_count) {
            begin_sweep(load, phase);
        }
        const uint32_t index = load->backwards ? load->memory.part_count - 1 - load->done : load->done;
        const MemoryPart *const part = load->parts[load->count] = &load->memory.parts[index];
        MemoryPass *const pass = &passes[load->count];
        *pass = pass_over(part, &load->expected, &load->next);
        pass->arguments.backwards = load->backwards;
        pass->arguments.rounds = load->batch_rounds;
        pass->arguments.seed = load->batches * PATTERN_LAP;
        load->done++;
        left -= (double)part->bytes;
    }
    load->batch_seconds = seconds - left / load->byte_rates[phase];
    return driver->backend->begin_passes(driver, load->device, passes, load->count, true, error);
}

bool memory_load_end(Driver *driver, MemoryLoad *load, uint64_t link_bytes, BurnOutcome *outcome,
                     Error *error) {
    PassResults results;
    const uint32_t count = load->count;
    load->count = 0;
    if (!driver->backend->end_passes(driver, load->device, count, &results, error)) {
        return false;
    }
    double bytes = 0;
    double seconds = 0;
    for (uint32_t i = 0; i < count; i++) {
        if (!faults_add(&outcome->faults, load->parts[i], &results.found.tallies[i], error)) {
            return false;
        }
        outcome->miscalculations += results.found.tallies[i].miscalculations;
        bytes += (double)load->parts[i]->bytes;
        seconds += results.seconds[i];
    }
    if (results.found.answers[0] == 0) {
        return FAIL(error, CAUSE_CORRUPT, "the arithmetic gave no answer");
    }
    outcome->phase = load->phase;
    outcome->bytes = load->memory.bytes;
    if (seconds > 0) {
        const double threads = bytes / (PATTERN_BLOCK_BYTES * PASS_LOADS);
        load->byte_rates[load->phase] = bytes / seconds;
        outcome->rate = (2 * bytes + (double)link_bytes) / seconds / GIGA;
        outcome->teraflops =
            threads * load->batch_rounds * results.found.tallies[0].operations / seconds / 1e12;
    }
    return true;
}

static bool run_batch(Driver *driver, const MemoryLoad *load, const MemoryPass *passes, uint32_t count,
                      PassResults *results, Error *error) {
    return driver->backend->begin_passes(driver, load->device, passes, count, true, error) &&
           driver->backend->end_passes(driver, load->device, count, results, error);
}

/* The best of three, in bytes a second, for a pass that leaves the pattern as it was. */
static bool try_pass(Driver *driver, const MemoryLoad *load, MemoryPart part, uint32_t rounds,
                     BurnOutcome *outcome, double *rate, Error *error) {
    MemoryPass passes[3];
    FOR_EACH(pass, passes, COUNT_OF(passes)) {
        *pass = pass_over(&part, &load->next, &load->next);
        pass->arguments.rounds = rounds;
    }
    PassResults results;
    bool ok = run_batch(driver, load, passes, COUNT_OF(passes), &results, error);
    for (size_t i = 0; ok && i < COUNT_OF(passes); i++) {
        ok = faults_add(&outcome->faults, &part, &results.found.tallies[i], error);
        outcome->miscalculations += results.found.tallies[i].miscalculations;
        *rate = results.seconds[i] > 0 ? fmax(*rate, (double)part.bytes / results.seconds[i]) : *rate;
    }
    return ok && (*rate > 0 || FAIL(error, CAUSE_UNSUPPORTED, "the GPU's clock did not run"));
}

static bool calibrate(Driver *driver, MemoryLoad *load, BurnOutcome *outcome, Error *error) {
    MemoryPart small = load->memory.parts[0];
    small.bytes = MIN(small.bytes, TRIAL_BYTES);
    double plain = 0;
    double calculating = 0;
    if (!try_pass(driver, load, load->memory.parts[0], 0, outcome, &plain, error) ||
        !try_pass(driver, load, small, TRIAL_ROUNDS, outcome, &calculating, error)) {
        return false;
    }
    load->rounds = (uint32_t)CLAMP(round(TRIAL_ROUNDS * calculating / plain), 1, TRIAL_ROUNDS);
    for (BurnPhase phase = 0; phase < PHASE_COUNT; phase++) {
        load->byte_rates[phase] = plain / fmax(arithmetic_share(load, phase), 1);
    }
    return true;
}

bool memory_load_start(const WorkerContext *worker, const BurnTarget *target, MemoryLoad *load,
                       BurnOutcome *outcome, Error *error) {
    Driver *const driver = worker->driver;
    ClaimedMemory *const memory = &load->memory;
    load->device = target->ordinal;
    load->is_desktop = target->is_desktop;
    if (!driver->backend->free_bytes(driver, load->device, &memory->free_bytes, error)) {
        return false;
    }
    const MemoryClaim most = {
        .share = BURN_SHARE,
        .largest = CLAMP(memory->free_bytes / PARTS_WANTED, LEAST_LARGEST_BYTES, MOST_LARGEST_BYTES),
        .smallest = SMALLEST_BYTES,
        .seconds = target->claim_seconds};
    if (!memory_claim(worker, load->device, claim_within(driver, most, target->is_shared, target->is_hosts),
                      memory, error)) {
        return false;
    }
    load->next = (MemoryPattern){.mask = UINT32_MAX};
    load->done = memory->part_count;
    MemoryPass passes[PASS_MAX];
    for (uint32_t i = 0; i < memory->part_count; i++) {
        passes[i] = pass_over(&memory->parts[i], NULL, &load->next);
    }
    PassResults results;
    return run_batch(driver, load, passes, memory->part_count, &results, error) &&
           calibrate(driver, load, outcome, error);
}
