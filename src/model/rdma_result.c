#include "model/rdma_result.h"

#include "util/units.h"

#define RECORD RdmaResult
static FIELD_TABLE(rdma_fields, "rdma",
    {FIELD(name), .flags = FIELD_IDENTITY | FIELD_REQUIRED | FIELD_NAME},
    {FIELD(nic), .flags = FIELD_IDENTITY},
    {FIELD(both_ways), .flags = FIELD_IDENTITY | FIELD_IF_TRUE},
    {FIELD(bytes), .flags = FIELD_IDENTITY, .most = SIZE_MAX_BYTES},
    SOURCE_FIELD);

const ResultKind rdma_kind = {
    .test = "rdma",
    .unit = "GB/s",
    .higher_is_better = true,
    .fields = &rdma_fields,
    .gauges =
        (const Gauge[]){{"value", GIGA, "rdma_bytes_per_second", "The rate of RDMA through a port."}, {0}},
    .tolerance = TOLERANCE_PEER};
