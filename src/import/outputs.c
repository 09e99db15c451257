#include "import/outputs.h"

#include "import/clean_text.h"
#include "import/kernel_lines.h"
#include "model/report_json.h"

#include <stdlib.h>
#include <string.h>

/* Parsed JSON can take a hundred times the memory of its text, so its values are counted first. */
#define JSON_VALUES_MAX 4000000
/* A report names its format within its first bytes. */
#define OPENING_BYTES 64
/* The largest text that is tried as a plain report. A damaged one is parsed twice, which must stay quick. */
#define PLAIN_BYTES_MAX JSON_VALUES_MAX

static bool mentions(const char *text, size_t length, const char *mark) {
    const size_t size = strlen(mark);
    for (size_t at = 0; at + size <= length; at++) {
        if (text[at] == mark[0] && memcmp(text + at, mark, size) == 0) {
            return true;
        }
    }
    return false;
}

static bool mentions_known_json(const char *text, size_t length) {
    return mentions(text, length, "\"busmeter\"") || mentions(text, length, "\"nvbandwidth\"");
}

static bool has_too_many_values(const char *text) {
    size_t count = 0;
    for (; *text != '\0'; text++) {
        count += *text == ',' || *text == '{' || *text == '[';
    }
    return count > JSON_VALUES_MAX;
}

void importer_keep_report(Importer *importer, json_t *root) {
    if (importer->saved != NULL) {
        importer_refuse(importer, "there is more than one busmeter report; judge one at a time, or give "
                                  "them to busmeter compare");
    } else {
        importer->saved = json_incref(root);
    }
}

static void read_document(Importer *importer, json_t *root) {
    if (strcmp(json_get_text(root, "format"), "busmeter") == 0) {
        importer_keep_report(importer, root);
    } else if (json_is_object(json_object_get(root, "nvbandwidth"))) {
        nv_read_json(importer, json_object_get(root, "nvbandwidth"));
    }
}

/* Skips the text that Jansson has parsed, even after an error, so that the time stays linear. */
static void read_json(Importer *importer, const char **at) {
    if (!comes_next(*at, "\"")) {
        return;
    }
    const char *const start = *at - strlen("{");
    json_error_t failure;
    json_t *const root = json_loads(start, JSON_DISABLE_EOF_CHECK, &failure);
    const size_t length = strnlen(start, (size_t)MAX(failure.position, 1));
    if (root != NULL) {
        const json_t *const earlier = importer->saved;
        read_document(importer, root);
        if (importer->saved != earlier) {
            importer->saved_text = start;
            importer->saved_length = length;
        }
    } else if (mentions_known_json(start, length)) {
        importer_refuse(importer, "its JSON is cut off or damaged: %s", failure.text);
    }
    json_decref(root);
    *at = start + length;
}

Importer *importer_new(Report *report, Error *error) {
    Importer *const importer = allocate(1, sizeof *importer);
    *error = (Error){0};
    importer->report = report;
    importer->error = error;
    importer->identities = json_object();
    importer->groups = json_object();
    report_init(&importer->listed.report, "");
    return importer;
}

void importer_free(Importer *importer) {
    json_decref(importer->identities);
    json_decref(importer->groups);
    json_decref(importer->saved);
    report_free(&importer->listed.report);
    free(importer->functions);
    free(importer);
}

bool importer_has_output(const Importer *importer) {
    return importer->has_facts || importer->describes_devices || importer->report->result_count > 0 ||
           importer_has_failure(importer);
}

void importer_finish(Importer *importer) {
    Report *const report = importer->report;
    if (importer->saved != NULL) {
        const Report *const listed = &importer->listed.report;
        if (importer_has_failure(importer) ||
            report->result_count + report->device_count + report->kernel_log.event_count > 0 ||
            listed->device_count + listed->nic_count + listed->tool_message_count + importer->function_count >
                0) {
            importer_refuse(importer,
                            "it holds a busmeter report and another tool's output; judge one at a time");
        } else {
            /* A logger's prefixes, or prose, may have looked like a tool's. */
            text_assign(&report->origin, "%s", "");
            report->kernel_log.state = FACT_UNREAD;
            report_from_json(importer->saved, report, importer->error);
        }
        return;
    }
    if (!importer_has_output(importer)) {
        if (importer->left_out != NULL) {
            importer_refuse(importer, "it has no figures that can be judged: %s", importer->left_out);
        } else if (report_is_imported(report)) {
            importer_refuse(importer, "it has no figures: the output of %s ends before any", report->origin);
        }
        importer_refuse(
            importer,
            "it has no figures or readings; busmeter check --help lists the tools whose output it reads");
    }
    lspci_finish(importer);
    join_listed_gpus(importer);
    if (!report_is_imported(report)) {
        importer_add_origin(importer, "a CUDA sample");
    }
    report->started[0] = '\0';
}

static void read_cuda_tools(Importer *importer, const char *text) {
    static const Matcher json_matchers[] = {{"{", .read = read_json}, {0}};
    const bool has_json = mentions_known_json(text, strlen(text));
    if (has_json && has_too_many_values(text)) {
        importer_refuse(importer, "it has far more JSON than any report; cut out the run to judge");
    }
    importer->tested_gpu = gpu_endpoint(0);
    importer->queried_gpu = NO_ENDPOINT;
    memset(&importer->nvbandwidth, 0, sizeof importer->nvbandwidth);
    importer_scan(importer, text,
                  (const Matcher *const[]){nvbandwidth_matchers, bandwidth_test_matchers, p2p_test_matchers,
                                           device_query_matchers, failure_matchers,
                                           has_json ? json_matchers : NULL, NULL});
    if (importer->nvbandwidth.awaits_matrix && !importer_has_failure(importer)) {
        importer_refuse(importer, "it is cut off: nvbandwidth's %s has no matrix",
                        importer->nvbandwidth.running.text);
    }
}

/* A reader runs only on a text that has one of its signs. */
typedef struct {
    TextReader *read;
    const char *const *signs;
} Reader;

static const Reader readers[] = {
    {read_smi_table,
     STOPS("MiB /", "ERR!", "device handle", "nfoROM", "NVML:", "NVIDIA-SMI", "No devices were")},
    {read_smi_query, STOPS("NVSMI LOG", "Product Name", "Remapped Rows", "Retired Pages", "Volatile",
                           "Uncorrectable", "Reasons", "Slowdown", "PCIe Generation", "Link Width",
                           "Recovery Action", "Fabric", "Current Temp")},
    {read_smi_xml, STOPS("<gpu id=")},
    {read_smi_csv, STOPS(",", ";", "--query-")},
    {read_smi_nvlink, STOPS("(UUID:")},
    {read_smi_topology, STOPS("GPU0")},
    {read_lspci, STOPS("LnkSta:", "controller", "accelerators", "(rev ff)")},
    {read_nccl_tests, STOPS("NCCL", "nccl", "busbw", "nThread", "Avg bus bandwidth", "Out of bounds",
                            "Test CUDA failure", "CUDA error: uncorrectable")},
    {read_ib_ports, STOPS("CA '", "Infiniband device '")},
    {read_perftest, STOPS("BW Test", "BW average")},
    {read_dcgm, STOPS("| Pass", "| Fail", "| Warn", "| GPU0:", "|Pass", "|Fail", "complete diagnostic")},
    {read_rocm_bandwidth, STOPS("RocmBandwidthTest", "peak bandwidth GB/s")},
};

static bool has_sign(const char *text, const char *const *signs) {
    while (*signs != NULL && strstr(text, *signs) == NULL) {
        signs++;
    }
    return *signs != NULL;
}

void read_outputs(Importer *importer, const char *text, bool has_log) {
    char *const clean = without_prefixes(text, &importer->has_several_ranks);
    importer->text = importer->file_text = importer->place = importer->counted = clean;
    read_cuda_tools(importer, clean);
    /* A saved report quotes what tools said, so only the text around it is read further. */
    const bool holds_report = importer->saved_text != NULL;
    if (holds_report) {
        memset(clean + (importer->saved_text - clean), ' ', importer->saved_length);
        importer->saved_text = NULL;
    }
    FOR_EACH(reader, readers, COUNT_OF(readers)) {
        if (importer->error->cause == CAUSE_NONE && has_sign(clean, reader->signs)) {
            reader->read(importer, clean);
        }
    }
    if (has_log) {
        KernelLines *const lines = kernel_lines_new(importer);
        kernel_lines_read(lines, holds_report ? clean : text, 1);
        kernel_lines_finish(lines);
    }
    free(clean);
    importer->has_several_ranks = false;
}

/* Indentation is a third of a report, and Jansson reads it slowly. JSON strings hold no line breaks, so
 * removing it changes none. */
static char *without_indentation(const char *text, size_t *length) {
    char *const packed = allocate(*length + 1, 1);
    char *out = packed;
    for (const char *end = NULL; (end = strchr(text, '\n')) != NULL; text = end + 1 + strspn(end + 1, " ")) {
        out = mempcpy(out, text, (size_t)(end + 1 - text));
    }
    *length = (size_t)((char *)mempcpy(out, text, strlen(text)) - packed);
    return packed;
}

json_t *load_plain_report(const char *text) {
    size_t length = strlen(text);
    if (text[0] != '{' || !mentions(text, MIN(length, OPENING_BYTES), "\"busmeter\"") ||
        length > PLAIN_BYTES_MAX) {
        return NULL;
    }
    char *const packed = without_indentation(text, &length);
    json_t *const root = json_loadb(packed, length, 0, NULL);
    free(packed);
    if (strcmp(json_get_text(root, "format"), "busmeter") != 0) {
        json_decref(root);
        return NULL;
    }
    return root;
}
