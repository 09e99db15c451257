/* Works out from which length a GPU's sum beats the CPU's, or for one length by how much, both as their
 * caller sees them. */
#include "health/analysis.h"

#include <math.h>
#include <stdlib.h>

static bool is_method(const SumResult *sum, SumMethod method) {
    return sum->params.method == method && result_is_ok(sum) && sum->time_ns > 0 && sum->bytes > 0;
}

/* The CPU's quickest sum of the same length as `gpu`; NULL if there is none. */
static const SumResult *cpu_rival(const Report *report, const SumResult *gpu, bool against_best) {
    const SumResult *best = NULL;
    FOR_EACH_RESULT(cpu, report, as_sum) {
        if (cpu->bytes == gpu->bytes && !is_gpu(cpu->device) && sums_share_vector(cpu, gpu) &&
            (is_method(cpu, SUM_SEQUENTIAL) ||
             (against_best && (is_method(cpu, SUM_SIMD) || is_method(cpu, SUM_THREADS))))) {
            best = best == NULL || cpu->time_ns < best->time_ns ? cpu : best;
        }
    }
    return best;
}

typedef struct {
    double elements, lead; /* the logarithms of the length, and of the CPU's time over the GPU's */
} LeadPoint;

static int compare_longest_first(const void *a, const void *b) {
    const double difference = ((const LeadPoint *)b)->elements - ((const LeadPoint *)a)->elements;
    return (difference > 0) - (difference < 0);
}

/* The GPU has to win at every greater length too. Between two lengths, the lead is taken to be a straight
 * line. */
static void find_crossing(const LeadPoint *points, size_t count, Crossover *crossover) {
    size_t wins = 0;
    while (wins < count && points[wins].lead > 0) {
        wins++;
    }
    crossover->wins = wins == 0 ? CROSSOVER_NEVER : wins == count ? CROSSOVER_THROUGHOUT : CROSSOVER_FROM;
    const LeadPoint won = points[MAX(wins, 1) - 1];
    const LeadPoint lost = points[MIN(wins, count - 1)];
    crossover->elements =
        exp(crossover->wins != CROSSOVER_FROM
                ? won.elements
                : won.elements + (lost.elements - won.elements) * won.lead / (won.lead - lost.lead));
}

static bool same_series(const SumResult *a, const SumResult *b) {
    return a != NULL && is_method(a, b->params.method) && same_endpoint(a->device, b->device) &&
           sums_share_vector(a, b);
}

static void add_crossover(Report *report, const SumResult *first, bool against_best) {
    LeadPoint *points = NULL;
    size_t count = 0;
    FOR_EACH_RESULT(gpu, report, as_sum) {
        const SumResult *const rival = same_series(gpu, first) ? cpu_rival(report, gpu, against_best) : NULL;
        if (rival != NULL) {
            *APPEND(points, count) = (LeadPoint){log((double)MAX(gpu->params.vector.elements, 1)),
                                                 log(rival->time_ns / gpu->time_ns)};
        }
    }
    /* One length is a contest. */
    if (count > 1) {
        qsort(points, count, sizeof *points, compare_longest_first);
        Crossover *const crossover = APPEND(report->crossovers, report->crossover_count);
        *crossover = (Crossover){.device = first->device,
                                 .type = first->params.vector.type,
                                 .data = first->params.vector.data,
                                 .experiment = first->experiment,
                                 .uploaded = first->params.method == SUM_ONE_PASS_UPLOAD,
                                 .against_best = against_best};
        find_crossing(points, count, crossover);
    }
    free(points);
}

static bool has_one_length(const Report *report, const SumResult *sum) {
    FOR_EACH_RESULT(other, report, as_sum) {
        if (sums_share_vector(other, sum) && other->bytes != sum->bytes) {
            return false;
        }
    }
    return true;
}

static void add_contest(Report *report, const SumResult *gpu) {
    const SumResult *const cpu = has_one_length(report, gpu) ? cpu_rival(report, gpu, true) : NULL;
    if (cpu == NULL || !is_gpu(gpu->device) || !figure_is_plausible(cpu->time_ns / gpu->time_ns)) {
        return;
    }
    *APPEND(report->contests, report->contest_count) = (Contest){.device = gpu->device,
                                                                 .api = gpu->api,
                                                                 .type = gpu->params.vector.type,
                                                                 .data = gpu->params.vector.data,
                                                                 .elements = gpu->params.vector.elements,
                                                                 .bytes = gpu->bytes,
                                                                 .origin = origin_of_sum(gpu->params.method),
                                                                 .cpu_method = cpu->params.method,
                                                                 .cpu_ns = cpu->time_ns,
                                                                 .gpu_ns = gpu->time_ns,
                                                                 .speedup = cpu->time_ns / gpu->time_ns,
                                                                 .gpu_wins = gpu->time_ns < cpu->time_ns};
}

void analyse_crossovers(Report *report) {
    const SumResult *latest[SUM_METHOD_COUNT] = {NULL};
    FOR_EACH_RESULT(sum, report, as_sum) {
        const SumMethod method = sum->params.method;
        if (sum_is_waited_for(method) && is_method(sum, method)) {
            add_contest(report, sum);
        }
        if ((method == SUM_ONE_PASS_WAIT || method == SUM_ONE_PASS_UPLOAD) && is_method(sum, method) &&
            !same_series(latest[method], sum)) {
            latest[method] = sum;
            add_crossover(report, sum, false);
            add_crossover(report, sum, true);
        }
    }
}
