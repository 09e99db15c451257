#include "latency/rows.h"

const RowTable network_rows = {NULL, 0};
