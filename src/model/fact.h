/* A value that a machine may or may not tell. A zeroed fact is unread, and its value is 0 unless it is known.
 */
#pragma once

#include "util/util.h"

typedef enum {
    FACT_UNREAD,      /* nobody asked; JSON leaves the key out */
    FACT_UNSUPPORTED, /* the device or driver would not say; JSON has null */
    FACT_KNOWN
} FactState;

typedef struct {
    FactState state;
    bool value;
} FlagFact;

typedef struct {
    FactState state;
    uint64_t value;
} CountFact;

typedef struct {
    FactState state;
    double value;
    bool implausible; /* so far out of range that the sensor must be broken */
} RealFact;

#define IS_KNOWN(fact) ((fact).state == FACT_KNOWN)

/* These give an unsupported fact unless `known`. */
static inline FlagFact flag_fact(bool known, bool value) {
    return (FlagFact){known ? FACT_KNOWN : FACT_UNSUPPORTED, known && value};
}

/* Drivers give all ones for a count that they do not have, and JSON cannot hold that. */
static inline CountFact count_fact(bool known, uint64_t value) {
    return known && value <= INT64_MAX ? (CountFact){FACT_KNOWN, value} : (CountFact){FACT_UNSUPPORTED, 0};
}

/* For a number from a driver: unsupported if it is NAN, negative, or all ones in 32 or 64 bits. */
static inline CountFact count_of_reading(double value) {
    const bool known = value >= 0 && value < (double)INT64_MAX && value != UINT32_MAX;
    return count_fact(known, known ? (uint64_t)value : 0);
}

static inline RealFact real_fact(bool known, double value) {
    return (RealFact){known ? FACT_KNOWN : FACT_UNSUPPORTED, known ? value : 0, false};
}
