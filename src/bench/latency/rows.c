#include "bench/latency/rows.h"

#include <math.h>
#include <string.h>
#include <strings.h>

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

bool row_is_extra(const LatencyRow *row) {
    return row->scope == ROW_PER_SIZE || row->scope == ROW_PER_CORE_PAIR;
}

bool row_matches(const LatencyRow *row, const char *word) {
    return strcasecmp(word, row->name) == 0 ||
           (!row_is_extra(row) && strcasecmp(word, section_names[row->section]) == 0);
}

bool ladder_knows(const char *word, Error *error) {
    const char *nearest = "l1";
    FOR_EACH_ROW(row) {
        if (row_matches(row, word)) {
            return true;
        }
        if (text_distance(word, strlen(word), row->name) < text_distance(word, strlen(word), nearest)) {
            nearest = row->name;
        }
    }
    return FAIL(error, CAUSE_INVALID,
                "expected cpu, memory, storage, network, gpu, or the name of a row, such as %s", nearest);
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
