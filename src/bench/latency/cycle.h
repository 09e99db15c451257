/* Measuring the core's cycle time, and the cost of reading the clock. */
#pragma once

/* The calling core's present cycle time. Takes about 1 ms. */
double cycle_ns(void);

/* What one call of os_now adds to a timed span. Takes a few hundred such calls. */
double clock_read_ns(void);
