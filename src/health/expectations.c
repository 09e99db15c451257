/* Checks of what the user said that the machine should have. */
#include "health/check.h"
#include "model/limits.h"
#include "model/selector.h"

#include <string.h>

/* A kernel's log names only the GPUs that had errors. */
static bool is_listed(const Report *report, const Device *device) {
    return device_first_api(device) != API_CPU || device_has_api(device, API_ROCM) ||
           (report_is_imported(report) &&
            (IS_KNOWN(device->status.index) || strcmp(device->name, UNKNOWN_GPU) != 0));
}

/* The graphics built into a CPU must not make up for a missing card. */
const char *check_expected_gpus(CheckContext *context) {
    Report *const report = context->report;
    uint32_t cards = 0;
    uint32_t integrated = 0;
    FOR_EACH_DEVICE(device, report) {
        const GpuState *const state = &context->gpus[device->id.index];
        /* A passive check lists whole cards, where an API lists each MIG instance. */
        *(device->integrated && !device->nvidia ? &integrated : &cards) +=
            report->request.passive
                ? (device->status.lost ? 0 : MAX(device->status.mig_instances, 1))
                : is_listed(report, device) && !device->software && !device->status.lost && !device->repeat &&
                      (state->has_figure || !state->has_fault);
    }
    FOR_EACH(other, report->host.other_gpus, report->host.other_gpu_count) {
        cards += other->hidden_by_mig;
    }
    FOR_EACH(entry, report->request.device_links, report->request.device_link_count) {
        bool found = false;
        FOR_EACH_DEVICE(device, report) {
            found = found || selector_text_matches(entry->device, report, device->id);
        }
        if (!found) {
            text_assign(&report_add_finding(report, FINDING_UNCHECKED, HOST, HOST,
                                            "No device matches '%s' in --expect-link.", entry->device)
                             ->advice,
                        "%s", finding_kinds[FINDING_NO_DEVICE].advice);
        }
    }
    const uint32_t working = cards > 0 ? cards : integrated;
    const uint32_t expected = report->request.gpus;
    if (working == 0 && expected > 0 && report_is_imported(report) && !has_finding(report, FINDING_NO_GPU) &&
        !report->sources[API_CUDA].tried) {
        report_add_finding(report, FINDING_UNCHECKED, HOST, HOST,
                           "The output does not list the GPUs, so --expect-gpus cannot be checked.");
        return NULL;
    }
    if (working < expected && has_finding(report, FINDING_NO_WORKER)) {
        return "a worker could not start";
    }
    if (working < expected && report->request.passive &&
        report->sources[SOURCE_NVML].cause == CAUSE_STOPPED) {
        return "the run was stopped";
    }
    if (working < expected) {
        report_add_finding(report, FINDING_GPU_COUNT, HOST, HOST, "%u GPU%s, where %u %s expected.", working,
                           working == 1 ? " works" : "s work", expected, expected == 1 ? "is" : "are");
    }
    return expected > 0 ? NULL : NOT_APPLICABLE;
}

/* Without load, only the most that the link could reach is known, and a data-centre GPU's lanes. */
static const char *check_link_could_meet(CheckContext *context, PcieLink expected) {
    const Device *const device = context->device;
    PcieLink best = device->links.pcie.maximum;
    if (gpu_market(device) == MARKET_DATA_CENTRE && device->links.pcie.idle.width > 0) {
        best.width = MIN(best.width, device->links.pcie.idle.width);
    }
    if (best.generation > 0 && link_is_below(best, expected)) {
        add_gpu_finding(context, FINDING_LINK_EXPECTED, " can reach at most %s, where %s is expected.",
                        link_name(best).text, link_name(expected).text);
    }
    return context->report->request.passive ? (best.generation > 0 ? NULL : why_unread(context))
                                            : "the GPU was busy";
}

const char *check_expected_idle(CheckContext *context) {
    const Device *const device = context->device;
    const DeviceStatus *const status = &device->status;
    if (!context->report->request.idle || device->software) {
        return NOT_APPLICABLE;
    }
    const size_t count = gpu_compute_processes(device);
    FOR_EACH(process, status->processes, status->process_count) {
        if (process->kind == PROCESS_COMPUTE && process_holds_memory(process)) {
            add_gpu_finding(context, FINDING_PROCESS_LEFT, " is held by process %u%s.", process->pid,
                            count > 1 ? label(" and %zu more", count - 1).text : "");
            return NULL;
        }
    }
    if (gpu_is_busy(device)) {
        add_gpu_finding(context, FINDING_PROCESS_LEFT, " is %.0f%% busy.", status->utilization_percent.value);
    }
    return status->processes_state == FACT_KNOWN || IS_KNOWN(status->utilization_percent)
               ? NULL
               : why_unread(context);
}

const char *check_expected_link(CheckContext *context) {
    const Device *const device = context->device;
    const PcieLink expected = declared_link(context->report, device);
    const PcieLink loaded = device->links.pcie.loaded;
    const Hop narrowest = narrowest_hop(device);
    if (expected.generation == 0) {
        return NOT_APPLICABLE;
    }
    if (loaded.generation == 0 && (gpu_is_busy(device) || context->report->request.passive)) {
        return check_link_could_meet(context, expected);
    }
    if (loaded.generation == 0) {
        report_add_finding(context->report, FINDING_UNCHECKED, device->id, HOST,
                           "The link of %s under load is unknown, so --expect-link cannot be checked.",
                           endpoint_title(context->report, device->id).text);
    } else if (link_is_below(loaded, expected)) {
        add_gpu_finding(context, FINDING_LINK_EXPECTED, " runs at %s under load, where %s is expected.",
                        link_name(loaded).text, link_name(expected).text);
    } else if (narrowest.pci != NULL && pcie_rate(narrowest.trained) < pcie_rate(expected)) {
        add_gpu_finding(context, FINDING_LINK_EXPECTED,
                        " reaches the host through %s at bridge %s, where %s is expected.",
                        link_name(narrowest.trained).text, narrowest.pci, link_name(expected).text);
    }
    return NULL;
}

/* Adds one finding for the GPU's slowest path of that kind. Returns whether it has any such path. */
static bool check_floor(Report *report, PathKind kind, Endpoint gpu) {
    const double floor = report->request.floors.of[kind];
    const TransferResult *slowest = NULL;
    FOR_HOST_AND_GPUS(other, report->device_count) {
        const Flow flow = {.from = kind == PATH_TO_GPU ? other : gpu,
                           .to = kind == PATH_TO_GPU ? gpu : other};
        TransferResult *const copy =
            flow_kind(&flow) == kind ? judged_copy(report, flow.from, flow.to) : NULL;
        if (copy != NULL) {
            copy->base.suspect |= rate_of(copy) < floor;
            slowest = slowest == NULL || rate_of(copy) < rate_of(slowest) ? copy : slowest;
        }
    }
    if (rate_of(slowest) < floor) {
        add_path_finding(report, FINDING_BELOW_MINIMUM, &slowest->path.flow,
                         " gets %.1f GB/s, under the floor of %g for %s.", rate_of(slowest), floor,
                         floor_names[kind - PATH_TO_GPU]);
    }
    return slowest != NULL;
}

const char *check_minimum_rates(CheckContext *context) {
    Report *const report = context->report;
    bool any = false;
    for (PathKind kind = PATH_TO_GPU; kind < PATH_KIND_COUNT; kind++) {
        if (!(report->request.floors.of[kind] > 0)) {
            continue;
        }
        if (report->request.passive) {
            return excuses[EXCUSE_PASSIVE];
        }
        bool judged = false;
        FOR_EACH_DEVICE(device, report) {
            judged |= device->selected && !device->software && !gpu_is_busy(device) &&
                      check_floor(report, kind, device->id);
        }
        if (!judged) {
            report_add_finding(report, FINDING_UNCHECKED, HOST, HOST,
                               "There is no %s figure to hold against --min.",
                               floor_names[kind - PATH_TO_GPU]);
        }
        any = true;
    }
    return any ? NULL : NOT_APPLICABLE;
}
