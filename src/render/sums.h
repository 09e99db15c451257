/* What every format needs to draw the sums. */
#pragma once

#include "render/ladder.h"

/* The sums that have a figure and share an experiment and a kind of vector, by rising length. */
typedef struct {
    Readings *series;
    size_t count;
} SumSeries;

SumSeries sums_gather(const Report *report);
void sums_free(SumSeries *all);

Label sum_series_title(const Reading *reading);
/* 1e6 for a round length, and otherwise its digits. */
Label sum_length(double elements);
/* Its blocks and threads, and what differs from one read a step and halving by powers of two. */
Label sum_variant(const Reading *reading);
Label sum_value(const Reading *reading, const char *key);
double sum_fact(const Reading *reading, const char *key);

/* Why a sequential float sum in this series is far off; empty if none is. */
ReadingTitle sum_lesson(Readings series);

Label crossover_case(const Report *report, const Crossover *crossover);
Label crossover_answer(const Crossover *crossover);

#define HEAT_SIDE_MAX 16

/* The times of one method and length, by block size and by grid limit or duty. */
typedef struct {
    const char *row_key;
    Label rows[HEAT_SIDE_MAX], columns[HEAT_SIDE_MAX];
    size_t row_count, column_count;
    const Reading *cells[HEAT_SIDE_MAX][HEAT_SIDE_MAX]; /* NULL where there is no figure */
    const Reading *best;
} HeatMap;

bool sums_form_heat_maps(Readings series);
/* Takes the readings from `*next` on that belong to one map. */
void sums_next_heat_map(Readings series, size_t *next, HeatMap *map);
