/* What follows from a CUDA device's attributes. */
#pragma once

#include "model/device.h"

/* The compute capability from which a GPU has a tensor memory accelerator. */
#define TMA_FIRST_MAJOR 9

/* An attribute by its name in the report, or 0. */
int64_t cuda_attribute(const Device *device, const char *name);

/* Whether its compute mode lets nobody use it. */
bool cuda_is_prohibited(const Device *device);

/* No attribute gives this; it is a fact about each architecture. */
int64_t cuda_cores_per_multiprocessor(const Device *device);
