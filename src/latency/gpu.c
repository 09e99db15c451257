#include "latency/rows.h"

const RowTable gpu_rows = {NULL, 0};
