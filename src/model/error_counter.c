#include "model/error_counter.h"

#define RECORD ErrorCounter
FIELD_TABLE(error_counter_fields, "error_counter",
    {FIELD(total)},
    {FIELD(gained)});

void note_gain(CountFact *gained, CountFact before, CountFact now) {
    if (IS_KNOWN(before) && IS_KNOWN(now) && now.value >= before.value) {
        *gained = count_fact(true, now.value - before.value);
    }
}

CountFact count_sum(CountFact a, CountFact b) {
    return count_fact(IS_KNOWN(a) || IS_KNOWN(b), a.value + b.value);
}
