/* What the user told `check` that the machine should have. A report keeps it, and is judged by it. */
#pragma once

#include "model/links.h"
#include "model/path.h"

typedef struct {
    double of[PATH_KIND_COUNT]; /* GB/s */
} Floors;

/* Zero, or for a floor NAN, where nothing was said. */
typedef struct {
    uint32_t gpus;
    PcieLink link;
    Floors floors;
} CheckRequest;

extern const FieldTable check_request_fields;
/* From PATH_TO_GPU on. */
extern const char *const floor_names[PATH_KIND_COUNT - 1];

bool check_request_is_empty(const CheckRequest *request);
