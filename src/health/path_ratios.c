/* Checks that hold one figure of a path against another of the same path, or of its way back. */
#include "health/causes.h"
#include "health/check.h"
#include "model/limits.h"

#include <math.h>

/* The copy that judges the path, unless a finding already accounts for it. */
static const TransferResult *unexplained_copy(const CheckContext *context, Endpoint from, Endpoint to) {
    const Endpoint ends[] = {from, to};
    FOR_EACH(end, ends, COUNT_OF(ends)) {
        if (is_gpu(*end) &&
            (!endpoint_is_judged(context->report, *end) || context->gpus[end->index].host_explained ||
             context->gpus[end->index].peers_explained)) {
            return NULL;
        }
    }
    const TransferResult *const copy =
        is_gpu(from) || is_gpu(to) ? judged_copy(context->report, from, to) : NULL;
    return copy != NULL && !copy->base.suspect ? copy : NULL;
}

/* A rate, and the one that it should come near. Either may be NAN. */
typedef struct {
    double rate, other;
} RatePair;

typedef struct {
    RatePair (*rates)(const CheckContext *context, const TransferResult *copy);
    double least_share;
    FindingCode code;
    const char *rate_words, *other_words;
} RatioRule;

/* Adds one finding for the worst path that breaks the rule. */
static const char *check_ratio(const CheckContext *context, const RatioRule *rule) {
    Report *const report = context->report;
    const TransferResult *worst = NULL;
    RatePair least = {0};
    uint32_t count = 0;
    bool compared = false;
    FOR_HOST_AND_GPUS(from, report->device_count) {
        FOR_HOST_AND_GPUS(to, report->device_count) {
            const TransferResult *const copy = unexplained_copy(context, from, to);
            const RatePair pair = copy != NULL ? rule->rates(context, copy) : (RatePair){NAN, NAN};
            compared = compared || !isnan(pair.rate + pair.other);
            if (pair.rate < pair.other * rule->least_share &&
                (count++ == 0 || pair.rate / pair.other < least.rate / least.other)) {
                worst = copy;
                least = pair;
            }
        }
    }
    if (worst != NULL) {
        add_path_finding(
            report, rule->code, &worst->path.flow, " gets %.1f GB/s%s, and %.1f %s%s.", least.rate,
            rule->rate_words, least.other, rule->other_words,
            count > 1 ? label("; %u more path%s alike", count - 1, count > 2 ? "s are" : " is").text : "");
    }
    return compared ? NULL : NOT_APPLICABLE;
}

static RatePair there_and_back(const CheckContext *context, const TransferResult *copy) {
    const TransferResult *const back = unexplained_copy(context, copy->path.flow.to, copy->path.flow.from);
    return (RatePair){rate_of(copy),
                      back != NULL && back->path.flow.route == copy->path.flow.route ? rate_of(back) : NAN};
}

static RatePair pulled_and_pushed(const CheckContext *context, const TransferResult *pushed) {
    Path pulled = pushed->path;
    pulled.flow.initiator = pulled.flow.to;
    FOR_EACH_ON_PATH(copy, context->report, pulled.flow.from, pulled.flow.to) {
        if (flow_kind(&pulled.flow) == PATH_PEER && result_is_ok(copy) && copy->path.bytes == pulled.bytes &&
            path_compare_series(&copy->path, &pulled) == 0) {
            return (RatePair){rate_of(copy), rate_of(pushed)};
        }
    }
    return (RatePair){NAN, NAN};
}

const char *check_symmetry(CheckContext *context) {
    const char *const outcome = check_ratio(
        context, &(RatioRule){there_and_back, ASYMMETRY_SHARE, FINDING_ASYMMETRY, "", "the other way"});
    check_ratio(context, &(RatioRule){pulled_and_pushed, PULLED_SHARE, FINDING_ASYMMETRY, " when pulled",
                                      "when pushed"});
    return outcome;
}

static RatePair kernel_and_engine(const CheckContext *context, const TransferResult *copy) {
    const Flow *const flow = &copy->path.flow;
    const bool is_link = !same_endpoint(flow->from, flow->to) && flow->route == ROUTE_DIRECT;
    return (RatePair){
        is_link ? rate_of(best_copy(context->report, flow->from, flow->to, METHOD_KERNEL, flow->route)) : NAN,
        rate_of(copy)};
}

const char *check_kernel_rates(CheckContext *context) {
    return check_ratio(context, &(RatioRule){kernel_and_engine, KERNEL_SHARE, FINDING_KERNEL_SLOW,
                                             " by kernel", "by engine"});
}

static RatePair trough_and_median(const CheckContext *context, const TransferResult *copy) {
    (void)context;
    return (RatePair){copy->base.summary.p5, rate_of(copy)};
}

const char *check_steady_rates(CheckContext *context) {
    return check_ratio(context, &(RatioRule){trough_and_median, DIP_SHARE, FINDING_DIP,
                                             " in its slowest samples", "as a rule"});
}

const char *check_peer_access(CheckContext *context) {
    Report *const report = context->report;
    uint32_t staged = 0;
    bool any = false;
    bool wastes_nvlink = false;
    FOR_EACH_DEVICE(from, report) {
        FOR_EACH_DEVICE(to, report) {
            const TransferResult *const copy =
                from != to ? unexplained_copy(context, from->id, to->id) : NULL;
            any = any || copy != NULL;
            if (copy != NULL && copy->path.flow.route == ROUTE_STAGED &&
                !device_reaches(from, to, copy->path.mode.api)) {
                staged++;
                wastes_nvlink = wastes_nvlink || nvlink_limit(report, from->id, to->id) > 0;
            }
        }
    }
    if (staged > 0) {
        report_add_finding(report, FINDING_NO_PEER_ACCESS, HOST, HOST,
                           "%u path%s between GPUs had no peer access, and %s staged through the host%s.",
                           staged, plural(staged), staged > 1 ? "were" : "was",
                           wastes_nvlink ? ", although NVLinks are active: see that Fabric Manager runs"
                                         : "");
    }
    return any ? NULL : NOT_APPLICABLE;
}
