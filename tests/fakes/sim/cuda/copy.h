#pragma once

#include "cuda/stream.h"

/* Queues a copy by either method, and lists it in the run's statistics. */
void enqueue_copy(Stream *stream, const Operation *copy);
