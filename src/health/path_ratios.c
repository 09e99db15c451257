/* Checks that hold one figure of a path against another of the same path, or of its way back. */
#include "health/check.h"
#include "model/limits.h"

#include <math.h>

/* A rate, and the one that it should come near. NAN for a copy that the rule is not about. */
typedef struct {
    double rate, other;
} RatePair;

#define NO_RATES ((RatePair){NAN, NAN})

typedef struct {
    RatePair (*rates)(const CheckContext *context, const TransferResult *copy);
    double from_share, below_share; /* the ratios that give this finding */
    FindingCode code;
    const char *rate_words, *other_words;
} RatioRule;

typedef struct {
    const TransferResult *copy;
    RatePair rates;
    uint32_t count;
} WorstRatio;

static bool is_comparable(const Report *report, const TransferResult *copy) {
    const Path *const path = &copy->path;
    return result_is_ok(copy) && path_is_plain_copy(path) && path->mode.memory == MEMORY_PINNED &&
           flow_kind(&path->flow) != PATH_WITHIN_HOST && endpoint_is_judged(report, path->flow.from) &&
           endpoint_is_judged(report, path->flow.to) && transfer_is_large_enough(report, copy);
}

/* Adds a warning for the worst path of each GPU that breaks the rule, or one note for the worst of all. */
static const char *check_ratio(const CheckContext *context, const RatioRule *rule) {
    Report *const report = context->report;
    const bool is_note = finding_kinds[rule->code].severity == SEVERITY_NOTE;
    WorstRatio worst[DEVICE_MAX] = {{0}};
    bool compared = false;
    FOR_EACH_RESULT(copy, report, as_transfer) {
        const RatePair rates = is_comparable(report, copy) ? rule->rates(context, copy) : NO_RATES;
        const double share = rates.rate / rates.other;
        compared = compared || !isnan(share);
        if (share >= rule->from_share && share < rule->below_share) {
            WorstRatio *const own = &worst[is_note ? 0 : copy->path.flow.initiator.index];
            *own = own->count == 0 || share < own->rates.rate / own->rates.other
                       ? (WorstRatio){copy, rates, own->count}
                       : *own;
            own->count++;
        }
    }
    FOR_EACH(own, worst, report->device_count) {
        if (own->count > 0) {
            add_path_finding(
                report, rule->code, &own->copy->path.flow, " gets %.1f GB/s%s, and %.1f %s%s.",
                own->rates.rate, rule->rate_words, own->rates.other, rule->other_words,
                own->count > 1
                    ? label("; %u more path%s alike", own->count - 1, own->count > 2 ? "s are" : " is").text
                    : "");
        }
    }
    return compared ? NULL : NOT_APPLICABLE;
}

/* Whether this is the copy that judges its path, and no finding accounts for it. */
static bool is_unexplained(const CheckContext *context, const TransferResult *copy) {
    if (copy == NULL || copy->base.suspect || copy->base.explained) {
        return false;
    }
    const Flow *const flow = &copy->path.flow;
    const bool on_slow_link =
        flow_touches_host(flow) && context->gpus[gpu_of(context->report, copy)->id.index].host_link_share < 1;
    return !on_slow_link && copy == judged_copy(context->report, flow->from, flow->to);
}

/* The copy that differs from `like` only in the given method and initiator; or NULL. */
static const TransferResult *find_variant(const Report *report, const TransferResult *like, Method method,
                                          Endpoint initiator) {
    Path path = like->path;
    path.mode.method = method;
    path.flow.initiator = initiator;
    FOR_EACH_ON_PATH(copy, report, path.flow.from, path.flow.to) {
        if (result_is_ok(copy) && copy->path.bytes == path.bytes &&
            path_compare_series(&copy->path, &path) == 0) {
            return copy;
        }
    }
    return NULL;
}

static RatePair there_and_back(const CheckContext *context, const TransferResult *copy) {
    const TransferResult *const back = judged_copy(context->report, copy->path.flow.to, copy->path.flow.from);
    return is_unexplained(context, copy) && is_unexplained(context, back) && back != copy &&
                   back->path.flow.route == copy->path.flow.route
               ? (RatePair){rate_of(copy), rate_of(back)}
               : NO_RATES;
}

static RatePair pulled_and_pushed(const CheckContext *context, const TransferResult *copy) {
    const Flow *const flow = &copy->path.flow;
    const bool is_pulled = flow_kind(flow) == PATH_PEER && same_endpoint(flow->initiator, flow->to) &&
                           copy->path.mode.method == METHOD_ENGINE;
    const TransferResult *const pushed =
        is_pulled ? find_variant(context->report, copy, METHOD_ENGINE, flow->from) : NULL;
    return is_unexplained(context, pushed) ? (RatePair){rate_of(copy), rate_of(pushed)} : NO_RATES;
}

const char *check_symmetry(CheckContext *context) {
    const char *const outcome = check_ratio(
        context, &(RatioRule){there_and_back, 0, ASYMMETRY_SHARE, FINDING_ASYMMETRY, "", "the other way"});
    check_ratio(context, &(RatioRule){pulled_and_pushed, 0, PULLED_SHARE, FINDING_ASYMMETRY, " when pulled",
                                      "when pushed"});
    return outcome;
}

static RatePair kernel_and_engine(const CheckContext *context, const TransferResult *copy) {
    const Flow *const flow = &copy->path.flow;
    const bool is_kernel_on_link = copy->path.mode.method == METHOD_KERNEL &&
                                   !same_endpoint(flow->from, flow->to) && flow->route == ROUTE_DIRECT;
    const TransferResult *const engine =
        is_kernel_on_link ? find_variant(context->report, copy, METHOD_ENGINE, flow->initiator) : NULL;
    return engine == NULL || rate_of(engine) > engine->limit * LINK_CEILING_SHARE
               ? NO_RATES
               : (RatePair){rate_of(copy), rate_of(engine)};
}

const char *check_kernel_rates(CheckContext *context) {
    check_ratio(context, &(RatioRule){kernel_and_engine, 0, KERNEL_WARN_SHARE, FINDING_KERNEL_LOW,
                                      " by kernel", "by engine"});
    return check_ratio(context, &(RatioRule){kernel_and_engine, KERNEL_WARN_SHARE, KERNEL_SHARE,
                                             FINDING_KERNEL_SLOW, " by kernel", "by engine"});
}

static RatePair trough_and_median(const CheckContext *context, const TransferResult *copy) {
    return is_unexplained(context, copy) ? (RatePair){copy->base.summary.p5, rate_of(copy)} : NO_RATES;
}

const char *check_steady_rates(CheckContext *context) {
    return check_ratio(context, &(RatioRule){trough_and_median, 0, DIP_SHARE, FINDING_DIP,
                                             " in its slowest samples", "as a rule"});
}

const char *check_peer_access(CheckContext *context) {
    Report *const report = context->report;
    uint32_t staged = 0;
    bool any = false;
    bool wastes_nvlink = false;
    FOR_EACH_DEVICE(from, report) {
        FOR_EACH_DEVICE(to, report) {
            const TransferResult *const copy = from != to ? judged_copy(report, from->id, to->id) : NULL;
            any = any || copy != NULL;
            if (is_unexplained(context, copy) && copy->path.flow.route == ROUTE_STAGED &&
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
