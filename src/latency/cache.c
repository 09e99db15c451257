#include "latency/rows.h"

const RowTable cache_rows = {NULL, 0};
