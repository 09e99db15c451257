/* A GPU's "bad_cells". */
#pragma once

#include "cuda/operation.h"

/* Call after any write: a stuck bit falls back, and an aliased page takes its twin's contents. Returns
 * whether the write met a bad cell. */
bool apply_bad_cells(const Place *written, uint64_t bytes);

/* How many times as long the operation takes, for slow cells and for a GPU that has faded. */
double slowdown_of(const Operation *operation);
