/* What busmeter-mpi needs of the network's rows. */
#ifndef BUSMETER_LATENCY_NETWORK_H
#define BUSMETER_LATENCY_NETWORK_H

#include "latency/rows.h"

#define LARGE_MESSAGE_BYTES 4096

extern const Row *const fabric_row;

#endif
