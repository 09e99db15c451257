/* Checks a GPU's own memory: its limit against like GPUs and its model, and its rate against all three,
 * or else against its links. */
#include "health/causes.h"
#include "health/siblings.h"

#include <math.h>
#include <string.h>

/* Cards of one name but other sizes of memory may have other buses. ECC changes the size by less than this.
 */
#define SAME_SIZE_SHARE 0.1
/* Below this size, the cost of starting a copy hides a slow memory. That cost is at most about this. */
#define SMALL_COPY_BYTES (16 * MIB)
#define LAUNCH_SECONDS 5e-6

static bool is_same_card(const Device *a, const Device *b) {
    const double sizes[] = {(double)MAX(a->memory_bytes, a->status.memory_total_bytes.value),
                            (double)MAX(b->memory_bytes, b->status.memory_total_bytes.value)};
    return a != b && strcmp(a->name, b->name) == 0 && fabs(sizes[0] - sizes[1]) <= SAME_SIZE_SHARE * sizes[0];
}

/* Without an API the width of the bus is unknown, but like cards have like clocks. */
static const char *compare_clocks(CheckContext *context) {
    const Device *const device = context->device;
    const RealFact own = device->status.memory_clock_max_mhz;
    double sibling = 0;
    FOR_EACH_DEVICE(other, context->report) {
        const RealFact theirs = other->status.memory_clock_max_mhz;
        sibling = is_same_card(device, other) && !theirs.implausible ? fmax(sibling, theirs.value) : sibling;
    }
    if (own.value > 0 && own.value < sibling * LIMIT_SHARE_OF_SIBLING) {
        add_gpu_finding(context,
                        gpu_market(device) == MARKET_DATA_CENTRE && device->nvidia ? FINDING_MEMORY_LIMIT
                                                                                   : FINDING_MEMORY_LOW,
                        " has a memory clock of at most %.0f MHz, where a like GPU has %.0f.", own.value,
                        sibling);
    }
    return !(own.value > 0) || own.implausible ? why_unread(context) : sibling > 0 ? NULL : NOT_APPLICABLE;
}

const char *check_memory_clock(CheckContext *context) {
    const Device *const device = context->device;
    const GpuModel *const model = gpu_model_of(device);
    if (gpu_is_slice(device)) {
        return NOT_APPLICABLE;
    }
    if (!(device->memory_limit > 0)) {
        return compare_clocks(context);
    }
    double sibling = 0;
    FOR_EACH_DEVICE(other, context->report) {
        if (is_same_card(device, other)) {
            sibling = fmax(sibling, other->memory_limit);
        }
    }
    const double of_model = model != NULL ? model->memory_rate : 0;
    const bool trails_sibling = device->memory_limit < sibling * LIMIT_SHARE_OF_SIBLING;
    if (trails_sibling || device->memory_limit < of_model * LIMIT_SHARE_OF_MODEL) {
        add_gpu_finding(context,
                        gpu_market(device) == MARKET_DATA_CENTRE ? FINDING_MEMORY_LIMIT : FINDING_MEMORY_LOW,
                        " has a memory clock and bus for %.0f GB/s, where %s has %.0f.", device->memory_limit,
                        trails_sibling ? "a like GPU" : "its model", trails_sibling ? sibling : of_model);
    }
    return sibling > 0 || of_model > 0 ? NULL : "there is no like GPU, and its model's is not known";
}

static void report_rate(CheckContext *context, FindingCode code, TransferResult *copy, Label measure) {
    const Device *const device = context->device;
    const bool may_save_power =
        gpu_market(device) == MARKET_LAPTOP && !(rate_of(copy) < copy->limit * POWER_SAVING_SHARE);
    /* Another tool's figure may have had company. */
    const bool may_only_warn =
        may_save_power || (report_is_imported(context->report) && code == FINDING_MEMORY_SLOW);
    Finding *const finding =
        add_gpu_finding(context, may_only_warn ? FINDING_MEMORY_LOW : code,
                        " copies within its memory at %.1f GB/s, %s.", rate_of(copy), measure.text);
    copy->base.suspect |= finding->severity == SEVERITY_FAIL;
    add_gpu_causes(finding, device, false);
    add_unknown_load(finding, context->report, device);
    if (may_save_power && context->report->host.on_battery.value) {
        text_extend(&finding->message, " The machine is on battery.");
    }
}

/* The slower of engine and kernel, if it is far slower. Only some APIs' engines can reach the memory's rate.
 */
static TransferResult *lagging_method(const Report *report, const TransferResult *best) {
    const Endpoint gpu = best->path.flow.from;
    const Method other = best->path.mode.method == METHOD_ENGINE ? METHOD_KERNEL : METHOD_ENGINE;
    TransferResult *const copy = best_copy(report, gpu, gpu, other, BEST_ROUTE);
    return rate_of(copy) < rate_of(best) * METHODS_FAIL_SHARE && copy->path.mode.api == best->path.mode.api &&
                   (other == METHOD_KERNEL || api_can(best->path.mode.api, API_HAS_FAST_ENGINE))
               ? copy
               : NULL;
}

/* The faster direction between two endpoints; NULL if neither was measured. */
static const TransferResult *faster_way(const Report *report, Endpoint a, Endpoint b) {
    const TransferResult *const there = judged_copy(report, a, b);
    const TransferResult *const back = judged_copy(report, b, a);
    return there == NULL || rate_of(back) > rate_of(there) ? back : there;
}

/* For a memory whose rate is not known. Whatever crosses a GPU's links passes through its memory too. */
static void compare_with_links(CheckContext *context, TransferResult *copy) {
    const Report *const report = context->report;
    const Endpoint gpu = context->device->id;
    const TransferResult *standard = NULL;
    double least = rate_of(copy);
    FOR_HOST_AND_GPUS(other, report->device_count) {
        const TransferResult *const link = same_endpoint(other, gpu) ? NULL : faster_way(report, other, gpu);
        const double due = rate_of(link) * (is_host(other) ? MEMORY_SHARE_OF_HOST_LINK : 1);
        if (link != NULL && !link->base.explained && rate_of(link) <= FASTEST_LINK_RATE && due > least) {
            least = due;
            standard = link;
        }
    }
    if (standard != NULL) {
        report_rate(context, FINDING_MEMORY_LOW, copy,
                    label("where %s gives %.1f", flow_name(&standard->path.flow).text, rate_of(standard)));
    }
}

/* A cache can only make a copy faster, so a slow one still tells. Returns whether there was a standard. */
static bool check_small_copy(CheckContext *context) {
    const Device *const device = context->device;
    const GpuModel *const model = gpu_model_of(device);
    const double full = (device->memory_limit > 0 ? device->memory_limit
                         : model != NULL          ? model->memory_rate
                                                  : 0) /
                        2;
    TransferResult *best = NULL;
    FOR_EACH_ON_PATH(copy, context->report, device->id, device->id) {
        if (result_is_ok(copy) && path_is_plain_copy(&copy->path) && copy->path.bytes >= SMALL_COPY_BYTES &&
            !(rate_of(copy) <= rate_of(best))) {
            best = copy;
        }
    }
    if (best == NULL) {
        return false;
    }
    if (!(full > 0)) {
        compare_with_links(context, best);
        return false;
    }
    const double gigabytes = (double)best->path.bytes / GIGA;
    const double expected = gigabytes / (gigabytes / full + LAUNCH_SECONDS);
    if (rate_of(best) < expected * SMALL_COPY_SHARE) {
        report_rate(context, FINDING_MEMORY_LOW, best,
                    label("%.0f%% of the %.0f that its memory allows at that size",
                          100 * rate_of(best) / expected, expected));
    }
    return true;
}

const char *check_memory_rate(CheckContext *context) {
    const Report *const report = context->report;
    const Device *const device = context->device;
    TransferResult *const copy = judged_copy(report, device->id, device->id);
    if (gpu_is_slice(device)) {
        return excuses[EXCUSE_SLICE];
    }
    if (copy == NULL) {
        return report_is_imported(report) && check_small_copy(context)
                   ? NULL
                   : "no copy within it was large enough to judge";
    }
    const GpuModel *const model = gpu_model_of(device);
    const double rate = rate_of(copy);
    const double siblings = best_of_siblings(report, copy);
    /* A copy reads and writes each byte. */
    const double of_model = model != NULL ? model->memory_rate / 2.0 : 0;
    const Label of_limit = label("%.0f%% of the limit of %.1f", 100 * rate / copy->limit, copy->limit);
    TransferResult *const lagging = copy->base.explained ? NULL : lagging_method(report, copy);
    if (rate < copy->limit * FAIL_SHARE && !report_is_imported(report)) {
        report_rate(context, FINDING_MEMORY_SLOW, copy, of_limit);
    } else if (rate < siblings * ODD_SHARE) {
        report_rate(context, FINDING_ODD_ONE_OUT, copy, label("where a like GPU gives %.1f", siblings));
    } else if (lagging != NULL) {
        report_rate(context, FINDING_MEMORY_SLOW, lagging,
                    label("by %s, and at %.1f by %s", method_names[lagging->path.mode.method], rate,
                          method_names[copy->path.mode.method]));
    } else if (rate < copy->limit * MEMORY_SOUND_SHARE) {
        report_rate(context, FINDING_MEMORY_LOW, copy, of_limit);
    } else if (isnan(copy->limit) && rate < of_model * MODEL_MEMORY_WARN_SHARE) {
        report_rate(context, FINDING_MEMORY_LOW, copy,
                    label("%.0f%% of the model's %.0f", 100 * rate / of_model, of_model));
    } else if (isnan(copy->limit) && !(of_model > 0)) {
        compare_with_links(context, copy);
    }
    return copy->limit > 0 || of_model > 0 || siblings > 0 || report->request.floors.of[PATH_WITHIN_GPU] > 0
               ? NULL
               : "nothing says what its memory should reach";
}
