/* nvbandwidth's text and JSON. */
#include "compat/nvbandwidth/nvbandwidth.h"
#include "model/cuda_facts.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A cell without a figure counts as 0, except in the average. */
typedef struct {
    double sum, least, most, average;
    bool has_fault;
} NvTotals;

static NvTotals totals_of(const NvRun *run, const NvCase *test, uint32_t which) {
    NvTotals totals = {.least = INFINITY};
    uint32_t figures = 0;
    for (Ordinal i = 0; i < case_cell_count(test, run->compat); i++) {
        const NvCell cell = case_cell(run, test, which, i);
        const double counted = isnan(cell.value) ? 0 : cell.value;
        totals.sum += counted;
        totals.least = MIN(totals.least, counted);
        totals.most = MAX(totals.most, counted);
        figures += counted > 0;
        for (uint32_t flow = 0; cell.job != NULL && flow < cell.job->flow_count; flow++) {
            totals.has_fault |= compat_is_failure(transfer_job_result(cell.job, flow));
        }
    }
    totals.average = figures > 0 ? totals.sum / figures : 0;
    return totals;
}

typedef enum { STATUS_PASSED, STATUS_WAIVED, STATUS_FAULTY, STATUS_UNKNOWN } NvStatus;

/* A test is also waived if this machine cannot run any of it, for example without kernels. */
static NvStatus status_of(const NvRun *run, const NvCase *test) {
    if (test == NULL || case_is_waived(test, run->compat)) {
        return test == NULL ? STATUS_UNKNOWN : STATUS_WAIVED;
    }
    const NvTotals totals = totals_of(run, test, 0);
    return totals.has_fault ? STATUS_FAULTY : totals.most > 0 ? STATUS_PASSED : STATUS_WAIVED;
}

static int cuda_version(const CompatSession *compat) {
    char *end = NULL;
    const long major = strtol(compat->report.sources[API_CUDA].version, &end, 10);
    return (int)(major * 1000 + (*end == '.' ? strtol(end + 1, NULL, 10) * 10 : 0));
}

static const char *driver_version(const CompatSession *compat) {
    const char *const version = compat->report.sources[SOURCE_NVML].version;
    return version[0] != '\0' ? version : "unknown";
}

/* The caller frees the text. */
static char *describe_device(const CompatSession *compat, Ordinal ordinal) {
    const Device *const device = compat_device(compat, ordinal);
    return text_format("%d: %s (%08x:%02x:%02x)", ordinal, clean_name(device->name).text,
                       (unsigned)cuda_attribute(device, "pci_domain_id"),
                       (unsigned)cuda_attribute(device, "pci_bus_id"),
                       (unsigned)cuda_attribute(device, "pci_device_id"));
}

static Label name_of(const CompatSession *compat, Endpoint endpoint) {
    return is_host(endpoint)
               ? label("Host")
               : label("Device %d", report_device(&compat->report, endpoint)->ordinal.of[API_CUDA]);
}

static void print_sample(const CompatSession *compat, const TransferJob *job, size_t sample) {
    for (uint32_t i = 0; i < job->flow_count; i++) {
        const Result *const result = &transfer_job_result(job, i)->base;
        const Flow *const flow = &transfer_job_result(job, i)->path.flow;
        if (result_is_ok(result) && sample < result->sample_count) {
            printf("\tSample %zu: %s -> %s: %.2f GB/s\n", sample, name_of(compat, flow->from).text,
                   name_of(compat, flow->to).text, result->samples[sample]);
        }
    }
}

static void print_samples(const NvRun *run, const NvCase *test) {
    for (Ordinal i = 0; i < case_cell_count(test, run->compat); i++) {
        const NvCell cell = case_cell(run, test, 0, i);
        for (size_t sample = 0;
             cell.job != NULL && sample < transfer_job_result(cell.job, 0)->base.sample_count; sample++) {
            print_sample(run->compat, cell.job, sample);
            if (test->pattern == PATTERN_STAR) {
                printf("\tSample %zu: Total Bandwidth : %.2f GB/s\n", sample, cell.job->base.totals[sample]);
            }
        }
    }
}

static void print_matrix(const NvRun *run, const NvCase *test, uint32_t which) {
    const NvTotals totals = totals_of(run, test, which);
    const Label key = case_sum_key(test, which);
    printf("%s\n  ", case_heading(test, which).text);
    for (Ordinal column = 0; column < run->compat->gpu_count; column++) {
        printf("%10d", column);
    }
    for (Ordinal i = 0; i < case_cell_count(test, run->compat); i++) {
        if (i % run->compat->gpu_count == 0) {
            printf("\n%2d", i / run->compat->gpu_count);
        }
        const double value = case_cell(run, test, which, i).value;
        printf("%10s", isnan(value) ? "N/A" : label("%.2f", value).text);
    }
    if (run->options->perf_formatter) {
        printf("\n\n&&&& PERF %s %.2f %s\n", key.text, totals.sum, case_is_latency(test) ? "-ns" : "+GB/s");
    } else {
        printf("\n\nSUM %s %.2f\n", key.text, totals.sum);
    }
    if (run->options->verbose) {
        printf("MIN %s %.2f\nMAX %s %.2f\nAVG %s %.2f\n", key.text, totals.least, key.text, totals.most,
               key.text, totals.average);
    }
    putchar('\n');
}

static void print_case(const NvRun *run, const NvChoice *choice) {
    const NvStatus status = status_of(run, choice->test);
    if (status == STATUS_UNKNOWN) {
        print_clean(choice->by_index ? "ERROR: Testcase index " : "ERROR: Testcase ", choice->typed,
                    choice->by_index ? " out of bound!\n" : " not found!\n");
    } else if (status == STATUS_WAIVED) {
        puts("Waived: ");
    } else {
        printf("Running %s.\n", choice->test->name);
        if (run->options->verbose && !case_is_latency(choice->test)) {
            print_samples(run, choice->test);
        }
        for (uint32_t which = 0; which < case_matrix_count(choice->test); which++) {
            print_matrix(run, choice->test, which);
        }
    }
}

void nv_print_text(const NvRun *run) {
    const CompatSession *const compat = run->compat;
    if (compat->gpu_count > 0) {
        printf("CUDA Runtime Version: %d\nCUDA Driver Version: %d\nDriver Version: %s\n\n%s\n",
               cuda_version(compat), cuda_version(compat), driver_version(compat),
               clean_name(compat->report.host.name).text);
        for (Ordinal i = 0; i < compat->gpu_count; i++) {
            char *const device = describe_device(compat, i);
            printf("Device %s\n", device);
            free(device);
        }
        putchar('\n');
        FOR_EACH(choice, run->choices, run->choice_count) {
            print_case(run, choice);
        }
    }
    if (run->error[0] != '\0') {
        fprintf(stderr, "%s\n", run->error);
    }
}

/* As in the original, a test's three matrices are stacked, and the other keys describe the last one. */
static void put_matrices(json_t *object, const NvRun *run, const NvCase *test) {
    for (uint32_t which = 0; which < case_matrix_count(test); which++) {
        const NvTotals totals = totals_of(run, test, which);
        json_t *row = NULL;
        for (Ordinal i = 0; i < case_cell_count(test, run->compat); i++) {
            if (i % run->compat->gpu_count == 0) {
                row = json_array();
                json_array_append_new(json_array_at(object, "bandwidth_matrix"), row);
            }
            const double value = case_cell(run, test, which, i).value;
            json_array_append_new(row, json_string(isnan(value) ? "N/A" : label("%g", value).text));
        }
        json_put_text(object, "bandwidth_description", case_heading(test, which).text);
        json_put_real(object, "sum", totals.sum);
        if (run->options->verbose) {
            json_put_real(object, "min", totals.least);
            json_put_real(object, "max", totals.most);
            json_put_real(object, "average", totals.average);
        }
    }
}

/* Turns Jansson's layout into JsonCpp's, since DCGM finds the document by its lines. */
static void print_json(const json_t *root) {
    static const char tabs[] = "\t\t\t\t\t\t\t\t";
    char *const text = json_dumps(root, JSON_INDENT(1) | JSON_SORT_KEYS | JSON_ENSURE_ASCII);
    for (const char *line = strtok(text, "\n"); line != NULL; line = strtok(NULL, "\n")) {
        const int depth = (int)strspn(line, " ");
        const char *rest = line + depth;
        printf("%.*s", depth, tabs);
        /* No key has an escape, so a string with one is a value. */
        const char *const key_end = rest + 1 + strcspn(rest + 1, "\"\\");
        if (text_after(key_end, "\": ") != NULL) {
            printf("%.*s\" : ", (int)(key_end - rest), rest);
            rest = key_end + strlen("\": ");
            if (strcmp(rest, "{") == 0 || strcmp(rest, "[") == 0) {
                printf("\n%.*s", depth, tabs);
            }
        }
        puts(rest);
    }
    free(text);
}

static void put_machine(json_t *document, const NvRun *run) {
    static const char *const statuses[] = {"Passed", "Waived", "Error", "ERROR"};
    const CompatSession *const compat = run->compat;
    json_put_integer(document, "CUDA Runtime Version", cuda_version(compat));
    json_put_text(document, "Driver Version", driver_version(compat));
    for (Ordinal i = 0; i < compat->gpu_count; i++) {
        const char *text = describe_device(compat, i);
        text_extend(&text, ": (%s)", compat->report.host.name);
        json_array_append_new(json_array_at(document, "GPU Device list"), json_text(text));
        text_free(text);
    }
    FOR_EACH(choice, run->choices, run->choice_count) {
        const NvStatus status = status_of(run, choice->test);
        json_t *const object = json_append_object(json_array_at(document, "testcases"));
        json_object_set_new(object, "name",
                            json_text(choice->test != NULL ? choice->test->name : choice->typed));
        json_put_text(object, "status", statuses[status]);
        if (status == STATUS_PASSED || status == STATUS_FAULTY) {
            put_matrices(object, run, choice->test);
        }
    }
}

void nv_print_json(const NvRun *run) {
    json_t *const root = json_object();
    json_t *const document = json_object_at(root, "nvbandwidth");
    json_put_text(document, "version", NVBANDWIDTH_VERSION);
    json_put_text(document, "git_version", NVBANDWIDTH_GIT_VERSION);
    json_put_text(document, "error", run->error);
    if (run->compat->gpu_count > 0) {
        put_machine(document, run);
    }
    print_json(root);
    putchar('\n');
    json_decref(root);
}
