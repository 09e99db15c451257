#include "health/run_checks.h"

#include "health/check.h"
#include "health/citations.h"
#include "health/judge.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    const char *name;
    CheckScope scope;
    uint32_t needs;
    CheckFunction *run;
} Check;

static const Check checks[] = {
#define CHECK(...) {__VA_ARGS__},
#include "health/check_table.h"
#undef CHECK
};

static void add_transfer(CheckContext *context, TransferResult *transfer) {
    *APPEND(context->transfers, context->transfer_count) = transfer;
    const Flow *const flow = &transfer->path.flow;
    const Endpoint ends[] = {flow->from, flow->to};
    FOR_EACH(end, ends, COUNT_OF(ends)) {
        if (is_gpu(*end)) {
            context->gpus[end->index].has_figure |= result_is_ok(transfer);
            context->gpus[end->index].has_fault |= cause_is_fault(transfer->base.cause);
        }
    }
    if (is_gpu(flow->initiator)) {
        GpuState *const gpu = &context->gpus[flow->initiator.index];
        gpu->has_placement |= flow->numa_node != NO_NODE && transfer->details.landed_node != NO_NODE;
        gpu->misplaced =
            gpu->misplaced == NULL && transfer_is_misplaced(transfer) ? transfer : gpu->misplaced;
    }
}

static const char *unmet_machine_need(const CheckContext *context, const Check *check) {
    const Report *const report = context->report;
    const uint32_t needs = check->needs;
    if (((needs & (NEEDS_RUN | NEEDS_TRANSFERS)) != 0 && report->describes_only) ||
        ((needs & FOR_JOBS) == 0 && report->job.is_whole_run) ||
        ((needs & NEEDS_VERDICT) != 0 && !report->is_check) ||
        ((needs & NEEDS_TRANSFERS) != 0 && report->request.passive)) {
        return NOT_APPLICABLE;
    }
    if ((needs & ESSENTIAL) != 0 && report->request.passive) {
        return check->scope == SCOPE_PAIR && report->device_count < 2 ? NOT_APPLICABLE
                                                                      : excuses[EXCUSE_PASSIVE];
    }
    return check->scope != SCOPE_MACHINE && report->device_count == 0       ? "there is no GPU"
           : (needs & NEEDS_TRANSFERS) != 0 && context->transfer_count == 0 ? "no transfer was measured"
                                                                            : NULL;
}

/* Turns the finding into a note if --ignore accepts it. Returns what it makes of its check: a note is no
 * blemish, unless it withholds the verdict. */
static CheckOutcome settle(const Report *report, Finding *finding) {
    if (is_ignored(report, finding)) {
        finding->ignored = true;
        finding->severity = SEVERITY_NOTE;
        finding->exit_code = EXIT_OK;
    }
    return finding->severity == SEVERITY_FAIL                                    ? OUTCOME_FAIL
           : finding->severity == SEVERITY_WARN || finding->exit_code != EXIT_OK ? OUTCOME_WARN
                                                                                 : OUTCOME_PASS;
}

/* Gives what a vendor asks for when a part is returned. The PCI address is already in each GPU's title. */
static void name_parts(const Report *report, Finding *finding) {
    const bool is_grave = finding->severity > SEVERITY_NOTE && finding_is_about(finding, ABOUT_HARDWARE);
    FOR_EACH(gpu, finding->devices, is_grave && finding->device_count <= 2 ? finding->device_count : 0) {
        const LongLabel part = describe_part(&report_device(report, *gpu)->part);
        if (part.text[0] != '\0') {
            text_extend(&finding->message, " Part%s%s: %s.", finding->device_count > 1 ? " of " : "",
                        finding->device_count > 1 ? endpoint_name(*gpu).text : "", part.text);
        }
    }
}

static void add_record(CheckContext *context, const Check *check, Endpoint device, CheckOutcome gravest,
                       const char *skipped) {
    Report *const report = context->report;
    if (!report->is_check || (skipped == NOT_APPLICABLE && gravest == OUTCOME_PASS)) {
        return;
    }
    CheckRecord *const record = APPEND_RECORD(report->checks, report->check_count, check_record_fields);
    text_assign(&record->name, "%s", check->name);
    record->device = device;
    record->outcome = gravest == OUTCOME_PASS && skipped != NULL ? OUTCOME_SKIPPED : gravest;
    text_assign(&record->reason, "%s", record->outcome == OUTCOME_SKIPPED ? skipped : "");

    bool is_gap =
        skipped != NULL && skipped != NOT_APPLICABLE && (check->needs & ESSENTIAL) != 0 && is_gpu(device);
    FOR_EACH(excuse, excuses, EXCUSE_COUNT) {
        is_gap = is_gap && skipped != *excuse;
    }
    if (is_gap && context->gpus[device.index].unjudged_check == NULL) {
        context->gpus[device.index].unjudged_check = check->name;
        context->gpus[device.index].unjudged_reason = skipped;
    }
}

/* `device` is NULL for the machine. */
static void run_once(CheckContext *context, const Check *check, const Device *device) {
    Report *const report = context->report;
    const size_t first = report->finding_count;
    const char *skipped = device != NULL ? unmet_gpu_need(device, check->needs) : NULL;
    context->device = device;
    skipped = skipped != NULL ? skipped : check->run(context);
    if (device != NULL && skipped == NULL && (check->needs & READING) != 0) {
        context->gpus[device->id.index].has_reading = true;
    }
    CheckOutcome gravest = OUTCOME_PASS;
    for (size_t i = first; i < report->finding_count; i++) {
        report->findings[i].check = check->name;
        const CheckOutcome outcome = settle(report, &report->findings[i]);
        gravest = MAX(gravest, outcome);
    }
    add_record(context, check, device != NULL ? device->id : NO_ENDPOINT, gravest, skipped);
}

/* A finding counts for the GPUs that it names. One that names none counts for all in a judged pair. */
static void run_on_pairs(CheckContext *context, const Check *check) {
    Report *const report = context->report;
    const size_t first = report->finding_count;
    check->run(context);
    CheckOutcome gravest[DEVICE_MAX] = {OUTCOME_PASS};
    CheckOutcome shared = OUTCOME_PASS;
    for (size_t i = first; i < report->finding_count; i++) {
        Finding *const finding = &report->findings[i];
        finding->check = check->name;
        const CheckOutcome outcome = settle(report, finding);
        shared = finding->device_count == 0 ? MAX(shared, outcome) : shared;
        FOR_EACH(gpu, finding->devices, finding->device_count) {
            gravest[gpu->index] = MAX(gravest[gpu->index], outcome);
        }
    }
    for (size_t i = 0; i < report->device_count; i++) {
        const char *const skipped = context->gpus[i].pairs_skipped;
        add_record(context, check, gpu_endpoint(i), skipped == NULL ? MAX(gravest[i], shared) : gravest[i],
                   skipped);
    }
}

/* Runs the device checks that have waited, GPU by GPU, so that findings come in the order of their GPUs. */
static void run_on_devices(CheckContext *context, const Check *const *waiting, size_t count) {
    FOR_EACH_DEVICE(device, context->report) {
        for (size_t i = 0; i < count; i++) {
            run_once(context, waiting[i], device);
        }
    }
}

void settle_findings(Report *report) {
    FOR_EACH(finding, report->findings, report->finding_count) {
        settle(report, finding);
    }
}

const char *check_name(size_t index) {
    return index < COUNT_OF(checks) ? checks[index].name : NULL;
}

bool is_check_name(const char *name) {
    FOR_EACH(check, checks, COUNT_OF(checks)) {
        if (strcmp(check->name, name) == 0) {
            return true;
        }
    }
    return false;
}

void run_checks(Report *report) {
    CheckContext context = {.report = report};
    FOR_EACH_RESULT(transfer, report, as_transfer) {
        add_transfer(&context, transfer);
    }
    FOR_EACH(gpu, context.gpus, DEVICE_MAX) {
        gpu->host_link_share = 1;
    }
    settle_findings(report);
    const size_t recorded = report->finding_count;
    const Check *waiting[COUNT_OF(checks)];
    size_t waiting_count = 0;
    FOR_EACH(check, checks, COUNT_OF(checks)) {
        const char *const unmet = unmet_machine_need(&context, check);
        if (check->scope != SCOPE_DEVICE) {
            run_on_devices(&context, waiting, waiting_count);
            waiting_count = 0;
        }
        if (unmet != NULL) {
            add_record(&context, check, NO_ENDPOINT, OUTCOME_PASS, unmet);
        } else if (check->scope == SCOPE_DEVICE) {
            waiting[waiting_count++] = check;
        } else if (check->scope == SCOPE_PAIR) {
            run_on_pairs(&context, check);
        } else {
            run_once(&context, check, NULL);
        }
    }
    run_on_devices(&context, waiting, waiting_count);
    for (size_t i = recorded; i < report->finding_count; i++) {
        name_parts(report, &report->findings[i]);
        cite_sources(report, &report->findings[i]);
    }
    free(context.transfers);
}
