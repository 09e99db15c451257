/* Checks the test of all memory, and the burn. */
#include "health/causes.h"
#include "health/check.h"

#include <inttypes.h>
#include <math.h>

/* A report rounds its times. */
#define ROUNDING_SHARE 0.9999

static bool has_same_finding(const CheckContext *context, FindingCode code) {
    FOR_EACH(finding, context->report->findings, context->report->finding_count) {
        if (finding->code == code && finding_names(finding, context->device->id)) {
            return true;
        }
    }
    return false;
}

/* A GPU that would not open, or a run that was stopped, has been reported with the copies. */
static void report_failure(CheckContext *context, Result *result, Api api, const char *test) {
    static const FindingCode codes[CAUSE_COUNT] = {
        [CAUSE_BUSY] = FINDING_BUSY,     [CAUSE_NO_WORKER] = FINDING_NO_WORKER,
        [CAUSE_HUNG] = FINDING_HUNG,     [CAUSE_CRASHED] = FINDING_CRASHED,
        [CAUSE_FAILED] = FINDING_FAILED, [CAUSE_STOPPED] = FINDING_STOPPED};
    const Cause cause = result->cause;
    result->explained = true;
    if (cause < CAUSE_BUSY || cause == CAUSE_CORRUPT ||
        (cause == CAUSE_STOPPED ? has_finding(context->report, FINDING_STOPPED)
                                : has_same_finding(context, codes[cause]))) {
        return;
    }
    Finding *const finding =
        add_gpu_finding(context, codes[cause], " did not finish %s: %s.", test, result->reason);
    if (cause == CAUSE_FAILED) {
        advise_on_error(finding, api, result->error_code);
    }
}

static void report_corruption(CheckContext *context, const Result *result, const char *when) {
    text_assign(
        &add_gpu_finding(context, FINDING_CORRUPT, " has bad memory%s: %s.", when, result->reason)->advice,
        "Trust no result from this GPU. Undo any overclock, reset it so that it can replace the rows, and "
        "return it if the fault stays.");
}

static const char *why_untested(const CheckContext *context) {
    return context->gpus[context->device->id.index].has_figure ? "this run or its API has no such test"
                                                               : "it made no copy";
}

const char *check_memory_cells(CheckContext *context) {
    const Device *const device = context->device;
    FOR_EACH_RESULT(test, context->report, as_memory) {
        if (!same_endpoint(test->device, device->id)) {
            continue;
        }
        report_failure(context, &test->base, test->api, "the test of its memory");
        if (test->base.cause == CAUSE_CORRUPT) {
            report_corruption(context, &test->base, "");
        } else if (test->slowest_share < UNEVEN_MEMORY_SHARE && !test->is_shared && !gpu_is_slice(device)) {
            add_gpu_finding(context, FINDING_MEMORY_UNEVEN,
                            " has memory at offset 0x%" PRIx64 " that runs at %.0f%% of the rest.",
                            test->slowest_offset, 100 * test->slowest_share);
        }
        return result_is_ok(test) ? NULL : test->base.reason;
    }
    return device->software                      ? NOT_APPLICABLE
           : context->report->request.passive    ? excuses[EXCUSE_PASSIVE]
           : gpu_is_busy(device)                 ? "the GPU was busy"
           : report_is_imported(context->report) ? why_unread(context)
                                                 : why_untested(context);
}

static void report_wrong_results(CheckContext *context, const BurnResult *burn) {
    const Label when = label(", after %.0f s of the burn", burn->seconds);
    if (burn->miscalculations > 0) {
        add_gpu_finding(context, FINDING_MISCALCULATED, " got %" PRIu64 " wrong answer%s%s.",
                        burn->miscalculations, plural(burn->miscalculations), when.text);
    }
    if (burn->link_corrupted) {
        Report *const report = context->report;
        const Endpoint other = is_gpu(burn->peer) ? burn->peer : HOST;
        report_add_finding(report, FINDING_CORRUPT, burn->device, other,
                           "Copies between %s and %s delivered wrong data%s: %s.",
                           endpoint_title(report, burn->device).text, endpoint_title(report, other).text,
                           when.text, burn->base.reason);
    } else if (burn->faults.words > 0 || burn->miscalculations == 0) {
        report_corruption(context, &burn->base, when.text);
    }
}

/* A GPU that was given less power is meant to be slower, and has a finding for that. */
static bool may_be_compared(const Device *device, const Device *other) {
    return gpus_are_alike(device, other) && other->status.power_limit_watts.value * POWER_SHARE_OF_SIBLING <=
                                                device->status.power_limit_watts.value;
}

static void check_burn_rates(CheckContext *context, const BurnResult *burn) {
    const Device *const device = context->device;
    double best_rate = 0;
    double best_teraflops = 0;
    FOR_EACH_RESULT(other, context->report, as_burn) {
        if (result_is_ok(other) && is_gpu(other->device) && other->api == burn->api &&
            may_be_compared(device, report_device(context->report, other->device))) {
            best_rate = fmax(best_rate, other->final_rate);
            best_teraflops = fmax(best_teraflops, other->teraflops);
        }
    }
    const FindingCode code =
        gpu_market(device) == MARKET_DATA_CENTRE && !device->integrated && !gpu_is_slice(device)
            ? FINDING_BURN_SLOW
            : FINDING_BURN_LOW;
    Finding *finding = NULL;
    if (burn->final_rate < burn->settled_rate * BURN_RATE_SHARE) {
        finding = add_gpu_finding(context, code, " ended the burn at %.0f GB/s, down from %.0f.",
                                  burn->final_rate, burn->settled_rate);
    } else if (burn->final_rate < best_rate * BURN_RATE_SHARE) {
        finding = add_gpu_finding(context, code, " ended the burn at %.0f GB/s, where a like GPU gave %.0f.",
                                  burn->final_rate, best_rate);
    } else if (burn->teraflops < best_teraflops * BURN_ARITHMETIC_SHARE) {
        finding = add_gpu_finding(context, code, " calculated at %.1f TFLOP/s, where a like GPU gave %.1f.",
                                  burn->teraflops, best_teraflops);
    }
    if (finding != NULL) {
        add_gpu_causes(finding, device, false);
    }
}

static const char *check_burn_result(CheckContext *context, BurnResult *burn) {
    const double wanted = context->report->request.burn_seconds;
    report_failure(context, &burn->base, burn->api, "the burn");
    if (burn->base.cause == CAUSE_CORRUPT) {
        report_wrong_results(context, burn);
    } else if (burn->stopped_celsius > 0) {
        add_gpu_finding(context, FINDING_TOO_HOT,
                        " reached %.0f C, near where it shuts down, so its burn was stopped after %.0f s.",
                        burn->stopped_celsius, burn->seconds);
    } else if (result_is_ok(burn)) {
        check_burn_rates(context, burn);
        if (!(burn->seconds >= wanted * ROUNDING_SHARE) && wanted > 0) {
            add_gpu_finding(context, FINDING_STOPPED, " has had %.0f s of its %.0f s burn.",
                            floor(fmax(burn->seconds, 0)), wanted);
        }
    }
    return result_is_ok(burn) || burn->base.cause >= CAUSE_BUSY || burn->stopped_celsius > 0
               ? NULL
               : burn->base.reason;
}

const char *check_burn(CheckContext *context) {
    const Device *const device = context->device;
    if (!(context->report->request.burn_seconds > 0) || device->software) {
        return NOT_APPLICABLE;
    }
    const char *reason = gpu_is_busy(device) ? "the GPU was busy" : why_untested(context);
    FOR_EACH_RESULT(burn, context->report, as_burn) {
        reason = same_endpoint(burn->device, device->id) ? check_burn_result(context, burn) : reason;
    }
    /* A burn that was asked for is essential. */
    GpuState *const state = &context->gpus[device->id.index];
    if (reason != NULL && state->unjudged_check == NULL) {
        state->unjudged_check = "burn";
        state->unjudged_reason = reason;
    }
    return reason;
}
