#include "compat/compat_session.h"

#include "util/units.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define RUNTIME_INSUFFICIENT_DRIVER 35
#define RUNTIME_NO_DEVICE 100
#define RUNTIME_UNKNOWN 999

CompatSession *compat_open(uint32_t apis) {
    RunLimits watch = {.step_seconds = DEFAULT_TIMEOUT_SECONDS, .deadline = INFINITY};
    const char *const timeout = getenv("BUSMETER_TIMEOUT");
    Error error;
    if (timeout != NULL && timeout[0] != '\0' && !parse_time(timeout, 1, &watch.step_seconds, &error)) {
        fprintf(stderr, "BUSMETER_TIMEOUT '%s': %s\n", clean_name(timeout).text, error.text);
        return NULL;
    }
    CompatSession *const compat = allocate(1, sizeof *compat);
    report_init(&compat->report, "as");
    session_open(&compat->session, &compat->report, apis, watch);
    compat->plan = (Plan){.report = &compat->report, .shape = &compat->session.shape, .verify = true};
    for (End end = 0; end < (End)compat->report.device_count; end++) {
        const int32_t ordinal = compat->report.devices[end].index[API_CUDA];
        if (ordinal != NOT_LISTED) {
            compat->gpus[ordinal] = end;
            compat->gpu_count++;
        }
    }
    return compat;
}

void compat_close(CompatSession *compat) {
    session_close(&compat->session);
    plan_free(&compat->plan);
    report_free(&compat->report);
    free(compat);
}

RuntimeError compat_cuda_error(const CompatSession *compat) {
    const Error *const error = &compat->report.sources[API_CUDA].error;
    if (error->cause == CAUSE_NONE) {
        return (RuntimeError){0, ""};
    }
    if (error->code == RUNTIME_NO_DEVICE) {
        return (RuntimeError){RUNTIME_NO_DEVICE, "no CUDA-capable device is detected"};
    }
    if (error->code != 0) {
        /* The runtime shares the driver's numbers and texts. */
        const char *const before = strstr(error->text, "): ");
        return (RuntimeError){error->code, before != NULL ? before + strlen("): ") : error->text};
    }
    return error->cause == CAUSE_UNSUPPORTED
               ? (RuntimeError){RUNTIME_INSUFFICIENT_DRIVER,
                                "CUDA driver version is insufficient for CUDA runtime version"}
               : (RuntimeError){RUNTIME_UNKNOWN, error->text};
}

const Device *compat_device(const CompatSession *compat, uint32_t ordinal) {
    return &compat->report.devices[compat->gpus[ordinal]];
}

bool compat_reaches(const CompatSession *compat, uint32_t ordinal, uint32_t peer) {
    return device_reaches(compat_device(compat, ordinal), compat_device(compat, peer), API_CUDA);
}

static End report_end(const CompatSession *compat, End ordinal) {
    return ordinal == HOST ? HOST : compat->gpus[ordinal];
}

/* A process that numactl or a cpuset has put on another node stays there, and so does its memory. */
static bool may_run_on(const CpuLayout *shape, int32_t node) {
    for (uint32_t i = 0; i < shape->node_count; i++) {
        if (shape->nodes[i] == node) {
            return shape->has_our_cpus[i];
        }
    }
    return false;
}

void compat_place(const CompatSession *compat, Flow *flow) {
    if (!compat->near_gpus || !may_run_on(compat->plan.shape, flow->numa_node)) {
        flow->numa_node = NO_NODE;
    }
}

Flow compat_flow(const CompatSession *compat, End from, End to, End initiator) {
    const Flow ends = {.from = report_end(compat, from), .to = report_end(compat, to), .numa_node = NO_NODE};
    Flow flow = plan_flow_by(&compat->plan, API_CUDA, ends, report_end(compat, initiator));
    compat_place(compat, &flow);
    return flow;
}

static bool is_job(const CompatSession *compat, const Job *job, TransferMode mode, const Flow *flows,
                   uint32_t count, uint64_t bytes) {
    bool same = job->flow_count == count && (bytes == 0 || job->layout.bytes == bytes);
    for (uint32_t i = 0; same && i < count; i++) {
        same = path_compare_series(&compat->report.results[job->first_result + i].path,
                                   &(Path){mode, flows[i], 0}) == 0;
    }
    return same;
}

const Result *compat_results(CompatSession *compat, TransferMode mode, const Flow *flows, uint32_t count,
                           JobOptions job_options) {
    mode.traffic = count > 1 ? TRAFFIC_ALL : TRAFFIC_ALONE;
    job_options.route_is_fixed = true;
    const uint64_t bytes = mode.metric == METRIC_CHASE_TIME ? 0 : job_options.bytes;
    for (size_t i = 0; i < compat->plan.job_count; i++) {
        if (is_job(compat, &compat->plan.jobs[i], mode, flows, count, bytes)) {
            return &compat->report.results[compat->plan.jobs[i].first_result];
        }
    }
    const size_t first = plan_add(&compat->plan, mode, flows, count, job_options);
    return &compat->report.results[first];
}

const Job *compat_job(const CompatSession *compat, const Result *results) {
    const Job *job = compat->plan.jobs;
    while (&compat->report.results[job->first_result] != results) {
        job++;
    }
    return job;
}

void compat_measure(CompatSession *compat) {
    session_measure(&compat->session, &compat->plan);
}

const Result *compat_first_failure(const CompatSession *compat) {
    const Result *first = NULL;
    for (size_t i = 0; i < compat->report.result_count; i++) {
        const Result *const result = &compat->report.results[i];
        if (result->cause == CAUSE_CORRUPT) {
            return result;
        }
        if (first == NULL && !result_is_ok(result) && result->cause != CAUSE_UNSUPPORTED) {
            first = result;
        }
    }
    return first;
}

const Result *compat_first_missing(const CompatSession *compat) {
    const Result *gap = compat_first_failure(compat);
    for (size_t i = 0; gap == NULL && i < compat->report.result_count; i++) {
        gap = result_is_ok(&compat->report.results[i]) ? NULL : &compat->report.results[i];
    }
    return gap;
}

static Label describe_end(const CompatSession *compat, Api api, End end) {
    if (end == HOST) {
        return label("host");
    }
    const Device *const device = &compat->report.devices[end];
    return label("device %d (%s)", device->index[api],
                 device->pci.text[0] != '\0' ? device->pci.text : "no PCI address");
}

Failure compat_describe(const CompatSession *compat, const Result *result) {
    const Path *const path = &result->path;
    Failure failure;
    TEXT_SET(
        failure.text, "%s -> %s by %s, %s: %s: %s", describe_end(compat, path->mode.api, path->flow.from).text,
        describe_end(compat, path->mode.api, path->flow.to).text, method_names[path->mode.method],
        format_size(path->bytes).text,
        result->cause == CAUSE_CORRUPT ? "data arrived corrupted" : result_status(result), result->reason);
    return failure;
}

CleanName clean_name(const char *name) {
    CleanName clean = {{0}};
    for (size_t length = 0; *name != '\0' && length + 1 < sizeof clean.text; length++) {
        const size_t control = text_control_bytes(name);
        clean.text[length] = (char)(control > 0 ? '?' : *name);
        name += MAX(control, 1);
    }
    return clean;
}
