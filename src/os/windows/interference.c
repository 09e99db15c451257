#include "os/interference.h"

/* Windows shows no steal time, and does not tell involuntary switches from others. */
Interference os_interference(int32_t cpu) {
    (void)cpu;
    return (Interference){0};
}
