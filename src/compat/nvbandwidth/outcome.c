/* What a measured test comes to: the totals of its matrices, and its status. */
#include "compat/nvbandwidth/nvbandwidth.h"

#include <math.h>

NvTotals case_totals(const NvRun *run, const NvCase *test, uint32_t matrix) {
    NvTotals totals = {.least = INFINITY};
    uint32_t figures = 0;
    for (Ordinal i = 0; i < case_cell_count(test, run->compat); i++) {
        const NvCell cell = case_cell(run, test, matrix, i);
        const double counted = isnan(cell.value) ? 0 : cell.value;
        totals.sum += counted;
        totals.least = MIN(totals.least, counted);
        totals.most = MAX(totals.most, counted);
        totals.variation = fmax(totals.variation, cell.variation);
        figures += counted > 0;
        for (uint32_t flow = 0; cell.job != NULL && flow < cell.job->flow_count; flow++) {
            const TransferResult *const transfer = transfer_job_result(cell.job, flow);
            totals.has_fault |= compat_is_failure(transfer);
            if (totals.unsupported == NULL && transfer->base.cause == CAUSE_UNSUPPORTED) {
                totals.unsupported = transfer->base.reason;
            }
        }
    }
    totals.average = figures > 0 ? totals.sum / figures : 0;
    return totals;
}

/* A test is also waived if this machine cannot run any of it, for example without kernels. */
NvOutcome case_outcome(const NvRun *run, const NvCase *test) {
    if (test == NULL) {
        return (NvOutcome){STATUS_UNKNOWN, NULL};
    }
    const char *const waiver = case_waiver(run, test);
    if (waiver != NULL) {
        return (NvOutcome){STATUS_WAIVED, waiver};
    }
    const NvTotals totals = case_totals(run, test, 0);
    if (totals.has_fault || totals.most > 0) {
        return (NvOutcome){totals.has_fault ? STATUS_FAULTY : STATUS_PASSED, NULL};
    }
    return (NvOutcome){STATUS_WAIVED,
                       totals.unsupported != NULL ? totals.unsupported : "these GPUs have no peer access"};
}
