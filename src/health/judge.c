#include "health/judge.h"

#include "health/analysis.h"
#include "health/recorded.h"
#include "health/run_checks.h"
#include "model/limits.h"

/* A copy that touches at most this many times the cache may be served from it. */
#define CACHE_MULTIPLE 4

static bool fits_in_cache(const Report *report, const Path *path) {
    if (flow_kind(&path->flow) != PATH_WITHIN_GPU || path->mode.metric != METRIC_RATE) {
        return false;
    }
    const uint64_t cache = report_device(report, path->flow.from)->cache_bytes;
    return 2 * path->bytes <= CACHE_MULTIPLE * (cache > 0 ? cache : LARGEST_CACHE_BYTES);
}

static void judge_by_request(Report *report, Finding *recorded, size_t recorded_count) {
    CLEAR_RECORDS(report->findings, report->finding_count, finding_fields);
    report_clear_analysis(report);
    FOR_EACH(result, report->results, report->result_count) {
        (*result)->suspect = false;
    }
    run_checks(report, recorded, recorded_count);
}

void judge(Report *report) {
    if (report_is_comparison(report)) {
        return; /* its findings rest on other reports */
    }
    FOR_EACH_RESULT(transfer, report, as_transfer) {
        /* Other tools do not say whether a cache served a copy. */
        transfer->cached |= report_is_imported(report) && fits_in_cache(report, &transfer->path);
        transfer->limit = transfer_limit(report, transfer);
    }
    size_t count = 0;
    Finding *const recorded = take_recorded_findings(report, &count);
    /* A later version's findings stand unless this one makes them too, when asked the same. */
    if (has_unknown_records(report, recorded, count)) {
        const CheckRequest request = report->request;
        report->request = saved_request(report);
        judge_by_request(report, NULL, 0);
        count = drop_rederived_findings(report, recorded, count);
        report->request = request;
    }
    judge_by_request(report, recorded, count);
    list_unknown_records(report);
    report_sort_findings(report);
    analyse_symmetry(report);
    analyse_sweeps(report);
    analyse_crossovers(report);
}
