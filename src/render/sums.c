#include "render/sums.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static double length_key(const Result *result, const void *first) {
    const SumResult *const sum = as_sum(result);
    return sum != NULL && sums_share_vector(sum, first) ? (double)sum->bytes : NAN;
}

void sums_for_each_series(const Page *page, void (*write)(const Page *page, ResultList series)) {
    bool seen[ELEMENT_COUNT][DATA_COUNT][EXPERIMENT_COUNT + 1] = {{{false}}};
    FOR_EACH_RESULT(sum, page->report, as_sum) {
        bool *const was_seen = &seen[sum->params.vector.type][sum->params.vector.data][sum->experiment];
        if (result_is_ok(sum) && !*was_seen) {
            *was_seen = true;
            const ResultList series = results_select(page->report, length_key, sum);
            write(page, series);
            free(series.items);
        }
    }
}

Label sum_series_title(const SumResult *sum) {
    const bool is_experiment = sum->experiment != NO_EXPERIMENT;
    return label("Sum of %s, %s%s%s", element_names[sum->params.vector.type],
                 data_names[sum->params.vector.data], is_experiment ? ": " : "",
                 is_experiment ? experiment_names[sum->experiment] : "");
}

Label sum_length(double elements) {
    const double exponent = floor(log10(MAX(elements, 1)));
    const double digit = elements / pow(10, exponent);
    return exponent >= 3 && digit == floor(digit) ? label("%.0fe%.0f", digit, exponent)
                                                  : label("%.0f", elements);
}

Label sum_variant(const SumResult *sum) {
    const Launch *const launch = &sum->params.launch;
    Label text = label("%u x %u", sum->launch_blocks, sum->launch_threads);
    JOIN_INTO(text.text, ", ", launch->reads > 1 ? label("%u reads", launch->reads).text : "");
    JOIN_INTO(text.text, ", ",
              launch->reduction != REDUCTION_POWER_OF_TWO ? reduction_names[launch->reduction] : "");
    return text;
}

Label sum_value(const json_t *value) {
    return json_is_integer(value) ? label("%" PRId64, (int64_t)json_integer_value(value))
                                  : label("%.8g", json_number_value(value));
}

/* Whether the largest term still to come would leave the total as it is. */
static bool has_stalled(const SumResult *sum) {
    const float total = (float)json_number_value(sum->sum);
    const float term = sum->params.vector.data == DATA_HARMONIC ? (float)(1 / (sum_elements(sum) + 1)) : 1;
    return sum->params.method == SUM_SEQUENTIAL && sum->params.vector.type == ELEMENT_F32 &&
           total + term == total;
}

Title sum_lesson(ResultList series) {
    Title text = {{0}};
    for (size_t i = 0; i < series.count; i++) {
        const SumResult *const sum = sum_at(series, i);
        if (has_stalled(sum)) {
            TEXT_SET(
                text.text,
                "The sequential sum stalls at %s, where the truth is %s. That is rounding, not a fault: a "
                "float has 24 bits, so once a term is under half of the total's last place, adding it "
                "changes nothing. The other methods add numbers of like size, and keep their totals wider.",
                sum_value(sum->sum).text, sum_value(sum->true_sum).text);
        }
    }
    return text;
}

Label crossover_case(const Crossover *crossover) {
    return label("%s %s, %s %s", element_names[crossover->type], data_names[crossover->data],
                 crossover->uploaded ? "uploaded to" : "already on", endpoint_name(crossover->device).text);
}

Label crossover_answer(const Crossover *crossover) {
    if (crossover->wins == CROSSOVER_FROM) {
        /* The length is interpolated, so only two digits of it mean anything. */
        const double unit = pow(10, MAX(floor(log10(crossover->elements)) - 1, 0));
        return label("from about %.0f", round(crossover->elements / unit) * unit);
    }
    return label("%s %s", crossover->wins == CROSSOVER_NEVER ? "not at" : "already at",
                 sum_length(round(crossover->elements)).text);
}

bool sum_is_on_heat_map(const SumResult *sum) {
    return sum->experiment == EXPERIMENT_LAUNCH || sum->experiment == EXPERIMENT_DUTY;
}

/* Finds or adds the row or column of that number. HEAT_SIDE_MAX if the side is full. */
static size_t place_on_side(Label *names, size_t *count, uint32_t number) {
    const Label name = label("%u", number);
    size_t i = 0;
    while (i < *count && strcmp(names[i].text, name.text) != 0) {
        i++;
    }
    if (i == *count && i < HEAT_SIDE_MAX) {
        names[(*count)++] = name;
    }
    return i;
}

void sums_next_heat_map(ResultList series, size_t *next, HeatMap *map) {
    const SumResult *const first = sum_at(series, *next);
    const bool by_duty = first->experiment == EXPERIMENT_DUTY;
    *map = (HeatMap){.grid = {by_duty ? "duty" : "grid_limit", map->rows, map->columns, .context = map},
                     .best = first};
    for (; *next < series.count; ++*next) {
        const SumResult *const sum = sum_at(series, *next);
        const Launch *const launch = &sum->params.launch;
        if (sum->bytes != first->bytes || !same_endpoint(sum->device, first->device) ||
            sum->params.method != first->params.method) {
            return;
        }
        const size_t row =
            place_on_side(map->rows, &map->grid.row_count, by_duty ? launch->duty : launch->grid_limit);
        const size_t column = place_on_side(map->columns, &map->grid.column_count, launch->block);
        if (row < HEAT_SIDE_MAX && column < HEAT_SIDE_MAX) {
            map->cells[row][column] = sum;
            map->best = sum->time_ns < map->best->time_ns ? sum : map->best;
        }
    }
}
