#include "compat/compat_session.h"

#include "util/units.h"

#include <math.h>
#include <stdlib.h>

bool compat_read_timeout(double *seconds, Error *error) {
    const char *const timeout = getenv("BUSMETER_TIMEOUT");
    return timeout == NULL || timeout[0] == '\0' || parse_time(timeout, 1, seconds, error) ||
           FAIL(error, CAUSE_INVALID, "BUSMETER_TIMEOUT '%s': %s", clean_name(timeout).text, error->text);
}

void compat_open_with(CompatSession *compat, uint32_t apis, RunLimits limits) {
    report_init(&compat->report, "as");
    session_open(&compat->session, &compat->report, apis, false, limits);
    compat->planner = (TransferPlanner){.plan = &compat->session.plan, .verify = true};
    FOR_EACH_DEVICE(device, &compat->report) {
        if (device_has_api(device, API_CUDA)) {
            compat->gpus[device->ordinal.of[API_CUDA]] = device->id;
            compat->gpu_count++;
        }
    }
}

bool compat_open(CompatSession *compat, uint32_t apis) {
    RunLimits limits = {.step_seconds = DEFAULT_TIMEOUT_SECONDS, .deadline = INFINITY};
    Error error;
    if (!compat_read_timeout(&limits.step_seconds, &error)) {
        fprintf(stderr, "%s\n", error.text);
        return false;
    }
    compat_open_with(compat, apis, limits);
    return true;
}

void compat_close(CompatSession *compat) {
    if (compat->planner.plan != NULL) {
        session_close(&compat->session);
        report_free(&compat->report);
        free(compat->failure);
    }
}

RuntimeError compat_cuda_error(const CompatSession *compat) {
    const SourceState *const cuda = &compat->report.sources[API_CUDA];
    if (cuda->cause == CAUSE_NONE) {
        return (RuntimeError){0, ""};
    }
    if (cuda->error_code == RUNTIME_NO_DEVICE) {
        return (RuntimeError){RUNTIME_NO_DEVICE, "no CUDA-capable device is detected"};
    }
    if (cuda->error_code != 0) {
        /* The runtime has the same numbers and texts as the driver. */
        const char *const text = text_after_key(cuda->reason, "): ");
        return (RuntimeError){(int32_t)cuda->error_code, text != NULL ? text : cuda->reason};
    }
    return cuda->cause == CAUSE_UNSUPPORTED
               ? (RuntimeError){RUNTIME_INSUFFICIENT_DRIVER,
                                "CUDA driver version is insufficient for CUDA runtime version"}
               : (RuntimeError){RUNTIME_UNKNOWN, cuda->reason};
}

const Device *compat_device(const CompatSession *compat, Ordinal gpu) {
    return report_device(&compat->report, compat->gpus[gpu]);
}

bool compat_reaches(const CompatSession *compat, Ordinal gpu, Ordinal peer) {
    return device_reaches(compat_device(compat, gpu), compat_device(compat, peer), API_CUDA);
}

static Endpoint endpoint_of(const CompatSession *compat, Ordinal ordinal) {
    return ordinal == HOST_ORDINAL ? HOST : compat->gpus[ordinal];
}

/* A process that numactl or a cpuset has put on another node stays there, and so does its memory. */
static bool may_run_on(const CpuLayout *layout, int32_t node) {
    for (uint32_t i = 0; i < layout->node_count; i++) {
        if (layout->nodes[i] == node) {
            return layout->has_our_cpus[i];
        }
    }
    return false;
}

void compat_place(const CompatSession *compat, Flow *flow) {
    if (!compat->near_gpus || !may_run_on(&compat->session.plan.cpu_layout, flow->numa_node)) {
        flow->numa_node = NO_NODE;
    }
}

Flow compat_flow(const CompatSession *compat, Ordinal from, Ordinal to, Ordinal initiator) {
    Flow flow = {.from = endpoint_of(compat, from), .to = endpoint_of(compat, to), .numa_node = NO_NODE};
    flow = transfer_plan_flow_by(&compat->planner, API_CUDA, flow, endpoint_of(compat, initiator));
    compat_place(compat, &flow);
    return flow;
}

/* `bytes` of 0 matches any size. */
static bool job_matches(const TransferJob *job, TransferMode mode, const Flow *flows, uint32_t count,
                        uint64_t bytes) {
    bool same = job->flow_count == count && (bytes == 0 || job->layout.bytes == bytes);
    for (uint32_t i = 0; same && i < count; i++) {
        same = path_compare_series(&transfer_job_result(job, i)->path, &(Path){mode, flows[i], 0}) == 0;
    }
    return same;
}

const TransferJob *compat_job(CompatSession *compat, TransferMode mode, const Flow *flows, uint32_t count,
                              JobOptions options) {
    mode.traffic = count > 1 ? TRAFFIC_ALL : TRAFFIC_ALONE;
    options.route_is_fixed = true;
    const uint64_t bytes = mode.metric == METRIC_CHASE_TIME ? 0 : options.bytes; /* a chase has one size */
    FOR_EACH(job, compat->session.plan.jobs, compat->session.plan.job_count) {
        if (job_matches((const TransferJob *)*job, mode, flows, count, bytes)) {
            return (const TransferJob *)*job;
        }
    }
    return transfer_plan_add(&compat->planner, mode, flows, count, options);
}

bool compat_is_failure(const TransferResult *transfer) {
    return !result_is_ok(transfer) && transfer->base.cause != CAUSE_UNSUPPORTED;
}

static int severity_of(const TransferResult *transfer) {
    return transfer->base.cause == CAUSE_CORRUPT ? 3
           : compat_is_failure(transfer)         ? 2
                                                 : !result_is_ok(transfer);
}

static Label describe_endpoint(const CompatSession *compat, Endpoint endpoint) {
    if (is_host(endpoint)) {
        return label("host");
    }
    const Device *const device = report_device(&compat->report, endpoint);
    return label("device %d (%s)", device->ordinal.of[API_CUDA],
                 device->pci.text[0] != '\0' ? device->pci.text : "no PCI address");
}

const TransferResult *compat_measure(CompatSession *compat) {
    session_measure(&compat->session);
    const TransferResult *worst = NULL;
    FOR_EACH_RESULT(transfer, &compat->report, as_transfer) {
        worst = severity_of(transfer) > (worst != NULL ? severity_of(worst) : 0) ? transfer : worst;
    }
    if (worst != NULL) {
        const Path *const path = &worst->path;
        const Cause cause = worst->base.cause;
        compat->failure = text_format(
            "%s -> %s by %s, %s: %s: %s", describe_endpoint(compat, path->flow.from).text,
            describe_endpoint(compat, path->flow.to).text, method_names[path->mode.method],
            format_size(path->bytes).text,
            cause == CAUSE_CORRUPT ? "data arrived corrupted" : cause_status(cause), worst->base.reason);
    }
    return worst;
}
