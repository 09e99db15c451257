#ifndef BUSMETER_SIM_CUDA_DATA_H
#define BUSMETER_SIM_CUDA_DATA_H

#include "cuda/operation.h"

/* Does to memory what a finished operation does, with the damage that faults have marked it for. */
void move_data(const Operation *operation);

#endif
