/* Checks of what the figures rest on, and that there are enough of them for a verdict. */
#include "health/check.h"
#include "health/output_coverage.h"
#include "util/units.h"

#include <string.h>

const char *check_numa_placement(CheckContext *context) {
    Report *const report = context->report;
    const Endpoint gpu = context->device->id;
    const GpuState *const state = &context->gpus[gpu.index];
    if (state->misplaced != NULL) {
        report_add_finding(report, FINDING_NUMA_PLACEMENT, gpu, HOST,
                           "Host memory for %s was meant for NUMA node %d but landed on node %d.",
                           endpoint_title(report, gpu).text, state->misplaced->path.flow.numa_node,
                           state->misplaced->details.landed_node);
    }
    return report->host.numa_node_count < 2 || !state->has_figure ? NOT_APPLICABLE
           : state->has_placement                                 ? NULL
                                                                  : "the node of its host memory is unknown";
}

/* A container may forbid both choosing a page's node and asking for it. */
static void note_unknown_placement(Report *report) {
    FOR_EACH_RESULT(transfer, report, as_transfer) {
        if (report->host.numa_node_count > 1 && result_is_ok(transfer) &&
            transfer->path.flow.numa_node != NO_NODE && transfer->details.landed_node == NO_NODE) {
            report_add_finding(report, FINDING_NUMA_UNKNOWN, HOST, HOST,
                               "The system would not say on which NUMA node the host memory landed.");
            return;
        }
    }
}

const char *check_data_verified(CheckContext *context) {
    Report *const report = context->report;
    FOR_EACH_RESULT(transfer, report, as_transfer) {
        if (result_is_ok(transfer) && !transfer->verified) {
            Finding *const finding =
                report_add_finding(report, FINDING_UNVERIFIED, HOST, HOST, "The data behind these figures");
            if (report_is_imported(report)) {
                text_extend(&finding->message, ", from %s,", report->origin);
            }
            text_extend(&finding->message, " was not verified by busmeter.");
            return "the data was not verified";
        }
    }
    return context->transfer_count > 0 ? NULL : NOT_APPLICABLE;
}

/* Reports that none of the transfers through `api`, or through any for API_COUNT, has a figure. */
static void require_transfer(Report *report, Api api) {
    const TransferResult *first = NULL;
    FOR_EACH_RESULT(transfer, report, as_transfer) {
        if (api == API_COUNT || transfer->path.mode.api == api) {
            if (result_is_ok(transfer)) {
                return;
            }
            first = first != NULL ? first : transfer;
        }
    }
    if (api == API_COUNT || first != NULL) {
        report_add_finding(report, FINDING_NOTHING_MEASURED, HOST, HOST, "Nothing was measured%s%s: %s.",
                           api < API_COUNT ? " through " : "", api < API_COUNT ? api_titles[api] : "",
                           first != NULL ? first->base.reason
                                         : "this machine has no path of the kind that was asked for");
    }
}

/* Measuring nothing is never a success, nor is a named API that got nothing but refusals. */
static void require_figures(const CheckContext *context) {
    Report *const report = context->report;
    if (context->transfer_count == report->result_count || report->is_check) {
        for (Api api = 0; api <= API_COUNT && report_exit_code(report) == EXIT_OK; api++) {
            if (api == API_COUNT || report->sources[api].required) {
                require_transfer(report, api);
            }
        }
        return;
    }
    FOR_EACH(result, report->results, report->result_count) {
        if (result_is_ok(*result)) {
            return;
        }
    }
    if (report_exit_code(report) == EXIT_OK) {
        report_add_finding(report, FINDING_NOTHING_MEASURED, HOST, HOST, "Nothing was measured: %s.",
                           report->results[0]->reason);
    }
}

static void note_unjudged_figures(Report *report) {
    FOR_EACH_DEVICE(device, report) {
        const TransferResult *cached = NULL;
        FOR_EACH_ON_PATH(transfer, report, device->id, device->id) {
            cached = cached == NULL && transfer->cached ? transfer : cached;
        }
        if (cached != NULL && judged_copy(report, device->id, device->id) == NULL) {
            report_add_finding(
                report, FINDING_CACHE_SIZED, device->id, HOST,
                "The copy within %s, %.1f GB/s counting reads and writes, is of %s: the cache may "
                "have served it, so it is not the memory's speed.",
                endpoint_name(device->id).text, 2 * rate_of(cached), format_size(cached->path.bytes).text);
            break;
        }
    }
    if (report->host.confidential) {
        report_add_finding(
            report, FINDING_CONFIDENTIAL, HOST, HOST,
            "Confidential computing is on, so copies over PCIe are encrypted, and far slower than the link.");
    }
}

/* Whether a finding already says why the GPU has no verdict, or gives it a failing one. */
static bool has_graver_finding(const Report *report, Endpoint gpu) {
    FOR_EACH(finding, report->findings, report->finding_count) {
        bool concerns = finding->device_count == 0 && finding->exit_code != EXIT_FAULT &&
                        finding->code != FINDING_UNCHECKED;
        FOR_EACH(named, finding->devices, finding->device_count) {
            concerns = concerns || same_endpoint(*named, gpu);
        }
        if (concerns && finding->exit_code != EXIT_OK && !is_ignored(report, finding)) {
            return true;
        }
    }
    return false;
}

static void require_essential_checks(const CheckContext *context) {
    Report *const report = context->report;
    FOR_EACH_DEVICE(device, report) {
        const GpuState *const state = &context->gpus[device->id.index];
        const bool lacks_figures = device->integrated && device->selected && !state->has_figure;
        if ((lacks_figures || state->unjudged_check != NULL) && !has_graver_finding(report, device->id)) {
            report_add_finding(report, FINDING_UNCHECKED, device->id, HOST,
                               "The check %s could not be made on %s: %s.",
                               lacks_figures ? "data-verified" : state->unjudged_check,
                               endpoint_title(report, device->id).text,
                               lacks_figures ? "nothing was copied" : state->unjudged_reason);
        }
    }
    FOR_EACH(other, report->host.other_gpus, report->host.other_gpu_count) {
        if (other->hidden_by_mig) {
            text_assign(&report_add_finding(report, FINDING_UNCHECKED, HOST, HOST,
                                            "The %s at %s was not checked: with MIG on, this driver offers "
                                            "one instance and nothing else.",
                                            other->name, other->pci.text)
                             ->advice,
                        "Check each GPU or instance in turn, naming it in CUDA_VISIBLE_DEVICES.");
        }
    }
}

static void require_readings(const CheckContext *context) {
    Report *const report = context->report;
    /* A source that failed may have had GPUs to list, or a fault to show. */
    const Source sources[] = {SOURCE_NVML, SOURCE_SYSTEM};
    FOR_EACH(source, sources, COUNT_OF(sources)) {
        if (cause_is_fault(report->sources[*source].cause) && report->device_count > 0) {
            report_add_finding(report, FINDING_UNCHECKED, HOST, HOST, "The readings of %s are missing.",
                               source_title(*source));
        }
    }
    FOR_EACH_DEVICE(device, report) {
        if (device->selected && !context->gpus[device->id.index].has_reading &&
            !has_graver_finding(report, device->id)) {
            report_add_finding(report, FINDING_UNCHECKED, device->id, HOST,
                               "%s gave no reading that could be judged.",
                               endpoint_title(report, device->id).text);
        }
    }
}

static void require_named_checks(Report *report) {
    FOR_EACH(name, report->request.required, report->request.required_count) {
        /* This check has no record yet. */
        bool listed = strcmp(*name, "coverage") == 0;
        const CheckRecord *skipped = NULL;
        FOR_EACH(record, report->checks, report->check_count) {
            if (strcmp(record->name, *name) == 0) {
                listed = true;
                skipped = skipped == NULL && record->outcome == OUTCOME_SKIPPED ? record : skipped;
            }
        }
        if (!listed || skipped != NULL) {
            const Endpoint gpu = listed ? skipped->device : NO_ENDPOINT;
            text_assign(&report_add_finding(report, FINDING_UNCHECKED, gpu, HOST,
                                            "The required check %s was not made%s%s: %s.", *name,
                                            is_gpu(gpu) ? " on " : "", endpoint_title(report, gpu).text,
                                            listed ? skipped->reason : NOT_APPLICABLE)
                             ->advice,
                        "Remove what stops the check, or take it out of --require.");
        }
    }
}

static void require_whole_duration(Report *report) {
    size_t count = 0;
    FOR_EACH(result, report->results, report->result_count) {
        count += (*result)->cut_short;
    }
    if (count > 0 && !has_finding(report, FINDING_STOPPED)) {
        report_add_finding(report, FINDING_STOPPED, HOST, HOST,
                           "The run ended before %zu of %zu results had had their --duration.", count,
                           report->result_count);
    }
}

static void require_collectives(Report *report) {
    if (report->result_count == 0 && report_exit_code(report) == EXIT_OK) {
        report_add_finding(report, FINDING_NOTHING_MEASURED, HOST, HOST,
                           "Nothing was measured: no collective ran to its end.");
    }
    CheckRequest beyond_gpus = report->request;
    beyond_gpus.gpus = 0;
    if (!check_request_expects_nothing(&beyond_gpus)) {
        report_add_finding(report, FINDING_UNCHECKED, HOST, HOST,
                           "What is expected of a machine cannot be checked in a report of collectives.");
    }
}

const char *check_coverage(CheckContext *context) {
    Report *const report = context->report;
    if (report->job.is_whole_run) {
        require_collectives(report);
        require_named_checks(report);
        return NULL;
    }
    note_unknown_placement(report);
    if (report->request.passive) {
        require_readings(context);
        require_named_checks(report);
        return NULL;
    }
    /* Another tool's output may be about some of the machine's GPUs and paths only. */
    if (report_is_imported(report)) {
        note_unjudged_figures(report);
        check_output_coverage(context);
        require_named_checks(report);
        return NULL;
    }
    require_figures(context);
    if (report->is_check) {
        note_unjudged_figures(report);
        require_whole_duration(report);
        require_essential_checks(context);
        require_named_checks(report);
    }
    return NULL;
}
