#include "bench/latency/cycle.h"

#include "bench/latency/chains.h"
#include "os/system.h"

#include <math.h>

/* About 0.1 ms: long against a tick of the clock, and short enough to fall between interrupts. */
#define BATCH_LAPS 5000
#define BATCH_READS 32
/* The fastest batch is used, since a disturbance only adds time. */
#define BATCHES 10

double cycle_ns(void) {
    double fastest = INFINITY;
    for (uint32_t batch = 0; batch < BATCHES; batch++) {
        const double start = os_now();
        chain_integer_add(BATCH_LAPS);
        fastest = fmin(fastest, os_now() - start);
    }
    return (fastest * GIGA - clock_read_ns()) / (BATCH_LAPS * CHAIN_LAP_STEPS);
}

double clock_read_ns(void) {
    double fastest = INFINITY;
    for (uint32_t batch = 0; batch < BATCHES; batch++) {
        const double start = os_now();
        for (uint32_t read = 1; read < BATCH_READS; read++) {
            os_now();
        }
        fastest = fmin(fastest, os_now() - start);
    }
    return fastest * GIGA / BATCH_READS;
}
