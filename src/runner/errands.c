#include "runner/errands.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    Session *session;
    Error lost[DEVICE_MAX + 1]; /* from HOST on: why nothing more can be measured there */
    const Errand *hung;         /* the latest that hung, if others share its target */
    Outcome outcome;
} Run;

/* Until the readings are summarised, `cycles` sums the length of a cycle over their samples. */
static void record(Reading *reading, const Outcome *outcome) {
    for (uint32_t i = 0; i < outcome->count; i++) {
        *APPEND(reading->samples, reading->sample_count) = outcome->samples[i];
    }
    reading->cycles = fmax(reading->cycles, 0) + outcome->cycle_ns * outcome->count;
    json_object_update(reading->facts, outcome->facts);
    json_decref(outcome->facts);
    reading->bytes = outcome->bytes > 0 ? outcome->bytes : reading->bytes;
}

static void run_errand(Run *run, const Errand *errand, double done) {
    const Report *const report = run->session->report;
    Reading *const reading = &report->readings[errand->reading];
    WorkerHandle *const worker = &run->session->workers[reading->device == HOST ? API_CPU : API_CUDA];
    Task task = errand->task;
    task.device = task.device == HOST ? HOST : report->devices[task.device].index[API_CUDA];
    task.peer = task.peer == HOST ? HOST : report->devices[task.peer].index[API_CUDA];
    task.confidential = report->confidential;
    worker->activity = label("%s", reading->name);
    worker->done = done;
    Error *const lost = &run->lost[reading->device - HOST];
    Error error = *lost;
    if (run->hung != NULL && errand->shares_target &&
        strcmp(errand->task.target, run->hung->task.target) == 0) {
        error_set(&error, CAUSE_HUNG, "%s", report->readings[run->hung->reading].reason);
    }

    const bool ok = error.cause == CAUSE_NONE &&
                    worker_probe(worker, &task, errand->extra_seconds, &run->outcome, &error);
    if (ok) {
        record(reading, &run->outcome);
        return;
    }
    if (error.cause == CAUSE_STOPPED || worker->step.kind <= STEP_OPENING) {
        *lost = error;
    }
    if (error.cause == CAUSE_HUNG && errand->shares_target) {
        run->hung = errand;
    }
    /* An earlier pass stands, unless this one found a fault. */
    if (reading->sample_count == 0 || cause_is_fault(error.cause)) {
        reading_fail(reading, &error);
    }
}

void session_run_errands(Session *session, Errands *errands) {
    Run *const run = allocate(1, sizeof *run);
    run->session = session;
    size_t total = 0;
    for (size_t i = 0; i < errands->count; i++) {
        total += errands->items[i].passes;
    }
    for (size_t pass = 0, done = 0; done < total; pass++) {
        for (const Errand *errand = errands->items; errand < errands->items + errands->count; errand++) {
            if (pass < errand->passes && reading_is_ok(&session->report->readings[errand->reading])) {
                run_errand(run, errand, (double)done / (double)total);
            }
            done += pass < errand->passes;
        }
    }
    for (size_t i = 0; i < errands->count; i++) {
        Reading *const reading = &session->report->readings[errands->items[i].reading];
        reading_summarise(reading);
        reading->cycles = reading->cycles > 0
                              ? reading->summary.median * (double)reading->sample_count / reading->cycles
                              : NAN;
    }
    free(run);
    free(errands->items);
    *errands = (Errands){.report = errands->report};
}
