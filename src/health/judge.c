#include "health/judge.h"

#include "health/analysis.h"
#include "health/check.h"
#include "health/run_checks.h"
#include "model/limits.h"
#include "util/text.h"

#include <stdlib.h>
#include <string.h>

/* A copy that touches at most this many times the cache may be served from it. */
#define CACHE_MULTIPLE 4
/* Far more than any version adds. The list is searched for each name, so a damaged file must not grow it. */
#define UNKNOWN_NAMES_MAX 256

static bool fits_in_cache(const Report *report, const Path *path) {
    if (flow_kind(&path->flow) != PATH_WITHIN_GPU || path->mode.metric != METRIC_RATE) {
        return false;
    }
    const uint64_t cache = report_device(report, path->flow.from)->cache_bytes;
    return 2 * path->bytes <= CACHE_MULTIPLE * (cache > 0 ? cache : LARGEST_CACHE_BYTES);
}

/* A hypervisor's bridge may claim any link. One that verified copies outran limits nothing. */
static void find_disproved_links(const Report *report, Device *device) {
    double fastest = 0;
    const TransferResult *const ways[] = {judged_copy(report, HOST, device->id),
                                          judged_copy(report, device->id, HOST)};
    FOR_EACH(way, ways, COUNT_OF(ways)) {
        fastest = *way != NULL && (*way)->verified ? MAX(fastest, rate_of(*way)) : fastest;
    }
    FOR_EACH(bridge, device->links.bridges, device->links.bridge_count) {
        const PcieLink claimed = bridge->loaded.generation > 0 ? bridge->loaded : bridge->maximum;
        bridge->disproved = fastest > pcie_rate(claimed) * LINK_CEILING_SHARE;
    }
}

/* Whether the finding stays, because no check could make it again from what the report holds. */
static bool is_recorded(const Report *report, const Finding *finding) {
    if (finding->saved == NULL || finding->code == FINDING_UNKNOWN) {
        return !finding->from_check;
    }
    const FindingKind *const kind = &finding_kinds[finding->code];
    return (kind->from_request &&
            (kind->exit_code != EXIT_FAULT || check_request_expects_nothing(&report->request))) ||
           (report_is_imported(report) && finding->code == FINDING_CORRUPT);
}

static void add_unknown(Report *report, TextList *seen, const char *name, const char *what) {
    const size_t count = seen->count;
    if (count < UNKNOWN_NAMES_MAX) {
        text_list_add(seen, name);
    }
    if (seen->count > count) {
        CheckRecord *const record = APPEND_RECORD(report->checks, report->check_count, check_record_fields);
        record->outcome = OUTCOME_SKIPPED;
        text_assign(&record->name, "%s", name);
        text_assign(&record->reason, "a later busmeter saved this %s, and this one cannot judge it", what);
    }
}

/* Lists what a later version saved as not checked. Returns whether there is any. */
static bool list_unknown_records(Report *report) {
    TextList seen = {0};
    FOR_EACH(result, report->results, report->result_count) {
        if ((*result)->kind == &unknown_kind) {
            add_unknown(report, &seen, json_get_text((*result)->saved, "test"), "kind of result");
        }
    }
    for (size_t i = 0; i < json_array_size(report->unknown_sources); i++) {
        add_unknown(report, &seen, json_get_text(json_array_get(report->unknown_sources, i), "name"),
                    "driver");
    }
    const json_t *const checks = json_object_get(report->saved, "checks");
    for (size_t i = 0; i < json_array_size(checks); i++) {
        const char *const name = json_get_text(json_array_get(checks, i), "name");
        if (name[0] != '\0' && !is_check_name(name)) {
            add_unknown(report, &seen, name, "check");
        }
    }
    FOR_EACH(finding, report->findings, report->finding_count) {
        if (finding->code == FINDING_UNKNOWN) {
            add_unknown(report, &seen, finding->name, "finding");
        }
    }
    const bool any = seen.count > 0;
    text_list_free(&seen);
    return any;
}

/* A later version's finding may rest on what this one cannot read, so it stands unless it was made again. */
static void settle_replaced(Report *report, Finding *replaced, size_t count, bool from_later_version) {
    bool made[FINDING_COUNT];
    for (FindingCode code = 0; code < FINDING_COUNT; code++) {
        made[code] = has_finding(report, code);
    }
    FOR_EACH(finding, replaced, count) {
        if (from_later_version && finding->saved != NULL && finding->severity != SEVERITY_NOTE &&
            !made[finding->code] && !finding_kinds[finding->code].from_request) {
            *APPEND(report->findings, report->finding_count) = *finding;
        } else {
            record_free(&finding_fields, finding);
        }
    }
    free(replaced);
}

/* Saved findings of wrong data are kept, since some rest on nothing else in the report. Others are made
 * again. */
static void drop_repeats(Report *report, size_t recorded) {
    size_t kept = 0;
    for (size_t i = 0; i < report->finding_count; i++) {
        Finding *const finding = &report->findings[i];
        bool is_repeat = false;
        for (size_t k = recorded;
             i < recorded && finding->code == FINDING_CORRUPT && k < report->finding_count; k++) {
            is_repeat = is_repeat || strcmp(finding->message, report->findings[k].message) == 0;
        }
        if (is_repeat) {
            record_free(&finding_fields, finding);
        } else {
            report->findings[kept++] = *finding;
        }
    }
    report->finding_count = kept;
}

void judge(Report *report) {
    if (report_is_comparison(report)) {
        return; /* its findings rest on other reports */
    }
    report_clear_analysis(report);
    FOR_EACH(result, report->results, report->result_count) {
        (*result)->suspect = (*result)->explained = false;
    }
    FOR_EACH_DEVICE(device, report) {
        find_disproved_links(report, device);
    }
    FOR_EACH_RESULT(transfer, report, as_transfer) {
        /* Other tools do not say whether a cache served a copy. */
        transfer->cached |= report_is_imported(report) && fits_in_cache(report, &transfer->path);
        transfer->limit = transfer_limit(report, transfer);
    }
    Finding *replaced = NULL;
    size_t replaced_count = 0;
    size_t recorded = 0;
    FOR_EACH(finding, report->findings, report->finding_count) {
        *(is_recorded(report, finding) ? &report->findings[recorded++] : APPEND(replaced, replaced_count)) =
            *finding;
    }
    report->finding_count = recorded;
    run_checks(report);
    for (size_t i = recorded; i < report->finding_count; i++) {
        report->findings[i].from_check = true;
    }
    drop_repeats(report, recorded);
    settle_replaced(report, replaced, replaced_count, list_unknown_records(report));
    settle_findings(report);
    report_sort_findings(report);
    analyse_symmetry(report);
    analyse_sweeps(report);
    analyse_crossovers(report);
}
