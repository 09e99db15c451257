/* Holds each GPU's readings against those of the GPUs in its place on the group's other nodes. The place
 * matters, since air reaches some GPUs of a node already warmed by others. */
#include "compare/fleet.h"

#include <math.h>
#include <stdlib.h>

/* A degree under the 15 that must show, since readings are whole degrees. Racks differ by up to 10. */
#define HOTTER_CELSIUS 14
/* Sound cards differ by up to 10% at their power limit. */
#define TERAFLOPS_SHARE 0.85
/* Counts grow with a node's uptime and work, so only a different order of size stands out. */
#define ERROR_FACTOR 10

typedef struct {
    FindingCode code;
    const char *before, *after; /* the words around the figure */
    double least;               /* of a count: any fewer mean nothing, whatever the others have */
} ReadingRule;

/* clang-format off */
static const ReadingRule rules[READING_COUNT] = {
    [READING_IDLE_CELSIUS] =   {FINDING_RUNS_HOT, "is at", "C when idle", 0},
    [READING_BUSY_CELSIUS] =   {FINDING_RUNS_HOT, "is at", "C under its job", 0},
    [READING_BURN_CELSIUS] =   {FINDING_RUNS_HOT, "reached", "C in its burn", 0},
    [READING_BURN_TERAFLOPS] = {FINDING_BURN_LAGS, "did", "TFLOP/s in its burn", 0},
    [READING_ECC_GAINED] =     {FINDING_ERRORS_CLIMB, "had", "corrected ECC errors during its run", 1},
    [READING_REPLAYS_GAINED] = {FINDING_ERRORS_CLIMB, "had", "PCIe replays during its run", 5},
    [READING_NVLINK_GAINED] =  {FINDING_ERRORS_CLIMB, "had", "NVLink errors during its run", 5},
    [READING_ECC] =            {FINDING_ERRORS_CLIMB, "has had", "corrected ECC errors", 100},
    [READING_REPLAYS] =        {FINDING_ERRORS_CLIMB, "has had", "PCIe replays", 1000},
    [READING_NVLINK] =         {FINDING_ERRORS_CLIMB, "has had", "NVLink errors", 1000},
    [READING_PCIE_ERRORS] =    {FINDING_ERRORS_CLIMB, "has had", "correctable PCIe errors", 1000},
    [READING_REPAIRS] =        {FINDING_ERRORS_CLIMB, "has", "remapped rows or retired pages", 8},
};
/* clang-format on */

typedef struct {
    FleetMember *member;
    Endpoint gpu;
} PlacedGpu;

static NodeGpu *gpu_of(const PlacedGpu *placed) {
    return &placed->member->node.gpus[placed->gpu.index];
}

static bool stands_out(const ReadingRule *rule, double value, double usual) {
    return rule->code == FINDING_RUNS_HOT    ? value >= usual + HOTTER_CELSIUS
           : rule->code == FINDING_BURN_LAGS ? value < usual * TERAFLOPS_SHARE
                                             : value >= rule->least && value > usual * ERROR_FACTOR;
}

/* The better of the two in the middle. NAN for fewer than two readings. */
static double usual_reading(const PlacedGpu *gpus, size_t count, GpuReadingKind kind) {
    double *const values = allocate(count, sizeof *values);
    size_t known = 0;
    FOR_EACH(gpu, gpus, count) {
        values[known] = gpu_of(gpu)->readings[kind];
        known += isnan(values[known]) ? 0 : 1;
    }
    sort_doubles(values, known);
    const double usual =
        known < 2 ? NAN : values[rules[kind].code == FINDING_BURN_LAGS ? known / 2 : (known - 1) / 2];
    free(values);
    return usual;
}

/* Each GPU gets one finding of each code, for the first of its readings that stands out. */
static void compare_place(Fleet *fleet, const PlacedGpu *gpus, size_t count) {
    static const FindingCode codes[] = {FINDING_RUNS_HOT, FINDING_BURN_LAGS, FINDING_ERRORS_CLIMB};
    double usual[READING_COUNT];
    for (GpuReadingKind kind = 0; kind < READING_COUNT; kind++) {
        usual[kind] = usual_reading(gpus, count, kind);
    }
    FOR_EACH(gpu, gpus, count) {
        const float *const readings = gpu_of(gpu)->readings;
        FOR_EACH(code, codes, COUNT_OF(codes)) {
            GpuReadingKind found = READING_COUNT;
            for (GpuReadingKind kind = 0; kind < READING_COUNT; kind++) {
                const bool is_compared = rules[kind].code == *code && !isnan(readings[kind] + usual[kind]);
                gpu->member->was_compared |= is_compared && gpu->member->node.is_passive;
                found = is_compared && found == READING_COUNT &&
                                stands_out(&rules[kind], readings[kind], usual[kind])
                            ? kind
                            : found;
            }
            if (found != READING_COUNT) {
                node_add_finding(fleet->report, &gpu->member->node, *code, gpu->gpu, NO_ENDPOINT,
                                 "%s %s %.0f %s, against %.0f for the GPUs in its place on like nodes.",
                                 endpoint_name(gpu->gpu).text, rules[found].before, readings[found],
                                 rules[found].after, usual[found]);
            }
        }
    }
}

void fleet_compare_readings(Fleet *fleet, const FleetGroup *group) {
    struct {
        PlacedGpu *gpus;
        size_t count;
    } places[DEVICE_MAX] = {0};
    FOR_EACH(member, group->members, group->count) {
        for (size_t i = 0; i < (*member)->node.device_count; i++) {
            const Endpoint place = (*member)->places[i];
            if (is_gpu(place)) {
                *APPEND(places[place.index].gpus, places[place.index].count) =
                    (PlacedGpu){*member, gpu_endpoint(i)};
            }
        }
    }
    FOR_EACH(place, places, DEVICE_MAX) {
        compare_place(fleet, place->gpus, place->count);
        free(place->gpus);
    }
}
