#include "latency/rows.h"

const RowTable memory_rows = {NULL, 0};
