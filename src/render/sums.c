#include "render/sums.h"

#include "model/sum_params.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

double sum_fact(const Reading *reading, const char *key) {
    const json_t *const fact = json_object_get(reading->facts, key);
    return json_is_number(fact) ? json_number_value(fact) : NAN;
}

static int compare_lengths(const void *a, const void *b) {
    const Reading *const left = *(const Reading *const *)a;
    const Reading *const right = *(const Reading *const *)b;
    if (left->bytes != right->bytes) {
        return left->bytes < right->bytes ? -1 : 1;
    }
    return left < right ? -1 : left > right;
}

SumSeries sums_gather(const Report *report) {
    SumSeries all = {0};
    for (const Reading *reading = report->readings; reading < report->readings + report->reading_count;
         reading++) {
        if (reading->test != TEST_SUM || !reading_is_ok(reading)) {
            continue;
        }
        size_t i = 0;
        while (i < all.count && !readings_share_vector(all.series[i].readings[0], reading)) {
            i++;
        }
        Readings *const series = i < all.count ? &all.series[i] : APPEND(all.series, all.count);
        series->readings = grow(series->readings, series->count, sizeof(const Reading *));
        series->readings[series->count++] = reading;
    }
    for (size_t i = 0; i < all.count; i++) {
        qsort(all.series[i].readings, all.series[i].count, sizeof(const Reading *), compare_lengths);
    }
    return all;
}

void sums_free(SumSeries *all) {
    for (size_t i = 0; i < all->count; i++) {
        free(all->series[i].readings);
    }
    free(all->series);
}

Label sum_series_title(const Reading *reading) {
    const char *const experiment = reading_text(reading, "experiment");
    return label("Sum of %s, %s%s%s", reading_text(reading, "type"), reading_text(reading, "data"),
                 experiment[0] != '\0' ? ": " : "", experiment);
}

Label sum_length(double elements) {
    const double exponent = floor(log10(MAX(elements, 1)));
    const double digit = elements / pow(10, exponent);
    return exponent >= 3 && digit == floor(digit) ? label("%.0fe%.0f", digit, exponent)
                                                  : label("%.0f", elements);
}

Label sum_variant(const Reading *reading) {
    const int64_t reads = json_get_integer(reading->facts, "reads");
    const Label grid = label("%" PRId64 " x %" PRId64, json_get_integer(reading->facts, "launch_blocks"),
                             json_get_integer(reading->facts, "launch_threads"));
    const char *const reduction = reading_text(reading, "reduction");
    const bool is_plain = strcmp(reduction, reduction_names[REDUCTION_POWER_OF_TWO]) == 0;
    return label("%s%s%s%s", grid.text, reads > 1 ? label(", %" PRId64 " reads", reads).text : "",
                 is_plain || reads == 0 ? "" : ", ", is_plain ? "" : reduction);
}

Label sum_value(const Reading *reading, const char *key) {
    const json_t *const value = json_object_get(reading->facts, key);
    return json_is_integer(value) ? label("%" PRId64, (int64_t)json_integer_value(value))
                                  : label("%.8g", json_number_value(value));
}

/* Whether the largest term still to come would leave the sum as it is. */
static bool has_stalled(const Reading *reading) {
    const float sum = (float)sum_fact(reading, "sum");
    const bool is_harmonic = strcmp(reading_text(reading, "data"), data_names[DATA_HARMONIC]) == 0;
    const float term = is_harmonic ? (float)(1 / (sum_fact(reading, "elements") + 1)) : 1;
    return strcmp(reading->name, sum_method_names[SUM_SEQUENTIAL]) == 0 &&
           strcmp(reading_text(reading, "type"), element_names[ELEMENT_F32]) == 0 && sum + term == sum;
}

ReadingTitle sum_lesson(Readings series) {
    ReadingTitle text = {{0}};
    for (size_t i = 0; i < series.count; i++) {
        const Reading *const reading = series.readings[i];
        if (has_stalled(reading)) {
            TEXT_SET(
                text.text,
                "The sequential sum stalls at %s, where the truth is %s. That is rounding, not a fault: a "
                "float has 24 bits, so once a term is under half of the total's last place, adding it "
                "changes nothing. The other methods add numbers of like size, and keep their totals wider.",
                sum_value(reading, "sum").text, sum_value(reading, "true_sum").text);
        }
    }
    return text;
}

Label crossover_case(const Report *report, const Crossover *crossover) {
    const Reading *const reading = &report->readings[crossover->reading];
    return label("%s %s, %s %s", reading_text(reading, "type"), reading_text(reading, "data"),
                 crossover->uploaded ? "uploaded to" : "already on", end_name(reading->device).text);
}

Label crossover_answer(const Crossover *crossover) {
    if (crossover->wins == CROSSOVER_FROM) {
        /* Two figures are all that interpolating can tell. */
        const double unit = pow(10, MAX(floor(log10(crossover->elements)) - 1, 0));
        return label("from about %.0f", round(crossover->elements / unit) * unit);
    }
    return label("%s %s", crossover->wins == CROSSOVER_NEVER ? "not at" : "already at",
                 sum_length(round(crossover->elements)).text);
}

bool sums_form_heat_maps(Readings series) {
    const char *const experiment = reading_text(series.readings[0], "experiment");
    return strcmp(experiment, "launch") == 0 || strcmp(experiment, "duty") == 0;
}

/* HEAT_SIDE_MAX if the side is full. */
static size_t place_on_side(Label *names, size_t *count, const Reading *reading, const char *key) {
    const Label name = label("%" PRId64, json_get_integer(reading->facts, key));
    size_t i = 0;
    while (i < *count && strcmp(names[i].text, name.text) != 0) {
        i++;
    }
    if (i == *count && i < HEAT_SIDE_MAX) {
        names[(*count)++] = name;
    }
    return i;
}

void sums_next_heat_map(Readings series, size_t *next, HeatMap *map) {
    const Reading *const first = series.readings[*next];
    *map =
        (HeatMap){.row_key = strcmp(reading_text(first, "experiment"), "duty") == 0 ? "duty" : "grid_limit",
                  .best = first};
    for (; *next < series.count; ++*next) {
        const Reading *const reading = series.readings[*next];
        if (reading->bytes != first->bytes || reading->device != first->device ||
            strcmp(reading->name, first->name) != 0) {
            return;
        }
        const size_t row = place_on_side(map->rows, &map->row_count, reading, map->row_key);
        const size_t column = place_on_side(map->columns, &map->column_count, reading, "block");
        if (row < HEAT_SIDE_MAX && column < HEAT_SIDE_MAX) {
            map->cells[row][column] = reading;
            map->best = sum_fact(reading, "time_ns") < sum_fact(map->best, "time_ns") ? reading : map->best;
        }
    }
}
