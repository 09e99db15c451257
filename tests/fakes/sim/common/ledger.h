/* Named counters in a file that every process of a run maps, so that they outlive a killed worker. */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

typedef _Atomic uint64_t Counter;

/* The counter with this formatted name. A new one is zero. */
Counter *ledger(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Real time on a clock that all processes share and that the virtual clock leaves alone. */
uint64_t real_nanoseconds(void);
