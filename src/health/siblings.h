/* Holds a GPU's own figure against the same figure of like GPUs. */
#pragma once

#include "health/check.h"

/* The best rate of the same path among like GPUs with the same limit, or NAN. */
double best_of_siblings(const Report *report, const TransferResult *own);
