/* What the tools print when CUDA will not start, a call fails or data arrives corrupted. */
#include "read/scan.h"
#include "read/sheet.h"

#include <string.h>

#define FINDINGS_MAX 32
#define LOOK_BACK_MAX 200
#define CUDA_NO_DEVICE 100

typedef struct {
    int32_t code;
    Cause cause;
    bool at_start;
    const char *text;
} KnownError;

/* Some tools print only the text, and the runtime and the driver word a few differently. */
static const KnownError known_errors[] = {
    {2, CAUSE_NO_ROOM, false, "out of memory"},
    {3, CAUSE_FAILED, true, "initialization error"},
    {35, CAUSE_UNSUPPORTED, true, "driver version is insufficient"},
    {46, CAUSE_BUSY, false, "busy or unavailable"},
    {CUDA_NO_DEVICE, CAUSE_UNSUPPORTED, true, "no CUDA-capable device"},
    {802, CAUSE_FAILED, true, "system not yet initialized"},
    {803, CAUSE_FAILED, true, "unsupported display driver"},
    {804, CAUSE_FAILED, true, "forward compatibility was attempted"},
};

static void add_finding(Sheet *sheet, FindingCode code, const char *verb, const char *detail) {
    Report *const report = sheet->report;
    /* busmeter's drop-ins fail at the end of a run, and name the path themselves. */
    const bool names_path = strstr(detail, " -> ") != NULL;
    End ends[2] = {HOST, HOST};
    const char *at = detail;
    for (size_t i = 0; names_path && i < COUNT_OF(ends) && (at = strstr(at, "device ")) != NULL; i++) {
        uint64_t ordinal = 0;
        if (take(&at, "device") && take_integer(&at, &ordinal) && sheet_device(sheet, ordinal) != NULL) {
            ends[i] = (End)ordinal;
        }
    }
    const char *const test = sheet->nvbandwidth.running.text;
    char message[sizeof(Phrase) + 2 * sizeof(Label)];
    TEXT_SET(message, "%s %s%s%s.", test[0] != '\0' && !names_path ? test : "A test", verb,
             detail[0] != '\0' ? ": " : "", detail);
    sheet->nvbandwidth.awaits_matrix = false;
    for (size_t i = 0; i < report->finding_count; i++) {
        if (strcmp(report->findings[i].message, message) == 0) {
            return;
        }
    }
    /* Corruption decides the exit code, so other failures leave room for it. */
    if (report->finding_count < (code == FINDING_CORRUPT ? 2 * FINDINGS_MAX : FINDINGS_MAX)) {
        report_add_finding(report, code, ends[0], ends[1], "%s", message);
    }
}

/* `code` is zero where it is not printed. */
static void add_failure(Sheet *sheet, uint64_t code, const char *text, bool at_start) {
    KnownError error = {(int32_t)MIN(code, INT32_MAX), CAUSE_FAILED, at_start, text};
    for (size_t i = 0; i < COUNT_OF(known_errors); i++) {
        if (strstr(text, known_errors[i].text) != NULL || error.code == known_errors[i].code) {
            error = known_errors[i];
            break;
        }
    }
    if (strstr(text, "data arrived corrupted") != NULL) {
        add_finding(sheet, FINDING_CORRUPT, "delivered wrong data", text);
    } else if (at_start || error.at_start) {
        SourceState *const cuda = &sheet->report->sources[API_CUDA];
        cuda->tried = cuda->required = true;
        error_set(&cuda->error, error.cause, "%s%s",
                  error.code != 0 ? label("error %d, ", error.code).text : "", text);
        cuda->error.code = error.code;
    } else if (error.cause == CAUSE_NO_ROOM || strstr(text, ": skipped: ") != NULL) {
        add_finding(sheet, error.cause == CAUSE_BUSY ? FINDING_BUSY : FINDING_NO_ROOM, "could not run", text);
    } else {
        add_finding(sheet, error.cause == CAUSE_BUSY ? FINDING_BUSY : FINDING_FAILED, "failed", text);
    }
}

/* Where line breaks are lost, these are what follows a message. */
static const char *const message_ends[] = {"Result =", "'", NULL};

static void read_start_failure(Sheet *sheet, const char **at) {
    uint64_t code = 0;
    if (take_integer(at, &code) && code != 0) {
        add_failure(sheet, code, take(at, "->") ? take_phrase(at, message_ends).text : "no description",
                    true);
    }
}

static void read_no_devices(Sheet *sheet, const char **at) {
    (void)at;
    add_failure(sheet, CUDA_NO_DEVICE, "no CUDA-capable device is detected", true);
}

/* FILE:LINE: 'TEXT' */
static void read_p2p_failure(Sheet *sheet, const char **at) {
    const char *next = *at;
    take_phrase(&next, message_ends);
    if (take(&next, "'")) {
        sheet_credit(sheet, "p2pBandwidthLatencyTest");
        add_failure(sheet, 0, take_phrase(&next, message_ends).text, false);
        *at = next;
    }
}

/* FILE:LINE code=N(NAME) "CALL" */
static void read_sample_failure(Sheet *sheet, const char **at) {
    const char *next = *at;
    uint64_t code = 0;
    take_phrase(&next, (const char *const[]){"code=", NULL});
    if (take(&next, "code=") && take_integer(&next, &code)) {
        add_failure(sheet, code, take_phrase(&next, message_ends).text, false);
        *at = next;
    }
}

static void read_prohibited(Sheet *sheet, const char **at) {
    (void)at;
    add_finding(sheet, FINDING_BUSY, "could not run", "the GPU's compute mode lets no process use it");
}

static void read_wrong_pattern(Sheet *sheet, const char **at) {
    (void)at;
    sheet_credit(sheet, "nvbandwidth");
    add_finding(sheet, FINDING_CORRUPT, "delivered wrong data", "nvbandwidth's pattern check failed");
}

static void read_assertion(Sheet *sheet, const char **at) {
    sheet_credit(sheet, "nvbandwidth");
    if (take(at, "data == pattern:")) {
        add_failure(sheet, 0, take_phrase(at, NULL).text, false);
    } else if (take(at, "h_errorFlag")) {
        read_wrong_pattern(sheet, at);
    } else {
        add_finding(sheet, FINDING_FAILED, "failed an assertion",
                    take_phrase(at, (const char *const[]){"in void", NULL}).text);
    }
}

/* [NAME] TEXT in expression CALL */
static void read_nvbandwidth_failure(Sheet *sheet, const char **at) {
    const size_t reach = MIN((size_t)(*at - sheet->text), LOOK_BACK_MAX);
    const char *start = memrchr(*at - reach, '[', reach);
    if (start == NULL || memchr(start, '\n', (size_t)(*at - start)) != NULL) {
        return;
    }
    uint64_t code = 0;
    const bool is_numbered = take(&start, "[error") && take_integer(&start, &code);
    const bool is_cuda = is_numbered || comes_next(start, "[CUDA_ERROR") || comes_next(start, "[cudaError");
    take_phrase(&start, (const char *const[]){"]", NULL});
    if (!take(&start, "]") || (!is_cuda && !comes_next(start, "the copy was not measured"))) {
        return;
    }
    const Phrase text = take_phrase(is_cuda ? &start : at, (const char *const[]){"in expression", NULL});
    sheet_credit(sheet, "nvbandwidth");
    add_failure(sheet, code, text.text, comes_next(*at, "cuInit") || comes_next(*at, "cuDeviceGetCount"));
}

const Cue failure_cues[] = {
    {"cudaGetDeviceCount returned", read_start_failure},
    {"cudaGetDeviceProperties returned", read_start_failure},
    {"There are no available device(s)", read_no_devices},
    {"!No devices found!", read_no_devices},
    {"Cuda failure", read_p2p_failure},
    {"CUDA error at", read_sample_failure},
    {"Error: device is running in", read_prohibited},
    {"Invalid value when checking the pattern", read_wrong_pattern},
    {"ASSERT in expression", read_assertion},
    {"in expression", read_nvbandwidth_failure},
    {0},
};
