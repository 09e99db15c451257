#pragma once

#include "cuda/stream.h"

/* Marks an operation that is starting with the machine's faults that hit it. Returns whether it hangs. */
bool apply_faults(const Stream *stream, Operation *operation);
