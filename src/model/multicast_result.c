#include "model/multicast_result.h"

#define RECORD MulticastResult
static FIELD_TABLE(multicast_fields, "multicast",
    {FIELD(gpus), .flags = FIELD_IDENTITY, .most = DEVICE_MAX});

const ResultKind multicast_kind = {
    .test = "multicast",
    .unit = "GPUs",
    .higher_is_better = true,
    .fields = &multicast_fields,
    .gauges =
        (const Gauge[]){{"value", 1, "multicast_gpus", "The GPUs that bound multicast memory together."},
                        {0}},
    .tolerance = TOLERANCE_GPU};
