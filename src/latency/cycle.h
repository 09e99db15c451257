/* The core's own clock, which no timer counts. */
#ifndef BUSMETER_LATENCY_CYCLE_H
#define BUSMETER_LATENCY_CYCLE_H

/* The calling core's present cycle time. Takes about 1 ms. */
double cycle_ns(void);

#endif
