/* nvbandwidth's text and JSON. */
#include "compat/nvbandwidth/nvbandwidth.h"
#include "compat/printable.h"
#include "model/cuda_facts.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    Ordinal rows, columns;
    double *values; /* NAN for N/A */
    double sum, least, most, average;
    bool has_fault, has_figure;
} NvMatrix;

static bool has_fault(NvCell cell) {
    bool found = false;
    for (uint32_t flow = 0; cell.job != NULL && flow < cell.job->flow_count; flow++) {
        found = found || compat_is_failure(transfer_job_result(cell.job, flow));
    }
    return found;
}

static NvMatrix read_matrix(const NvRun *run, const NvCase *test, uint32_t which) {
    const Ordinal columns = run->compat->gpu_count;
    NvMatrix matrix = {.rows = case_row_count(test, run->compat), .columns = columns, .least = INFINITY};
    matrix.values = allocate((size_t)matrix.rows * (size_t)columns, sizeof *matrix.values);
    uint32_t figures = 0;
    for (Ordinal row = 0; row < matrix.rows; row++) {
        for (Ordinal column = 0; column < columns; column++) {
            const NvCell cell = case_cell(test, run->compat, run->options, which, row, column);
            const double value = cell_value(cell, run->options->use_mean);
            const double counted = isnan(value) ? 0 : value;
            matrix.values[row * columns + column] = value;
            matrix.sum += counted;
            matrix.least = MIN(matrix.least, counted);
            matrix.most = MAX(matrix.most, counted);
            matrix.has_fault |= has_fault(cell);
            figures += counted > 0;
        }
    }
    matrix.has_figure = figures > 0;
    matrix.average = figures > 0 ? matrix.sum / figures : 0;
    return matrix;
}

typedef enum { STATUS_PASSED, STATUS_WAIVED, STATUS_FAULTY, STATUS_UNKNOWN } NvStatus;

/* A test is also waived if this machine cannot run any of it, for example without kernels. */
static NvStatus status_of(const NvRun *run, const NvCase *test) {
    if (test == NULL || case_is_waived(test, run->compat)) {
        return test == NULL ? STATUS_UNKNOWN : STATUS_WAIVED;
    }
    const NvMatrix matrix = read_matrix(run, test, 0);
    free(matrix.values);
    return matrix.has_fault ? STATUS_FAULTY : matrix.has_figure ? STATUS_PASSED : STATUS_WAIVED;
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
    const Ordinal columns = run->compat->gpu_count;
    for (Ordinal i = 0; i < case_row_count(test, run->compat) * columns; i++) {
        const NvCell cell = case_cell(test, run->compat, run->options, 0, i / columns, i % columns);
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
    const NvMatrix matrix = read_matrix(run, test, which);
    const Label key = case_sum_key(test, which);
    printf("%s\n  ", case_heading(test, which).text);
    for (Ordinal column = 0; column < matrix.columns; column++) {
        printf("%10d", column);
    }
    for (Ordinal i = 0; i < matrix.rows * matrix.columns; i++) {
        if (i % matrix.columns == 0) {
            printf("\n%2d", i / matrix.columns);
        }
        printf("%10s", isnan(matrix.values[i]) ? "N/A" : label("%.2f", matrix.values[i]).text);
    }
    if (run->options->perf_formatter) {
        printf("\n\n&&&& PERF %s %.2f %s\n", key.text, matrix.sum, case_is_latency(test) ? "-ns" : "+GB/s");
    } else {
        printf("\n\nSUM %s %.2f\n", key.text, matrix.sum);
    }
    if (run->options->verbose) {
        printf("MIN %s %.2f\nMAX %s %.2f\nAVG %s %.2f\n", key.text, matrix.least, key.text, matrix.most,
               key.text, matrix.average);
    }
    putchar('\n');
    free(matrix.values);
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
    if (compat != NULL && compat->gpu_count > 0) {
        printf("CUDA Runtime Version: %d\nCUDA Driver Version: %d\nDriver Version: %s\n\n%s\n",
               cuda_version(compat), cuda_version(compat), driver_version(compat),
               clean_name(compat->report.host.name).text);
        for (Ordinal i = 0; i < compat->gpu_count; i++) {
            char *const device = describe_device(compat, i);
            printf("Device %s\n", device);
            free(device);
        }
        putchar('\n');
        for (size_t i = 0; i < run->choice_count; i++) {
            print_case(run, &run->choices[i]);
        }
    }
    if (run->error[0] != '\0') {
        fprintf(stderr, "%s\n", run->error);
    }
}

/* As in the original, a test's three matrices are stacked, and the other keys describe the last one. */
static void put_matrices(json_t *object, const NvRun *run, const NvCase *test) {
    for (uint32_t which = 0; which < case_matrix_count(test); which++) {
        const NvMatrix matrix = read_matrix(run, test, which);
        json_t *row = NULL;
        for (Ordinal i = 0; i < matrix.rows * matrix.columns; i++) {
            if (i % matrix.columns == 0) {
                row = json_array();
                json_array_append_new(json_array_at(object, "bandwidth_matrix"), row);
            }
            json_array_append_new(
                row, json_string(isnan(matrix.values[i]) ? "N/A" : label("%g", matrix.values[i]).text));
        }
        json_put_text(object, "bandwidth_description", case_heading(test, which).text);
        json_put_real(object, "sum", matrix.sum);
        if (run->options->verbose) {
            json_put_real(object, "min", matrix.least);
            json_put_real(object, "max", matrix.most);
            json_put_real(object, "average", matrix.average);
        }
        free(matrix.values);
    }
}

static int compare_keys(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static void new_line(size_t depth) {
    printf("\n%.*s", (int)depth, "\t\t\t\t\t\t\t\t");
}

/* Uses JsonCpp's layout, since DCGM finds the document by its lines. NOLINTNEXTLINE(misc-no-recursion) */
static void print_json(json_t *value, size_t depth) {
    const size_t count = json_object_size(value) + json_array_size(value);
    if (count == 0) {
        json_dumpf(value, stdout, JSON_ENCODE_ANY | JSON_ENSURE_ASCII);
        return;
    }
    const char **const keys = allocate(count, sizeof *keys);
    size_t key_count = 0;
    for (void *entry = json_object_iter(value); entry != NULL; entry = json_object_iter_next(value, entry)) {
        keys[key_count++] = json_object_iter_key(entry);
    }
    qsort(keys, key_count, sizeof *keys, compare_keys);
    putchar(key_count > 0 ? '{' : '[');
    for (size_t i = 0; i < count; i++) {
        json_t *const member = key_count > 0 ? json_object_get(value, keys[i]) : json_array_get(value, i);
        fputs(i > 0 ? "," : "", stdout);
        new_line(depth + 1);
        if (key_count > 0) {
            printf("\"%s\" : ", keys[i]);
            if (json_object_size(member) + json_array_size(member) > 0) {
                new_line(depth + 1);
            }
        }
        print_json(member, depth + 1);
    }
    new_line(depth);
    putchar(key_count > 0 ? '}' : ']');
    free(keys);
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
    for (size_t i = 0; i < run->choice_count; i++) {
        const NvChoice *const choice = &run->choices[i];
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
    if (run->compat != NULL && run->compat->gpu_count > 0) {
        put_machine(document, run);
    }
    print_json(root, 0);
    puts("\n");
    json_decref(root);
}
