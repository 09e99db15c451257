#include "compat/compat_session.h"

#include "util/units.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define RUNTIME_INSUFFICIENT_DRIVER 35
#define RUNTIME_NO_DEVICE 100
#define RUNTIME_UNKNOWN 999

CompatSession *book_open(uint32_t apis) {
    RunLimits watch = {.step_seconds = DEFAULT_TIMEOUT_SECONDS, .deadline = INFINITY};
    const char *const timeout = getenv("BUSMETER_TIMEOUT");
    Error error;
    if (timeout != NULL && timeout[0] != '\0' && !parse_time(timeout, 1, &watch.step_seconds, &error)) {
        fprintf(stderr, "BUSMETER_TIMEOUT '%s': %s\n", clean_name(timeout).text, error.text);
        return NULL;
    }
    CompatSession *const book = allocate(1, sizeof *book);
    report_init(&book->report, "as");
    session_open(&book->session, &book->report, apis, watch);
    book->plan = (Plan){.report = &book->report, .shape = &book->session.shape, .verify = true};
    for (End end = 0; end < (End)book->report.device_count; end++) {
        const int32_t ordinal = book->report.devices[end].index[API_CUDA];
        if (ordinal != NOT_LISTED) {
            book->gpus[ordinal] = end;
            book->gpu_count++;
        }
    }
    return book;
}

void book_close(CompatSession *book) {
    session_close(&book->session);
    plan_free(&book->plan);
    report_free(&book->report);
    free(book);
}

RuntimeError book_cuda_error(const CompatSession *book) {
    const Error *const error = &book->report.sources[API_CUDA].error;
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

const Device *book_device(const CompatSession *book, uint32_t ordinal) {
    return &book->report.devices[book->gpus[ordinal]];
}

bool book_reaches(const CompatSession *book, uint32_t ordinal, uint32_t peer) {
    return device_reaches(book_device(book, ordinal), book_device(book, peer), API_CUDA);
}

static End report_end(const CompatSession *book, End ordinal) {
    return ordinal == HOST ? HOST : book->gpus[ordinal];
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

void book_place(const CompatSession *book, Flow *flow) {
    if (!book->near_gpus || !may_run_on(book->plan.shape, flow->numa_node)) {
        flow->numa_node = NO_NODE;
    }
}

Flow book_flow(const CompatSession *book, End from, End to, End initiator) {
    const Flow ends = {.from = report_end(book, from), .to = report_end(book, to), .numa_node = NO_NODE};
    Flow flow = plan_flow_by(&book->plan, API_CUDA, ends, report_end(book, initiator));
    book_place(book, &flow);
    return flow;
}

static bool is_job(const CompatSession *book, const Job *job, TransferMode mode, const Flow *flows,
                   uint32_t count, uint64_t bytes) {
    bool same = job->flow_count == count && (bytes == 0 || job->layout.bytes == bytes);
    for (uint32_t i = 0; same && i < count; i++) {
        same = path_compare_series(&book->report.results[job->first_result + i].path,
                                   &(Path){mode, flows[i], 0}) == 0;
    }
    return same;
}

const Result *book_results(CompatSession *book, TransferMode mode, const Flow *flows, uint32_t count,
                           JobOptions job_options) {
    mode.traffic = count > 1 ? TRAFFIC_ALL : TRAFFIC_ALONE;
    job_options.route_is_fixed = true;
    const uint64_t bytes = mode.figure == METRIC_CHASE_TIME ? 0 : job_options.bytes;
    for (size_t i = 0; i < book->plan.job_count; i++) {
        if (is_job(book, &book->plan.jobs[i], mode, flows, count, bytes)) {
            return &book->report.results[book->plan.jobs[i].first_result];
        }
    }
    const size_t first = plan_add(&book->plan, mode, flows, count, job_options);
    return &book->report.results[first];
}

const Job *book_job(const CompatSession *book, const Result *results) {
    const Job *job = book->plan.jobs;
    while (&book->report.results[job->first_result] != results) {
        job++;
    }
    return job;
}

void book_measure(CompatSession *book) {
    session_measure(&book->session, &book->plan);
}

const Result *book_first_failure(const CompatSession *book) {
    const Result *first = NULL;
    for (size_t i = 0; i < book->report.result_count; i++) {
        const Result *const result = &book->report.results[i];
        if (result->cause == CAUSE_CORRUPT) {
            return result;
        }
        if (first == NULL && !result_is_ok(result) && result->cause != CAUSE_UNSUPPORTED) {
            first = result;
        }
    }
    return first;
}

const Result *book_first_gap(const CompatSession *book) {
    const Result *gap = book_first_failure(book);
    for (size_t i = 0; gap == NULL && i < book->report.result_count; i++) {
        gap = result_is_ok(&book->report.results[i]) ? NULL : &book->report.results[i];
    }
    return gap;
}

static Label describe_end(const CompatSession *book, Api api, End end) {
    if (end == HOST) {
        return label("host");
    }
    const Device *const device = &book->report.devices[end];
    return label("device %d (%s)", device->index[api],
                 device->pci.text[0] != '\0' ? device->pci.text : "no PCI address");
}

Failure book_describe(const CompatSession *book, const Result *result) {
    const Path *const path = &result->path;
    Failure failure;
    TEXT_SET(
        failure.text, "%s -> %s by %s, %s: %s: %s", describe_end(book, path->mode.api, path->flow.from).text,
        describe_end(book, path->mode.api, path->flow.to).text, method_names[path->mode.method],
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
