/* Choosing, ordering and naming the results that a table or a chart shows. */
#pragma once

#include "model/collective_result.h"
#include "model/report.h"
#include "model/result_json.h"

/* Whether the kind has tables and charts of its own. Any other result is shown by its keys alone. */
static inline bool result_has_section(const Result *result) {
    return as_transfer(result) != NULL || as_latency(result) != NULL || as_sum(result) != NULL;
}

typedef struct {
    const Result **items; /* the caller frees this */
    size_t count;
    bool has_several_gpus; /* among all of the report's ladder rows and sums */
} ResultList;

/* NAN for a result that is not wanted. */
typedef double (*SortKey)(const Result *result, const void *context);

/* The wanted results that have a figure, by rising key and otherwise in the report's order. */
ResultList results_select(const Report *report, SortKey key, const void *context);

/* The name of a ladder row or a sum, with its GPU if the report has several. */
Label result_name(ResultList list, const Result *result);

/* Such as "gpu0 (NVIDIA H200, through CUDA)". */
LongLabel gpu_title(const Report *report, Endpoint gpu, Api api);

/* How many results from `first` on are the sizes of one collective over the same ranks; 0 if it is none. */
size_t collective_sweep_length(const Report *report, size_t first);
/* Such as "all-reduce over 16 GPUs on 2 hosts". */
Label collective_title(const CollectiveResult *result);
/* Its bus bandwidth or, since that is zero for one rank, there its algorithm bandwidth. */
double collective_plotted_rate(const CollectiveResult *result);
