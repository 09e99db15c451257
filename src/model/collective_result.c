#include "model/collective_result.h"

#include "util/units.h"

#define RECORD CollectiveResult
static FIELD_TABLE(collective_fields, "collective",
    {FIELD(name), .flags = FIELD_IDENTITY | FIELD_REQUIRED | FIELD_NAME},
    {FIELD(data_type), .flags = FIELD_IDENTITY},
    {FIELD(ranks), .flags = FIELD_IDENTITY},
    {FIELD(hosts), .flags = FIELD_IDENTITY},
    {FIELD(bytes), .flags = FIELD_IDENTITY, .most = SIZE_MAX_BYTES},
    {FIELD(gpu_name)},
    {FIELD(algorithm_bandwidth)},
    {FIELD(verified)},
    SOURCE_FIELD);

const ResultKind collective_kind = {
    .test = "collective",
    .unit = "GB/s",
    .higher_is_better = true,
    .fields = &collective_fields,
    .gauges =
        (const Gauge[]){{"value", GIGA, "collective_bytes_per_second", "A collective's bus bandwidth."}, {0}},
    .tolerance = TOLERANCE_PEER};
