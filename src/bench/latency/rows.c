#include "bench/latency/rows.h"

#include <math.h>
#include <string.h>

const LatencyRow *const row_tables[] = {core_rows,       cache_rows,   coherence_rows, wake_rows, memory_rows,
                                        persistent_rows, storage_rows, network_rows,   gpu_rows,  NULL};

const LatencyRow *row_named(const char *name) {
    FOR_EACH_ROW(row) {
        if (strcmp(row->name, name) == 0) {
            return row;
        }
    }
    return NULL;
}

LatencyResult *row_add_result(const LatencyRow *row, Report *report) {
    LatencyResult *const result = report_add_result(report, result_new(&latency_kind));
    text_assign(&result->name, "%s", row->name);
    text_assign(&result->title, "%s", row->title);
    text_assign(&result->quoted_also, "%s", row->quoted_also != NULL ? row->quoted_also : "");
    result->quoted_ns = row->quoted_ns > 0 ? row->quoted_ns : NAN;
    result->section = row->section;
    result->derived = row->measure == NULL;
    return result;
}
