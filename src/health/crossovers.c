/* From which length a GPU's sum beats the CPU's, both as their caller sees them. */
#include "health/judge.h"
#include "model/sum_params.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static double time_of(const Reading *reading) {
    return json_number_value(json_object_get(reading->facts, "time_ns"));
}

static bool is_method(const Reading *reading, SumMethod method) {
    return reading->test == TEST_SUM && strcmp(reading->name, sum_method_names[method]) == 0 &&
           reading_is_ok(reading) && time_of(reading) > 0 && reading->bytes > 0;
}

/* At the same length as `gpu`; INFINITY if there is none. */
static double rival_time(const Report *report, const Reading *gpu, bool against_best) {
    double best = INFINITY;
    for (const Reading *cpu = report->readings; cpu < report->readings + report->reading_count; cpu++) {
        if (cpu->bytes == gpu->bytes && cpu->device == HOST &&
            (is_method(cpu, SUM_SEQUENTIAL) ||
             (against_best && (is_method(cpu, SUM_SIMD) || is_method(cpu, SUM_THREADS)))) &&
            readings_share_vector(cpu, gpu)) {
            best = MIN(best, time_of(cpu));
        }
    }
    return best;
}

typedef struct {
    double elements, lead; /* the logarithms of the length, and of the CPU's time over the GPU's */
} Point;

static int compare_longest_first(const void *a, const void *b) {
    const double difference = ((const Point *)b)->elements - ((const Point *)a)->elements;
    return (difference > 0) - (difference < 0);
}

/* The GPU has to win at every greater length too. Between two lengths, the lead is taken to be a straight
 * line. */
static void find_crossing(const Point *points, size_t count, Crossover *crossover) {
    size_t wins = 0;
    while (wins < count && points[wins].lead > 0) {
        wins++;
    }
    crossover->wins = wins == 0 ? CROSSOVER_NEVER : wins == count ? CROSSOVER_THROUGHOUT : CROSSOVER_FROM;
    const Point won = points[MAX(wins, 1) - 1];
    const Point lost = points[MIN(wins, count - 1)];
    crossover->elements =
        exp(crossover->wins != CROSSOVER_FROM
                ? won.elements
                : won.elements + (lost.elements - won.elements) * won.lead / (won.lead - lost.lead));
}

static void add_crossover(Report *report, size_t first, SumMethod method, bool against_best) {
    const Reading *const model = &report->readings[first];
    Point *const points = allocate(report->reading_count, sizeof *points);
    size_t count = 0;
    for (const Reading *gpu = model; gpu < report->readings + report->reading_count; gpu++) {
        const double rival =
            is_method(gpu, method) && gpu->device == model->device && readings_share_vector(gpu, model)
                ? rival_time(report, gpu, against_best)
                : INFINITY;
        if (isfinite(rival)) {
            points[count++] = (Point){log((double)MAX(json_get_integer(gpu->facts, "elements"), 1)),
                                      log(rival / time_of(gpu))};
        }
    }
    /* One length is a comparison, which the table already shows. */
    if (count > 1) {
        qsort(points, count, sizeof *points, compare_longest_first);
        Crossover *const crossover = APPEND(report->crossovers, report->crossover_count);
        *crossover = (Crossover){
            .reading = first, .uploaded = method == SUM_ONE_PASS_UPLOAD, .against_best = against_best};
        find_crossing(points, count, crossover);
    }
    free(points);
}

void judge_crossovers(Report *report) {
    report->crossover_count = 0;
    const Reading *latest[SUM_METHOD_COUNT] = {NULL};
    for (size_t i = 0; i < report->reading_count; i++) {
        const Reading *const reading = &report->readings[i];
        for (SumMethod method = SUM_ONE_PASS_WAIT; method <= SUM_ONE_PASS_UPLOAD; method++) {
            if (is_method(reading, method) &&
                (latest[method] == NULL || latest[method]->device != reading->device ||
                 !readings_share_vector(latest[method], reading))) {
                latest[method] = reading;
                add_crossover(report, i, method, false);
                add_crossover(report, i, method, true);
            }
        }
    }
}
