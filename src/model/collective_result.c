#include "model/collective_result.h"

#include "util/units.h"

const char *const collective_names[COLLECTIVE_COUNT] = {
    "all-reduce", "all-gather", "reduce-scatter", "broadcast", "reduce", "all-to-all", "send-receive"};

double collective_bus_factor(Collective collective, uint32_t ranks) {
    const double others = (ranks - 1.0) / ranks;
    return collective == COLLECTIVE_ALL_REDUCE ? 2 * others : collective_has_parts(collective) ? others : 1;
}

#define RECORD CollectiveResult
static FIELD_TABLE(collective_fields, "collective",
    {FIELD(name), .flags = FIELD_IDENTITY | FIELD_REQUIRED | FIELD_NAME},
    {FIELD(data_type), .flags = FIELD_IDENTITY},
    {FIELD(ranks), .flags = FIELD_IDENTITY},
    {FIELD(hosts), .flags = FIELD_IDENTITY},
    {FIELD(bytes), .flags = FIELD_IDENTITY, .most = SIZE_MAX_BYTES},
    {FIELD(gpu_name)},
    {FIELD(algorithm_bandwidth)},
    {FIELD(seconds)},
    {FIELD(latency_seconds)},
    {FIELD(verified)},
    SOURCE_FIELD);

const ResultKind collective_kind = {
    .test = "collective",
    .unit = "GB/s",
    .higher_is_better = true,
    .fields = &collective_fields,
    .gauges = (const Gauge[]){{"value", GIGA, "collective_bytes_per_second", "A collective's bus bandwidth."},
                              {"algorithm_bandwidth", GIGA, "collective_algorithm_bytes_per_second",
                               "A collective's size over its time."},
                              {"seconds", 1, "collective_seconds", "The time of one collective."},
                              {"latency_seconds", 1, "collective_latency_seconds",
                               "The time of that collective at its smallest size."},
                              {0}},
    .tolerance = TOLERANCE_PEER};
