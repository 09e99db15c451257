#include "render/result_list.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    double key;
    size_t index;
} SortEntry;

static int compare_entries(const void *a, const void *b) {
    const SortEntry *const left = a;
    const SortEntry *const right = b;
    return left->key != right->key ? (left->key < right->key ? -1 : 1)
                                   : (left->index > right->index) - (left->index < right->index);
}

ResultList results_select(const Report *report, SortKey key, const void *context) {
    SortEntry *const entries = allocate(report->result_count, sizeof *entries);
    ResultList list = {0};
    Endpoint last_gpu = NO_ENDPOINT;
    for (size_t i = 0; i < report->result_count; i++) {
        const Result *const result = report->results[i];
        entries[list.count] = (SortEntry){result_is_ok(result) ? key(result, context) : NAN, i};
        list.count += isnan(entries[list.count].key) ? 0 : 1;
        const Endpoint device = as_latency(result) != NULL ? as_latency(result)->device
                                : as_sum(result) != NULL   ? as_sum(result)->device
                                                           : NO_ENDPOINT;
        if (is_gpu(device)) {
            list.has_several_gpus |= is_gpu(last_gpu) && !same_endpoint(device, last_gpu);
            last_gpu = device;
        }
    }
    qsort(entries, list.count, sizeof *entries, compare_entries);
    list.items = allocate(list.count, sizeof(const Result *));
    for (size_t i = 0; i < list.count; i++) {
        list.items[i] = report->results[entries[i].index];
    }
    free(entries);
    return list;
}

Label result_name(ResultList list, const Result *result) {
    const SumResult *const sum = as_sum(result);
    const char *const name = sum != NULL ? sum_method_names[sum->params.method] : as_latency(result)->name;
    const Endpoint device = result_endpoint(result, 0);
    return list.has_several_gpus && is_gpu(device) ? label("%s %s", name, endpoint_name(device).text)
                                                   : excerpt(name);
}

LongLabel gpu_title(const Report *report, Endpoint gpu, Api api) {
    const Device *const device = report_device(report, gpu);
    LongLabel title;
    TEXT_SET(title.text, "%s (%s%s%s%s)", endpoint_name(gpu).text, excerpt(device->name).text,
             device->software ? ", a software device" : "", api < API_COUNT ? ", through " : "",
             api < API_COUNT ? api_titles[api] : "");
    return title;
}

size_t collective_sweep_length(const Report *report, size_t first) {
    const CollectiveResult *const start = as_collective(report->results[first]);
    size_t end = first;
    for (; start != NULL && end < report->result_count; end++) {
        const CollectiveResult *const next = as_collective(report->results[end]);
        if (next == NULL || next->ranks != start->ranks || next->hosts != start->hosts ||
            strcmp(next->name, start->name) != 0 || strcmp(next->data_type, start->data_type) != 0) {
            break;
        }
    }
    return end - first;
}

Label collective_title(const CollectiveResult *result) {
    return label("%s%s%s", result->name,
                 result->ranks > 0 ? label(" over %u GPU%s", result->ranks, plural(result->ranks)).text : "",
                 result->hosts > 1 ? label(" on %u hosts", result->hosts).text : "");
}

double collective_plotted_rate(const CollectiveResult *result) {
    return result->ranks == 1 ? result->algorithm_bandwidth : result->base.summary.median;
}
