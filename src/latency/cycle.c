#include "latency/cycle.h"

#include "latency/chains.h"
#include "os/system.h"

#include <math.h>

/* About 0.1 ms: long against a reading of the clock, and short enough to fall between interrupts. */
#define BATCH_LAPS 5000
#define BATCHES 10

double cycle_ns(void) {
    double fastest = INFINITY; /* a disturbance only adds time */
    for (uint32_t batch = 0; batch < BATCHES; batch++) {
        const double start = os_now();
        chain_integer_add(BATCH_LAPS);
        fastest = fmin(fastest, os_now() - start);
    }
    return fastest * 1e9 / (BATCH_LAPS * CHAIN_LAP_STEPS);
}
