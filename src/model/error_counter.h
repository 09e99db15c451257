/* A count of errors that is read before a run and after it. */
#pragma once

#include "model/field.h"

typedef struct {
    CountFact total;  /* before the run */
    CountFact gained; /* during it */
} ErrorCounter;

extern const FieldTable error_counter_fields;

#define COUNTER(member)                                                                                      \
    { FIELD(member), .table = &error_counter_fields }

/* Leaves `gained` alone unless both readings are known. A counter that fell was reset, and says nothing. */
void note_gain(CountFact *gained, CountFact before, CountFact now);

static inline void counter_update(ErrorCounter *counter, CountFact now) {
    note_gain(&counter->gained, counter->total, now);
}

/* Known if either part is. */
CountFact count_sum(CountFact a, CountFact b);
