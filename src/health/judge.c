#include "health/judge.h"

#include "health/health.h"

#include <stdlib.h>
#include <string.h>

/* Findings that the judge cannot make again stay, unless new expectations replace them. */
static void forget_conclusions(Report *report, const Expectations *expectations) {
    const bool expects = expectations != NULL && expects_anything(expectations);
    size_t kept = 0;
    for (size_t i = 0; i < report->finding_count; i++) {
        const Finding *const finding = &report->findings[i];
        const FindingKind *const kind = &finding_kinds[finding->code];
        const bool was_read = report->origin[0] != '\0' && finding->code == FINDING_CORRUPT;
        if (was_read || (kind->from_request && !(expects && kind->exit_code == EXIT_FAULT))) {
            report->findings[kept++] = *finding;
        }
    }
    report->finding_count = kept;
    for (; report->sweep_count > 0; report->sweep_count--) {
        free(report->sweeps[report->sweep_count - 1].results);
    }
}

static bool comes_before(const Finding *a, const Finding *b) {
    const Severity severities[] = {finding_kinds[a->code].severity, finding_kinds[b->code].severity};
    return severities[0] != severities[1] ? severities[0] > severities[1] : a->code < b->code;
}

/* Stable, so that findings of one kind stay in the order of their GPUs. */
static void sort_findings(Report *report) {
    Finding *const sorted = allocate(report->finding_count, sizeof *sorted);
    for (size_t i = 0; i < report->finding_count; i++) {
        size_t rank = 0;
        for (size_t k = 0; k < report->finding_count; k++) {
            rank += comes_before(&report->findings[k], &report->findings[i]) ||
                    (k < i && report->findings[k].code == report->findings[i].code);
        }
        sorted[rank] = report->findings[i];
    }
    for (size_t i = 0; i < report->finding_count; i++) {
        report->findings[i] = sorted[i];
    }
    free(sorted);
}

void judge(Report *report, const Expectations *expectations) {
    if (report->comparison != NULL) {
        return; /* its findings rest on other reports */
    }
    forget_conclusions(report, expectations);
    for (size_t i = 0; i < report->result_count; i++) {
        Result *const result = &report->results[i];
        result->cached |= report->origin[0] != '\0' && fits_in_cache(report, result);
        result->limit = result_limit(report, result);
        result->suspect = false;
    }
    judge_symmetry(report);
    judge_sweeps(report);
    judge_crossovers(report);
    judge_troubles(report);
    if (!report->describes_only) {
        judge_health(report, expectations != NULL ? expectations : &(Expectations){0});
    }
    sort_findings(report);
}
