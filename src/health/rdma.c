/* Checks the rate of RDMA through a port against the port's own rate, or else against like runs. */
#include "health/check.h"
#include "model/rdma_result.h"

#include <math.h>
#include <string.h>

/* Many times the ports of a host. It bounds the time. */
#define RUNS_MAX 256

static double gigabits(const RdmaResult *result) {
    return 8 * result->base.summary.median;
}

static bool is_same_test(const RdmaResult *a, const RdmaResult *b) {
    return strcmp(a->name, b->name) == 0 && a->both_ways == b->both_ways;
}

/* The best large size of each test on each port. */
static size_t gather_runs(const Report *report, const RdmaResult *runs[RUNS_MAX]) {
    size_t count = 0;
    FOR_EACH_RESULT(result, report, as_rdma) {
        size_t i = 0;
        while (i < count && !(is_same_test(runs[i], result) && strcmp(runs[i]->nic, result->nic) == 0)) {
            i++;
        }
        if (result_is_ok(result) && result->bytes >= RDMA_LARGE_BYTES && i < RUNS_MAX &&
            (i == count || gigabits(result) > gigabits(runs[i]))) {
            runs[i] = result;
            count = MAX(count, i + 1);
        }
    }
    return count;
}

static double port_rate(const Report *report, const char *id) {
    FOR_EACH(nic, report->nics, report->nic_count) {
        if (strcmp(nic->id, id) == 0 && nic->state == PORT_ACTIVE) {
            return nic->rate;
        }
    }
    return NAN;
}

const char *check_rdma_rates(CheckContext *context) {
    Report *const report = context->report;
    const RdmaResult *runs[RUNS_MAX];
    const size_t count = gather_runs(report, runs);
    const char *skipped = NOT_APPLICABLE;
    FOR_EACH_RESULT(result, report, as_rdma) {
        skipped = count == 0 ? "it ends below 64 KiB, where latency sets the rate" : NULL;
    }
    FOR_EACH(run, runs, count) {
        double best = 0;
        FOR_EACH(other, runs, count) {
            best = is_same_test(*run, *other) ? fmax(best, gigabits(*other)) : best;
        }
        const double port = port_rate(report, (*run)->nic);
        const double rate = gigabits(*run);
        const Label measure =
            port > 0 ? (rate < port * RDMA_SHARE ? label("on a port of %g Gb/s", port) : (Label){{0}})
            : rate < best * RDMA_SHARE   ? label("where another port gives %.1f", best)
            : rate < RDMA_LEAST_GIGABITS ? label("less than any RDMA port carries")
                                         : (Label){{0}};
        if (measure.text[0] != '\0') {
            Finding *const finding = report_add_finding(
                report, FINDING_RDMA_LOW, HOST, HOST, "RDMA %s through %s reaches %.1f Gb/s, %s.",
                (*run)->name, (*run)->nic[0] != '\0' ? (*run)->nic : "the NIC", rate, measure.text);
            text_assign(&finding->nic, "%s", (*run)->nic);
            finding->source = &(*run)->source;
        } else if (!(port > 0)) {
            skipped = "the rate of its port is not known";
        }
    }
    return skipped;
}
