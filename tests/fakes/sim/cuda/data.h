#pragma once

#include "cuda/operation.h"

/* Does to memory what a finished operation does, with the damage that faults have marked it for. */
void move_data(const Operation *operation);
