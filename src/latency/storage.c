#include "latency/rows.h"

const RowTable storage_rows = {NULL, 0};
