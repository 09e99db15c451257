/* Writing and checking the pattern in GPU memory without kernels: by copies through a host buffer. */
#pragma once

#include "backend/backend.h"

/* `staging` is the caller's to keep and release; it is allocated on first use. */
bool bounce_fill(Driver *driver, Buffer **staging, Region region, uint64_t bytes, Pattern pattern,
                 Error *error);
bool bounce_check(Driver *driver, Buffer **staging, Region region, Layout layout, Pattern pattern,
                  VerifyResult *result, Error *error);
