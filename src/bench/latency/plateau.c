#include "bench/latency/plateau.h"

#include <math.h>

/* The slowest L3s take about half as long as memory. */
#define CACHE_SHARE_OF_MEMORY 0.6
/* On a plateau, latency still rises this much a point, from fewer lower-level hits and more TLB misses. */
#define FLAT_RATIO 1.1

bool plateau_is_below_memory(double ns, double memory_ns) {
    return ns <= CACHE_SHARE_OF_MEMORY * memory_ns;
}

Plateau plateau_find(const double *ns, size_t count, double memory_ns) {
    Plateau best = {false, 0};
    double least_ratio = INFINITY;
    for (size_t i = 1; i < count; i++) {
        const double slower = fmax(ns[i - 1], ns[i]);
        const double ratio = slower / fmin(ns[i - 1], ns[i]);
        if (!plateau_is_below_memory(slower, memory_ns)) {
            continue;
        }
        if (ratio <= FLAT_RATIO) {
            return (Plateau){true, i};
        }
        if (ratio < least_ratio) {
            least_ratio = ratio;
            best = (Plateau){false, i};
        }
    }
    return best;
}
