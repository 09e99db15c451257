#include "latency/rows.h"

const RowTable persistent_rows = {NULL, 0};
