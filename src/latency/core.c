#include "latency/rows.h"

const RowTable core_rows = {NULL, 0};
