/* What every format needs to draw the sums. */
#pragma once

#include "render/page.h"
#include "render/result_list.h"

/* Calls `write` with each series: the sums that have a figure and share an experiment and a kind of vector,
 * by rising length. */
void sums_for_each_series(const Page *page, void (*write)(const Page *page, ResultList series));

static inline const SumResult *sum_at(ResultList series, size_t index) {
    return (const SumResult *)series.items[index];
}

static inline double sum_elements(const SumResult *sum) {
    return (double)sum->params.vector.elements;
}

Label sum_series_title(const SumResult *sum);
/* 1e6 for a round length, and otherwise its digits. */
Label sum_length(double elements);
/* Its blocks and threads, and what differs from one read a step and halving by powers of two. */
Label sum_variant(const SumResult *sum);
Label sum_value(const json_t *value);

/* Why a sequential float sum in this series is far off; empty if none is. */
Title sum_lesson(ResultList series);

Label crossover_case(const Crossover *crossover);
Label crossover_answer(const Crossover *crossover);

#define HEAT_SIDE_MAX 16

/* The times of one method and length, by block size and by grid limit or duty. */
typedef struct {
    LabelledGrid grid; /* its corner is the key of its rows, and its context is this map */
    Label rows[HEAT_SIDE_MAX], columns[HEAT_SIDE_MAX];

    const SumResult *cells[HEAT_SIDE_MAX][HEAT_SIDE_MAX]; /* NULL where there is no figure */
    const SumResult *best;
} HeatMap;

bool sum_is_on_heat_map(const SumResult *sum);
/* Takes the sums from `*next` on that belong to one map. */
void sums_next_heat_map(ResultList series, size_t *next, HeatMap *map);
