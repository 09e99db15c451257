#include "model/latency_result.h"

#include "util/units.h"

#include <math.h>
#include <string.h>

const char *const section_names[SECTION_COUNT] = {"cpu", "memory", "storage", "network", "gpu"};

#define RECORD LatencyResult
static FIELD_TABLE(latency_fields, "ladder_row",
    {FIELD(name), .flags = FIELD_IDENTITY | FIELD_REQUIRED, .column = 4},
    {FIELD(device), .flags = FIELD_IDENTITY, .column = 47},
    {FIELD(api), CHOICES(api_names), .flags = FIELD_IDENTITY | FIELD_OPTIONAL, .column = 5},
    {FIELD(target), .flags = FIELD_IDENTITY, .column = 48},
    {FIELD(from_core), .flags = FIELD_IDENTITY, .column = 49},
    {FIELD(to_core), .flags = FIELD_IDENTITY, .column = 50},
    {FIELD(bytes), .flags = FIELD_IDENTITY, .column = 16, .most = SIZE_MAX_BYTES},
    {FIELD(minimum), .column = 52, .applies = result_is_ok},
    {FIELD(cycles), .column = 53, .applies = result_is_ok},
    {FIELD(derived), .flags = FIELD_ALWAYS, .column = 51},
    {FIELD(section), CHOICES(section_names), .flags = FIELD_OPTIONAL},
    {FIELD(title)},
    {FIELD(detail), .column = 55},
    {FIELD(quoted_ns), .flags = FIELD_POSITIVE, .column = 56},
    {FIELD(quoted_also)},
    {FIELD(peer)},
    {FIELD(verified), .column = 18},
    {FIELD(cached), .column = 32},
    {FIELD(loopback), .column = 54},
    {FIELD(landed_node), .column = 38},
    {FIELD(cached_because)},
    {FIELD(involuntary_switches)},
    {FIELD(steal_seconds)},
    {FIELD(clock_source)},
    {FIELD(write_back)},
    {FIELD(slow_clock)},
    {FIELD(plateau)},
    {FIELD(compression_ratio)},
    {FIELD(huge_page_share)},
    {FIELD(declared_ns)},
    {FIELD(working_set_bytes)},
    {FIELD(wanted_bytes)},
    {FIELD(page_bytes)},
    {FIELD(vector_bits)},
    {FIELD(from_cpu)},
    {FIELD(to_cpu)},
    {FIELD(echo_core)},
    {FIELD(directory)},
    {FIELD(file_system)},
    {FIELD(storage_device)},
    {FIELD(storage_model)},
    {FIELD(sync_method)},
    {FIELD(file_bytes)},
    {FIELD(network_mount)},
    {FIELD(address)},
    {FIELD(from_host)},
    {FIELD(to_host)},
    {FIELD(cycle_ns_total), .flags = FIELD_INTERNAL});

void latency_summarise(LatencyResult *row) {
    Result *const base = &row->base;
    result_summarise(base);
    FOR_EACH(sample, base->samples, base->sample_count) {
        row->minimum = fmin(row->minimum, *sample);
    }
    if (row->cycle_ns_total > 0) {
        row->cycles = base->summary.median * (double)base->sample_count / row->cycle_ns_total;
    }
}

bool latency_is_on_curve(const LatencyResult *row) {
    return strcmp(row->name, CPU_CURVE) == 0 || strcmp(row->name, GPU_CURVE) == 0;
}

bool latency_is_on_ladder(const LatencyResult *row) {
    return !latency_is_on_curve(row) && strcmp(row->name, CORE_PAIR) != 0;
}

/* Off a curve, the size is the probe's own choice, and differs between machines. */
static bool size_matters(const Result *result) {
    return latency_is_on_curve((const LatencyResult *)result);
}

const Gauge latency_gauges[] = {
    {"value", 1 / GIGA, "latency_seconds", "A median latency."},
    {"p99", 1 / GIGA, "latency_tail_seconds", "The latency that 1% of samples exceed."},
    {0}};

const ResultKind latency_kind = {.test = "latency",
                                 .unit = "ns",
                                 .fields = &latency_fields,
                                 .gauges = latency_gauges,
                                 .size_matters = size_matters};
