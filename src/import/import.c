/* Finds the outputs in a text, whatever surrounds them, and hands each to its reader. */
#include "import/import.h"

#include "import/clean_text.h"
#include "import/importer.h"
#include "model/report_json.h"
#include "os/file.h"
#include "os/system.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* Far more than any run prints. */
#define INPUT_MAX_BYTES (64 * MIB)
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

static void read_document(Importer *importer, json_t *root) {
    if (strcmp(json_get_text(root, "format"), "busmeter") == 0) {
        if (importer->saved != NULL) {
            importer_refuse(importer, "it holds more than one busmeter report; judge one at a time");
        } else {
            importer->saved = json_incref(root);
        }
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
        read_document(importer, root);
    } else if (mentions_known_json(start, length)) {
        importer_refuse(importer, "its JSON is cut off or damaged: %s", failure.text);
    }
    json_decref(root);
    *at = start + length;
}

static void finish(Importer *importer) {
    Report *const report = importer->report;
    const bool has_failure = importer_has_failure(importer);
    const bool has_content = has_failure || report->result_count > 0;
    if (importer->saved != NULL) {
        if (has_content || report->device_count > 0) {
            importer_refuse(importer,
                            "it holds a busmeter report and another tool's output; judge one at a time");
        } else {
            report_from_json(importer->saved, report, importer->error);
        }
        return;
    }
    if (importer->nvbandwidth.awaits_matrix && !has_failure) {
        importer_refuse(importer, "it is cut off: nvbandwidth's %s has no matrix",
                        importer->nvbandwidth.running.text);
    } else if (!has_content && !importer->describes_devices) {
        if (importer->left_out != NULL) {
            importer_refuse(importer, "it has no figures that can be judged: %s", importer->left_out);
        } else if (report_is_imported(report)) {
            importer_refuse(importer, "it has no figures: the output of %s ends before any", report->origin);
        }
        importer_refuse(
            importer,
            "it has no figures; expected is a busmeter report in JSON, or the output of nvbandwidth, "
            "bandwidthTest, p2pBandwidthLatencyTest or deviceQuery");
    }
    if (!report_is_imported(report)) {
        importer_add_origin(importer, "a CUDA sample");
    }
    report->started[0] = '\0';
}

static bool read_text(const char *text, bool has_several_ranks, Report *report, Error *error) {
    static const Matcher json_matchers[] = {{"{", .read = read_json}, {0}};
    const bool has_json = mentions_known_json(text, strlen(text));
    if (text[0] == '\0') {
        return FAIL(error, CAUSE_INVALID, "it is empty, so it has no figures");
    }
    if (has_json && has_too_many_values(text)) {
        return FAIL(error, CAUSE_INVALID, "it has far more JSON than any report; cut out the run to judge");
    }
    *error = (Error){0};
    Importer importer = {report,
                         error,
                         text,
                         .identities = json_object(),
                         .groups = json_object(),
                         .has_several_ranks = has_several_ranks,
                         .tested_gpu = gpu_endpoint(0)};
    importer_scan(&importer, text,
                  (const Matcher *const[]){nvbandwidth_matchers, bandwidth_test_matchers, p2p_test_matchers,
                                           device_query_matchers, failure_matchers,
                                           has_json ? json_matchers : NULL, NULL});
    if (error->cause == CAUSE_NONE) {
        finish(&importer);
    }
    json_decref(importer.identities);
    json_decref(importer.groups);
    json_decref(importer.saved);
    return error->cause == CAUSE_NONE;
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

/* A report as busmeter wrote it needs no cleaning or searching, which take longer than parsing it. */
static json_t *load_plain_report(const char *text) {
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

/* Takes over the bytes. Returns their text, to be freed, with no NUL inside it; NULL on failure. */
static char *decode(char *bytes, size_t length, Error *error) {
    char *text = bytes;
    /* PowerShell's `>` writes UTF-16, with a byte order mark. */
    if (strncmp(bytes, "\xFF\xFE", 2) == 0 || strncmp(bytes, "\xFE\xFF", 2) == 0) {
        text = os_decode_utf16(bytes, &length, error);
        free(bytes);
    }
    for (size_t i = 0; text != NULL && i < length; i++) {
        if (text[i] == '\0') {
            text[i] = ' ';
        }
    }
    return text;
}

bool read_bytes(char *bytes, size_t length, Report *report, Error *error) {
    char *const raw = decode(bytes, length, error);
    json_t *const root = raw != NULL ? load_plain_report(raw) : NULL;
    if (raw == NULL || root != NULL) {
        free(raw);
        const bool ok = root != NULL && report_from_json(root, report, error);
        json_decref(root);
        return ok;
    }
    bool has_several_ranks = false;
    char *const text = clean_text(raw, &has_several_ranks);
    free(raw);
    const bool ok = read_text(text, has_several_ranks, report, error);
    free(text);
    return ok;
}

bool read_failed(const char *path, Error *error) {
    error_set(error, CAUSE_INVALID, "%s: %s", strcmp(path, "-") == 0 ? "standard input" : path, error->text);
    /* A message may quote the input, which must not reach a terminal raw. */
    for (char *c = error->text; *c != '\0'; c++) {
        memset(c, '?', text_control_bytes(c));
    }
    return false;
}

static bool read_stream(FILE *stream, Report *report, Error *error) {
    struct stat status;
    if (fstat(fileno(stream), &status) != 0 || status.st_size <= (off_t)INPUT_MAX_BYTES) {
        /* Pages that are never written cost nothing, so the buffer has the largest size from the start. */
        char *const bytes = allocate(INPUT_MAX_BYTES + 1, 1);
        const size_t length = fread(bytes, 1, INPUT_MAX_BYTES + 1, stream);
        const int code = errno;
        if (!ferror(stream) && length <= INPUT_MAX_BYTES) {
            return read_bytes(bytes, length, report, error);
        }
        free(bytes);
        if (ferror(stream)) {
            return FAIL(error, CAUSE_INVALID, "%s", strerror(code));
        }
    }
    return FAIL(error, CAUSE_INVALID,
                "it is larger than 64 MiB, which is too large for a saved output; cut out the run to judge");
}

bool read_file(const char *path, Report *report, Error *error) {
    FILE *const stream = strcmp(path, "-") == 0 ? stdin : os_open_file(path);
    if (stream == NULL) {
        return FAIL(error, CAUSE_INVALID, "%s", strerror(errno));
    }
    const bool ok = read_stream(stream, report, error);
    if (stream != stdin) {
        fclose(stream);
    }
    return ok;
}

bool read_report(const char *path, Report *report, Error *error) {
    return read_file(path, report, error) || read_failed(path, error);
}
