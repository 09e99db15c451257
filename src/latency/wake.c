#include "latency/rows.h"

const RowTable wake_rows = {NULL, 0};

bool idle_state_name(uint32_t index, Label *name) {
    (void)index, (void)name;
    return false;
}
