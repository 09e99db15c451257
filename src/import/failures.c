/* What the tools print when CUDA will not start, a call fails or data arrives corrupted. */
#include "import/importer.h"

#include <string.h>

/* More corrupt copies than this would only lengthen the verdict. */
#define FINDINGS_MAX 32
/* The most bytes between an error's name and the words "in expression". */
#define LOOK_BACK_MAX 200
#define CUDA_NO_DEVICE 100

typedef struct {
    int32_t code;
    Cause cause;
    const char *text;
} KnownError;

/* Some tools print only the text, and the runtime and the driver word a few differently. */
static const KnownError known_errors[] = {
    {2, CAUSE_NO_ROOM, "out of memory"},
    {3, CAUSE_FAILED, "initialization error"},
    {35, CAUSE_UNSUPPORTED, "driver version is insufficient"},
    {46, CAUSE_BUSY, "busy or unavailable"},
    {CUDA_NO_DEVICE, CAUSE_UNSUPPORTED, "no CUDA-capable device"},
    {802, CAUSE_FAILED, "system not yet initialized"},
    {803, CAUSE_FAILED, "unsupported display driver"},
    {804, CAUSE_FAILED, "forward compatibility was attempted"},
};

/* busmeter's drop-ins fail at the end of a run, and name the path themselves. */
static bool names_path(const char *detail) {
    return strstr(detail, " -> ") != NULL;
}

static void add_corruption(Importer *importer, const char *detail) {
    Report *const report = importer->report;
    Endpoint ends[2] = {HOST, HOST};
    const char *at = detail;
    for (size_t i = 0; names_path(detail) && i < COUNT_OF(ends) && (at = strstr(at, "device ")) != NULL;
         i++) {
        uint64_t ordinal = 0;
        if (take(&at, "device") && take_fields(&at, "%u", &ordinal) &&
            importer_device(importer, ordinal) != NULL) {
            ends[i] = gpu_endpoint(ordinal);
        }
    }
    const char *const test = importer->nvbandwidth.running.text;
    char message[sizeof(Phrase) + 2 * sizeof(Label)];
    TEXT_SET(message, "%s delivered wrong data: %s.",
             test[0] != '\0' && !names_path(detail) ? test : "A copy", detail);
    FOR_EACH(finding, report->findings, report->finding_count) {
        if (text_after(finding->message, message) != NULL) {
            return;
        }
    }
    if (report->finding_count < FINDINGS_MAX) {
        report_add_finding(report, FINDING_CORRUPT, ends[0], ends[1], "%s See %s.", message,
                           file_line_name(importer_source(importer)).text);
    }
}

void importer_add_failure(Importer *importer, Cause cause, int32_t code, const char *text) {
    SourceState *const cuda = &importer->report->sources[API_CUDA];
    importer->has_facts = true;
    if (cause > cuda->cause) {
        const bool names_test = importer->nvbandwidth.awaits_matrix && !names_path(text);
        cuda->tried = cuda->required = true;
        cuda->cause = cause;
        text_assign(&cuda->reason, "%s%s%s",
                    names_test ? label("in %s, ", importer->nvbandwidth.running.text).text : "",
                    code != 0 ? label("error %d, ", code).text : "", text);
        cuda->error_code = code;
        cite(importer->report, NO_ENDPOINT, TOPIC_DRIVER, importer_source(importer), cause);
    }
}

bool importer_has_failure(const Importer *importer) {
    return importer->has_crashed || importer->report->finding_count > 0 ||
           importer->report->sources[API_CUDA].cause != CAUSE_NONE;
}

/* `code` is zero where it is not printed. */
static void add_message(Importer *importer, uint64_t code, const char *text) {
    if (strstr(text, "data arrived corrupted") != NULL) {
        add_corruption(importer, text);
        return;
    }
    FOR_EACH(known, known_errors, COUNT_OF(known_errors)) {
        if (code == (uint64_t)known->code || strstr(text, known->text) != NULL) {
            importer_add_failure(importer, known->cause, known->code, text);
            return;
        }
    }
    importer_add_failure(importer, strstr(text, ": skipped: ") != NULL ? CAUSE_UNSUPPORTED : CAUSE_FAILED,
                         (int32_t)MIN(code, INT32_MAX), text);
}

/* Where line breaks are lost, these are what follows a message. */
static const char *const message_ends[] = {"Result =", "'", NULL};

static void read_start_failure(Importer *importer, const char **at) {
    uint64_t code = 0;
    if (take_fields(at, "%u", &code) && code != 0) {
        add_message(importer, code, take(at, "->") ? take_phrase(at, message_ends).text : "no description");
    }
}

static void read_no_devices(Importer *importer, const char **at) {
    (void)at;
    add_message(importer, CUDA_NO_DEVICE, "no CUDA-capable device is detected");
}

/* FILE:LINE: 'TEXT' */
static void read_p2p_failure(Importer *importer, const char **at) {
    const char *next = *at;
    /* NCCL logs the same words without a place, and often carries on. */
    if (strchr(take_phrase(&next, message_ends).text, ':') != NULL && take(&next, "'")) {
        importer_add_origin(importer, "p2pBandwidthLatencyTest");
        add_message(importer, 0, take_phrase(&next, message_ends).text);
        *at = next;
    }
}

/* FILE:LINE code=N(NAME) "CALL" */
static void read_sample_failure(Importer *importer, const char **at) {
    Phrase place;
    uint64_t code = 0;
    if (take_fields(at, "%scode=%u", &place, &code)) {
        add_message(importer, code, take_phrase(at, message_ends).text);
    }
}

static void read_prohibited(Importer *importer, const char **at) {
    (void)at;
    importer_add_failure(importer, CAUSE_BUSY, 0, "the GPU's compute mode lets no process use it");
}

static void read_wrong_pattern(Importer *importer, const char **at) {
    (void)at;
    add_corruption(importer, "nvbandwidth's pattern check failed");
}

static void read_assertion(Importer *importer, const char **at) {
    if (take(at, "data == pattern:")) {
        add_message(importer, 0, take_phrase(at, NULL).text);
    } else if (take(at, "h_errorFlag")) {
        read_wrong_pattern(importer, at);
    } else {
        const Phrase claim = take_phrase(at, STOPS("in void"));
        char message[sizeof(Phrase) + sizeof(Label)];
        TEXT_SET(message, "an assertion failed: %s", claim.text);
        importer_add_failure(importer, CAUSE_FAILED, 0, message);
    }
}

/* [NAME] TEXT in expression CALL */
static void read_nvbandwidth_failure(Importer *importer, const char **at) {
    const size_t reach = MIN((size_t)(*at - importer->text), LOOK_BACK_MAX);
    const char *start = NULL;
    for (const char *c = *at - reach; c < *at; c++) {
        start = *c == '[' ? c : start;
    }
    if (start == NULL || memchr(start, '\n', (size_t)(*at - start)) != NULL) {
        return;
    }
    uint64_t code = 0;
    const bool is_numbered = take_fields(&start, "[error %u", &code);
    const bool is_cuda = is_numbered || comes_next(start, "[CUDA_ERROR") || comes_next(start, "[cudaError");
    take_phrase(&start, STOPS("]"));
    if (!take(&start, "]") || (!is_cuda && !comes_next(start, "the copy was not measured"))) {
        return;
    }
    const Phrase text = take_phrase(is_cuda ? &start : at, STOPS("in expression"));
    importer_add_origin(importer, "nvbandwidth");
    add_message(importer, code, text.text);
}

/* Words that any program could print count only after a tool's output, and where it gave no reason. */
static void read_bad_end(Importer *importer, const char **at) {
    const Report *const report = importer->report;
    const bool is_shell_message = importer->variant == 0 || ends_line(*at) || comes_next(*at, "(core");
    if (is_shell_message && report_is_imported(report) && !importer_has_failure(importer)) {
        const char *words = importer->place;
        const Phrase quoted = take_phrase(&words, STOPS("(", "NOTE:"));
        importer_add_message(importer, FINDING_TOOL_FAILED, NO_ENDPOINT, "The run ended with \"%s\".",
                             quoted.text);
        importer->has_crashed = true;
    }
}

const Matcher failure_matchers[] = {
    {"cudaGetDeviceCount returned", .read = read_start_failure},
    {"cudaGetDeviceProperties returned", .read = read_start_failure},
    {"There are no available device(s)", .read = read_no_devices},
    {"!No devices found!", .read = read_no_devices},
    {"Cuda failure", .read = read_p2p_failure},
    {"CUDA error at", .read = read_sample_failure},
    {"Error: device is running in", .read = read_prohibited},
    {"Invalid value when checking the pattern", read_wrong_pattern, .origin = "nvbandwidth"},
    {"ASSERT in expression", read_assertion, .origin = "nvbandwidth"},
    {"in expression", .read = read_nvbandwidth_failure},
    {"Result = FAIL", .read = read_bad_end},
    {"test results... FAILED", .read = read_bad_end},
    {"Segmentation fault", .read = read_bad_end},
    {"Bus error", read_bad_end, .variant = 1},
    {"Aborted", read_bad_end, .variant = 1},
    {"Killed", read_bad_end, .variant = 1},
    {0},
};
