/* Checks a GPU's temperatures, its power limit, and what holds its clocks down. */
#include "health/check.h"

#include <math.h>
#include <string.h>

#define THROTTLED_BY_HARDWARE (THROTTLE_HARDWARE | THROTTLE_HARDWARE_HEAT | THROTTLE_POWER_BRAKE)

static double value_of(RealFact fact) {
    return IS_KNOWN(fact) && !fact.implausible ? fact.value : NAN;
}

static double hottest(const CheckContext *context) {
    const DeviceStatus *const status = &context->device->status;
    return fmax(value_of(status->temperature_celsius), value_of(status->highest_celsius));
}

static uint64_t reasons_seen(const DeviceStatus *status) {
    return status->throttle_reasons.value | status->throttle_reasons_loaded.value;
}

static Label at_temperature(double celsius) {
    return isnan(celsius) ? (Label){{0}} : label(", at %.0f C", celsius);
}

/* Cool GPUs have been seen with the flag for heat, so it needs a second sign. */
static bool is_slowed_by_software(const CheckContext *context) {
    const DeviceStatus *const status = &context->device->status;
    const bool is_working = (status->throttle_reasons.value & (THROTTLE_IDLE | THROTTLE_POWER_CAP)) == 0 &&
                            gpu_is_busy(context->device);
    const bool is_slow =
        value_of(status->sm_clock_mhz) < FULL_CLOCK_SHARE * value_of(status->sm_clock_max_mhz);
    return (reasons_seen(status) & THROTTLE_SOFTWARE_HEAT) != 0 &&
           (!(hottest(context) < COOL_CELSIUS) || (is_working && is_slow) ||
            value_of(status->memory_temperature_celsius) >= value_of(status->memory_slowdown_celsius));
}

const char *check_slowdown(CheckContext *context) {
    const Device *const device = context->device;
    const DeviceStatus *const status = &device->status;
    const uint64_t hardware = reasons_seen(status) & THROTTLED_BY_HARDWARE;
    const bool was_read_twice = IS_KNOWN(status->throttle_reasons_loaded);
    const uint64_t lasting = IS_KNOWN(status->throttle_reasons_lasting)
                                 ? status->throttle_reasons_lasting.value
                                 : status->throttle_reasons.value & status->throttle_reasons_loaded.value;
    const bool is_certain =
        (hardware & ~(uint64_t)THROTTLE_HARDWARE) != 0 || (lasting & THROTTLE_HARDWARE) != 0;
    if (is_certain || (hardware != 0 && !was_read_twice)) {
        add_gpu_finding(
            context,
            is_certain && gpu_market(device) == MARKET_DATA_CENTRE ? FINDING_SLOWDOWN : FINDING_THROTTLED,
            " is slowed by its hardware, for %s%s.",
            (hardware & THROTTLE_HARDWARE_HEAT) != 0 ? "heat"
            : (hardware & THROTTLE_POWER_BRAKE) != 0 ? "the power brake, which the system's supply applies"
                                                     : "an alarm",
            at_temperature(hottest(context)).text);
    } else if (is_slowed_by_software(context)) {
        add_gpu_finding(context, FINDING_THROTTLED, " is slowed by its driver for heat%s.",
                        at_temperature(hottest(context)).text);
    }
    return IS_KNOWN(status->throttle_reasons) ? NULL : device->nvidia ? why_unread(context) : NOT_APPLICABLE;
}

const char *check_temperature(CheckContext *context) {
    const DeviceStatus *const status = &context->device->status;
    const double celsius = hottest(context);
    const double threshold = value_of(status->slowdown_celsius);
    const bool is_confirmed = !status->thresholds_from_margin ||
                              (reasons_seen(status) & (THROTTLED_BY_HARDWARE | THROTTLE_SOFTWARE_HEAT)) != 0;
    if (celsius >= threshold && is_confirmed) {
        add_gpu_finding(context,
                        gpu_market(context->device) == MARKET_LAPTOP ? FINDING_THROTTLED : FINDING_TOO_HOT,
                        " reached %.0f C; its hardware slows it from %.0f C.", celsius, threshold);
    }
    const bool lacks_threshold =
        (isnan(threshold) || (celsius >= threshold && !is_confirmed)) && report_is_imported(context->report);
    if (lacks_threshold && celsius >= HOT_CELSIUS) {
        add_gpu_finding(context, FINDING_THROTTLED, " is at %.0f C, where most GPUs slow down.", celsius);
    }
    const double memory = value_of(status->memory_temperature_celsius);
    if (memory >= value_of(status->memory_slowdown_celsius)) {
        /* AMD's threshold is the critical one, and NVIDIA's is where software starts to slow the card. */
        add_gpu_finding(context, context->device->nvidia ? FINDING_THROTTLED : FINDING_TOO_HOT,
                        " has memory at %.0f C, and is slowed from %.0f C.", memory,
                        status->memory_slowdown_celsius.value);
    }
    return status->temperature_celsius.implausible                    ? "its sensor gives an absurd value"
           : isnan(celsius) || (isnan(threshold) && !lacks_threshold) ? why_unread(context)
           : celsius >= threshold && !is_confirmed ? "its thermal margin and its clocks disagree"
                                                   : NULL;
}

/* Cards of one name from different makers have different limits, but then their defaults differ too. */
static bool shares_power_design(const Device *a, const Device *b) {
    return strcmp(a->name, b->name) == 0 && same_limit(value_of(a->status.default_power_limit_watts),
                                                       value_of(b->status.default_power_limit_watts));
}

const char *check_power_limit(CheckContext *context) {
    const Device *const device = context->device;
    const double limit = value_of(device->status.power_limit_watts);
    const double usual = value_of(device->status.default_power_limit_watts);
    double best = limit;
    bool is_first = true;
    FOR_EACH_DEVICE(other, context->report) {
        if (shares_power_design(device, other)) {
            best = fmax(best, value_of(other->status.power_limit_watts));
            is_first = is_first && !(other < device && other->selected);
        }
    }
    /* A sibling that was raised above the default does not make this one slow. */
    if (limit > 0 && limit < fmin(best, usual) * POWER_SHARE_OF_SIBLING) {
        add_gpu_finding(context, FINDING_POWER_LIMIT,
                        " is limited to %.0f W, where a like GPU may draw %.0f W.", limit, best);
    } else if (limit > 0 && best < usual * POWER_SHARE_OF_SIBLING && is_first) {
        add_gpu_finding(context, FINDING_POWER_CAPPED,
                        " is limited to %.0f W of its default %.0f W, and no like GPU may draw more.", limit,
                        usual);
    }
    return limit > 0 ? NULL : gpu_market(device) == MARKET_LAPTOP ? NOT_APPLICABLE : why_unread(context);
}
