/* What busmeter-mpi needs of the network's rows. */
#pragma once

#include "bench/latency/rows.h"

#define LARGE_MESSAGE_BYTES 4096

extern const Row *const fabric_row;
