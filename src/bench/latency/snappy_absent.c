/* In place of snappy.c, where the build found no libsnappy. */
#include "bench/latency/cpu_probes.h"

bool measure_snappy(Probe *probe) {
    return SKIP(probe, "this build has no libsnappy; install its development package and build again");
}
