/* A row of the latency ladder, or a point of one of its curves. docs/reference/report.md has its keys. */
#pragma once

#include "model/api.h"
#include "model/result.h"

typedef enum {
    SECTION_CPU,
    SECTION_MEMORY,
    SECTION_STORAGE,
    SECTION_NETWORK,
    SECTION_GPU,
    SECTION_COUNT
} Section;
extern const char *const section_names[SECTION_COUNT];

/* Rows that are drawn as curves or as a matrix, and not on the ladder. */
#define CPU_CURVE "curve"
#define GPU_CURVE "gpu-curve"
#define CORE_PAIR "core-to-core"

typedef struct {
    Result base;
    const char *name;
    Endpoint device;            /* the GPU that it ran on, or NO_ENDPOINT */
    const char *target;         /* a directory, a server or an idle state */
    int32_t from_core, to_core; /* of a CORE_PAIR */
    uint64_t bytes;             /* the working set or the message */

    bool derived; /* from other rows */
    double minimum;
    double cycles;         /* the median, in cycles of the core that ran it */
    double cycle_ns_total; /* the cycle time of each sample's pass, summed over the samples */
    Section section;
    const char *title, *detail;
    double quoted_ns; /* with `quoted_also`, from the table that the ladder follows */
    const char *quoted_also;
    Endpoint peer;
    Api api; /* API_COUNT on the host and for CUDA, whose rows so match those of older reports */
    FlagFact verified, cached, loopback;
    const char *cached_because;
    uint64_t involuntary_switches;
    double steal_seconds;

    /* What single probes add. */
    const char *clock_source, *write_back;
    FlagFact slow_clock, plateau;
    double compression_ratio, huge_page_share, declared_ns;
    uint64_t working_set_bytes, wanted_bytes, page_bytes;
    uint32_t vector_bits;
    int32_t from_cpu, to_cpu, landed_node, echo_core;
    const char *directory, *file_system, *storage_device, *storage_model, *sync_method;
    uint64_t file_bytes;
    FlagFact network_mount;
    const char *address, *from_host, *to_host;
} LatencyResult;

extern const ResultKind latency_kind;
extern const Gauge latency_gauges[];

/* NULL for a result of another kind. */
static inline LatencyResult *as_latency(const Result *result) {
    return result->kind == &latency_kind ? (LatencyResult *)result : NULL;
}

/* For a row on a GPU. */
static inline Api latency_api(const LatencyResult *row) {
    return row->api < API_COUNT ? row->api : API_CUDA;
}

/* Sets the summary, `minimum` and `cycles` from the samples. */
void latency_summarise(LatencyResult *row);

bool latency_is_on_curve(const LatencyResult *row);
bool latency_is_on_ladder(const LatencyResult *row);
