/* nvbandwidth's text, PERF lines and JSON. */
#include "compat/nvbandwidth/nvbandwidth.h"
#include "model/cuda_facts.h"
#include "os/sysfs.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The fewest samples for which the original gives a coefficient of variation. */
#define VARIATION_MIN_SAMPLES 3
#define NO_HUGE_PAGES                                                                                        \
    "NOTE: Huge pages were requested, but transparent huge pages are turned off on this system."

static Label version_name(NvLayout layout) {
    static const char *const versions[LAYOUT_COUNT] = {"v0.8", "v0.9", "v0.10.0"};
    return label("%s (busmeter " BUSMETER_VERSION ")", versions[layout]);
}

void nv_print_banner(const NvOptions *options) {
    if (options->format != NV_FORMAT_JSON) {
        printf("nvbandwidth Version: %s\nBuilt from Git version: %s\n%s", version_name(options->layout).text,
               NVBANDWIDTH_GIT_VERSION, options->format == NV_FORMAT_PERF ? "" : "\n");
    }
}

/* busmeter always asks for huge pages, so all that the flag adds is this note. */
static bool misses_huge_pages(const NvRun *run) {
    if (!run->options->huge_pages) {
        return false;
    }
    const SysfsText mode = sysfs_text(system_path("/sys/kernel/mm/transparent_hugepage").text, "enabled");
    return strstr(mode.text, "[always]") == NULL && strstr(mode.text, "[madvise]") == NULL;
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

static const char *perf_unit(const NvCase *test) {
    return case_is_latency(test) ? "-ns" : "+GB/s";
}

static void print_matrix(const NvRun *run, const NvCase *test, uint32_t which) {
    const NvTotals totals = case_totals(run, test, which);
    const Label key = case_sum_key(test, which);
    printf("%s\n  ", case_heading(run, test, which).text);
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
        printf("\n\n&&&& PERF %s %.2f %s\n", key.text, totals.sum, perf_unit(test));
    } else {
        printf("\n\nSUM %s %.2f\n", key.text, totals.sum);
    }
    if (run->options->layout >= LAYOUT_0_9 && case_shows_variation(test, which) &&
        (run->options->samples == 0 || run->options->samples >= VARIATION_MIN_SAMPLES)) {
        printf("COEFFICIENT_OF_VARIATION %s %.2f\n", key.text, totals.variation);
    }
    if (run->options->verbose) {
        printf("MIN %s %.2f\nMAX %s %.2f\nAVG %s %.2f\n", key.text, totals.least, key.text, totals.most,
               key.text, totals.average);
    }
    putchar('\n');
}

static void print_case(const NvRun *run, const NvChoice *choice) {
    const NvOutcome outcome = case_outcome(run, choice->test);
    const bool names_it = run->options->layout == LAYOUT_0_10;
    if (outcome.status == STATUS_UNKNOWN) {
        print_clean(names_it ? "ERROR " : "ERROR", names_it ? choice->typed : "", ": ");
        print_clean(choice->by_index ? "Testcase index " : "Testcase ", choice->typed,
                    choice->by_index ? " out of bound!\n" : " not found!\n");
    } else if (outcome.status == STATUS_WAIVED && names_it) {
        print_clean(label("Waived %s: ", choice->test->name).text, outcome.waiver, "\n");
    } else if (outcome.status == STATUS_WAIVED) {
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

/* busmeter has no runtime library, so that line shows the driver's version too. */
static void print_versions(const NvRun *run) {
    const int version = cuda_version(run->compat);
    if (run->options->layout == LAYOUT_0_10) {
        const Label text = label("%d.%d (%d)", version / 1000, version % 1000 / 10, version);
        printf("CUDA Runtime Version: %s\nCUDA Driver Version (API): %s\n", text.text, text.text);
    } else {
        printf("CUDA Runtime Version: %d\nCUDA Driver Version: %d\n", version, version);
    }
    printf("Driver Version: %s\n", driver_version(run->compat));
}

static void print_devices(const CompatSession *compat) {
    puts(clean_name(compat->report.host.name).text);
    for (Ordinal i = 0; i < compat->gpu_count; i++) {
        char *const device = describe_device(compat, i);
        printf("Device %s\n", device);
        free(device);
    }
    putchar('\n');
}

static void print_text(const NvRun *run) {
    const bool is_0_10 = run->options->layout == LAYOUT_0_10;
    if (misses_huge_pages(run)) {
        puts(NO_HUGE_PAGES);
    }
    print_versions(run);
    putchar('\n');
    if (is_0_10 && run->compat->report.host.confidential) {
        puts("Detected platform using encrypted bounce buffers for CPU<->GPU traffic.\n");
    }
    if (!is_0_10 || run->compat->gpu_count == 1) {
        print_devices(run->compat);
    }
    FOR_EACH(choice, run->choices, run->choice_count) {
        print_case(run, choice);
    }
}

static void print_perf_cells(const NvRun *run, const NvCase *test, uint32_t which) {
    const Ordinal columns = run->compat->gpu_count;
    for (Ordinal i = 0; i < case_cell_count(test, run->compat); i++) {
        const double value = case_cell(run, test, which, i).value;
        if (!isnan(value)) {
            printf("&&&& PERF nvbandwidth/%s/GPU%d/GPU%d %g %s\n", case_sum_key(test, which).text,
                   i / columns, i % columns, value, perf_unit(test));
        }
    }
}

static void print_perf(const NvRun *run) {
    print_versions(run);
    printf("Bounce buffer confidential computing mode enabled: %s\nDevices: %d\n",
           run->compat->report.host.confidential ? "true" : "false", run->compat->gpu_count);
    if (misses_huge_pages(run)) {
        puts(NO_HUGE_PAGES);
    }
    FOR_EACH(choice, run->choices, run->choice_count) {
        const bool has_run = choice->test != NULL && case_waiver(run, choice->test) == NULL;
        for (uint32_t which = 0; has_run && which < case_matrix_count(choice->test); which++) {
            print_perf_cells(run, choice->test, which);
        }
    }
}

/* As in the original, a test's three matrices are stacked, and the other keys describe the last one. */
static void put_matrices(json_t *object, const NvRun *run, const NvCase *test) {
    for (uint32_t which = 0; which < case_matrix_count(test); which++) {
        const NvTotals totals = case_totals(run, test, which);
        json_t *row = NULL;
        for (Ordinal i = 0; i < case_cell_count(test, run->compat); i++) {
            if (i % run->compat->gpu_count == 0) {
                row = json_array();
                json_array_append_new(json_array_at(object, "bandwidth_matrix"), row);
            }
            const double value = case_cell(run, test, which, i).value;
            json_array_append_new(row, json_string(isnan(value) ? "N/A" : label("%g", value).text));
        }
        json_put_text(object, "bandwidth_description", case_heading(run, test, which).text);
        json_put_real(object, "sum", totals.sum);
        if (run->options->verbose) {
            json_put_real(object, "min", totals.least);
            json_put_real(object, "max", totals.most);
            json_put_real(object, "average", totals.average);
        }
    }
}

/* Turns Jansson's layout into JsonCpp's, since DCGM finds the document by its lines. */
static void print_as_jsoncpp(const json_t *root) {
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
    const bool is_0_10 = run->options->layout == LAYOUT_0_10;
    if (is_0_10) {
        json_put_integer(document, "CUDA Driver API Version", cuda_version(compat));
        json_put_flag(document, "bounceBufferConfComputeEnabled", compat->report.host.confidential);
    }
    for (Ordinal i = 0; i < compat->gpu_count; i++) {
        const char *text = describe_device(compat, i);
        text_extend(&text, ": (%s)", compat->report.host.name);
        json_array_append_new(json_array_at(document, "GPU Device list"), json_text(text));
        text_free(text);
    }
    FOR_EACH(choice, run->choices, run->choice_count) {
        const NvOutcome outcome = case_outcome(run, choice->test);
        json_t *const object = json_append_object(json_array_at(document, "testcases"));
        json_object_set_new(object, "name",
                            json_text(choice->test != NULL ? choice->test->name : choice->typed));
        json_put_text(object, "status", statuses[outcome.status]);
        json_put_text(object, "waiver_reason", is_0_10 ? outcome.waiver : NULL);
        if (outcome.status == STATUS_PASSED || outcome.status == STATUS_FAULTY) {
            put_matrices(object, run, choice->test);
        }
    }
}

static void print_json(const NvRun *run) {
    json_t *const root = json_object();
    json_t *const document = json_object_at(root, "nvbandwidth");
    json_put_text(document, "version", version_name(run->options->layout).text);
    json_put_text(document, "git_version", NVBANDWIDTH_GIT_VERSION);
    json_put_text(document, "error", run->error);
    json_put_text(document, "warning", misses_huge_pages(run) ? NO_HUGE_PAGES : NULL);
    if (run->options->layout == LAYOUT_0_10) {
        json_put_integer(document, "Version Major", 0);
        json_put_integer(document, "Version Minor", 10);
        json_put_integer(document, "Version Patch", 0);
    }
    if (run->compat->gpu_count > 0) {
        put_machine(document, run);
    }
    print_as_jsoncpp(root);
    putchar('\n');
    json_decref(root);
}

void nv_print_run(const NvRun *run) {
    const NvFormat format = run->options->format;
    if (format == NV_FORMAT_JSON) {
        print_json(run);
        return;
    }
    if (run->compat->gpu_count > 0) {
        (format == NV_FORMAT_PERF ? print_perf : print_text)(run);
    }
    if (run->error[0] != '\0') {
        fprintf(stderr, "%s\n", run->error);
    }
    if (format == NV_FORMAT_PERF) {
        printf("&&&& nvbandwidth test %s\n", run->error[0] == '\0' ? "PASSED" : "FAILED");
    }
}
