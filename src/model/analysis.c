#include "model/analysis.h"

#define RECORD UnevenPair
static FIELD_TABLE(uneven_pair_fields, "uneven_pair",
    {FIELD(from), .flags = FIELD_ALWAYS}, {FIELD(to), .flags = FIELD_ALWAYS}, {FIELD(percent), .flags = FIELD_ALWAYS});
#undef RECORD

#define RECORD Symmetry
FIELD_TABLE(symmetry_fields, "symmetry",
    {FIELD(api), CHOICES(api_names), .flags = FIELD_ALWAYS},
    {FIELD(rating), .flags = FIELD_ALWAYS},
    {FIELD(worst), .table = &uneven_pair_fields, .flags = FIELD_ALWAYS});
#undef RECORD

static json_t *write_test(const void *sweep) {
    (void)sweep;
    return json_string(transfer_kind.test);
}

#define RECORD Sweep
FIELD_TABLE(sweep_fields, "sweep",
    {COMPUTED("test"), .write = write_test, .schema = "{\"const\": \"transfer\"}"},
    {INLINE(path.mode, transfer_mode_fields)},
    {INLINE(path.flow, flow_fields)},
    {FIELD(best), .flags = FIELD_ALWAYS | FIELD_POSITIVE},
    {FIELD(fixed_ns)},
    {FIELD(half_bytes), .flags = FIELD_WHOLE});
#undef RECORD

static const char *const baseline_names[] = {"sequential", "best"};
static const char *const crossover_names[CROSSOVER_COUNT] = {"never", "from", "throughout"};

#define RECORD Crossover
FIELD_TABLE(crossover_fields, "crossover",
    {FIELD(device), .flags = FIELD_ALWAYS},
    {FIELD(type), CHOICES(element_names), .flags = FIELD_ALWAYS},
    {FIELD(data), CHOICES(data_names), .flags = FIELD_ALWAYS},
    {FIELD(uploaded), .flags = FIELD_ALWAYS},
    {FIELD_AS("against", against_best), CHOICES(baseline_names), .flags = FIELD_ALWAYS},
    {FIELD(wins), CHOICES(crossover_names), .flags = FIELD_ALWAYS},
    {FIELD(elements), .flags = FIELD_ALWAYS | FIELD_WHOLE});
#undef RECORD

static const char *const origin_names[ORIGIN_COUNT] = {"gpu", "pinned", "pageable"};
static const char *const winner_names[] = {"cpu", "gpu"};

#define RECORD Contest
FIELD_TABLE(contest_fields, "contest",
    {FIELD(device), .flags = FIELD_ALWAYS},
    {FIELD(api), CHOICES(api_names), .flags = FIELD_ALWAYS},
    {FIELD(type), CHOICES(element_names), .flags = FIELD_ALWAYS},
    {FIELD(data), CHOICES(data_names), .flags = FIELD_ALWAYS},
    {FIELD(elements), .flags = FIELD_ALWAYS},
    {FIELD(bytes), .flags = FIELD_ALWAYS},
    {FIELD_AS("memory", origin), CHOICES(origin_names), .flags = FIELD_ALWAYS},
    {FIELD(cpu_method), CHOICES(sum_method_names), .flags = FIELD_ALWAYS},
    {FIELD(cpu_ns), .flags = FIELD_ALWAYS},
    {FIELD(gpu_ns), .flags = FIELD_ALWAYS},
    {FIELD(speedup), .flags = FIELD_ALWAYS},
    {FIELD_AS("winner", gpu_wins), CHOICES(winner_names), .flags = FIELD_ALWAYS});
