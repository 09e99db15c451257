/* The table of `dcgmi diag`, from DCGM 2 to 4. */
#include "import/importer.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#define TOOL "dcgmi diag"
/* A message is wrapped at this width, even within a word. */
#define MESSAGE_COLUMNS 45
#define MESSAGES_MAX 16
/* The outcome of the test as a whole comes after those of the GPUs. */
#define WHOLE DEVICE_MAX

typedef enum { UNSTATED, SKIPPED, PASSED, WARNED, FAILED } Outcome;

/* Any table may have a cell that says Pass, so without DCGM's heading only these rows count. */
static const char *const record_tests[] = {"Page Retirement", "Inforom", "software"};
static const char *const hardware_tests[] = {
    "PCIe",      "GPU Memory", "Diagnostic", "Targeted",    "SM Stress", "Memory Bandwidth",
    "Memtest",   "Pulse Test", "EUD",        "memory",      "memtest",   "diagnostic",
    "targeted_", "sm_stress",  "pulse_test", "nvbandwidth", "nccl_tests"};
static const char *const setting_tests[] = {
    "Denylist",    "Blacklist",        "NVML Library",          "CUDA Main Library",
    "Permissions", "Persistence Mode", "Environment Variables", "Graphics Processes"};

typedef struct {
    Phrase name;
    Outcome outcomes[WHOLE + 1];
    const char *places[WHOLE + 1];
    Phrase messages[MESSAGES_MAX];
    uint64_t message_gpus[MESSAGES_MAX];
    size_t message_count;
    bool is_in_message;
} Test;

typedef struct {
    Test test;
    bool has_heading;
} Diagnostic;

static bool starts_with_any(const char *text, const char *const *starts, size_t count) {
    size_t i = 0;
    while (i < count && strncasecmp(text, starts[i], strlen(starts[i])) != 0) {
        i++;
    }
    return i < count;
}

/* A message names its GPU in its row's name or in its first words. One that names none is about all. */
static const char *message_for(const Test *test, size_t gpu) {
    const char *general = "";
    for (size_t i = test->message_count; i-- > 0;) {
        const char *at = test->messages[i].text;
        uint64_t index = test->message_gpus[i];
        if (index == WHOLE) {
            take_fields(&at, "GPU %u", &index);
        }
        if (index == gpu) {
            return test->messages[i].text;
        }
        general = index == WHOLE || gpu == WHOLE ? test->messages[i].text : general;
    }
    return general;
}

static bool is_about_setting(const Test *test, const char *message) {
    static const char *const signs[] = {"ersistence mode", "environment variable", "graphics process",
                                        "out of memory", "MCUTIL"};
    bool found = starts_with_any(test->name.text, setting_tests, COUNT_OF(setting_tests));
    FOR_EACH(sign, signs, COUNT_OF(signs)) {
        found = found || strstr(message, *sign) != NULL;
    }
    return found;
}

static void add_outcome(Importer *importer, const Test *test, size_t gpu) {
    const Phrase message = take_phrase(&(const char *){message_for(test, gpu)}, NULL);
    const bool has_failed = test->outcomes[gpu] == FAILED;
    importer->place = test->places[gpu];
    const Endpoint device =
        gpu == WHOLE ? NO_ENDPOINT : listed_endpoint(importer, &(GpuKey){.index = count_fact(true, gpu)});
    importer_add_message(importer,
                         has_failed && !is_about_setting(test, message.text) ? FINDING_DIAGNOSTIC_FAILED
                                                                             : FINDING_DIAGNOSTIC_WARNING,
                         device, "DCGM's test %s %s%s%s%s.", test->name.text,
                         has_failed ? "failed" : "warned", message.text[0] != '\0' ? ": \"" : "",
                         message.text, message.text[0] != '\0' ? "\"" : "");
}

static void end_test(Importer *importer, Test *test) {
    Outcome gravest = UNSTATED;
    for (size_t gpu = 0; gpu <= WHOLE; gpu++) {
        if (test->outcomes[gpu] >= WARNED && (gpu < WHOLE || test->outcomes[gpu] > gravest)) {
            add_outcome(importer, test, gpu);
        }
        importer->place = test->outcomes[gpu] > gravest ? test->places[gpu] : importer->place;
        gravest = MAX(gravest, test->outcomes[gpu]);
    }
    if (gravest > UNSTATED) {
        importer_add_origin(importer, TOOL);
        importer->has_facts = true;
    }
    /* Only a test that loads the GPU shows it to be sound. */
    if (gravest == PASSED && starts_with_any(test->name.text, hardware_tests, COUNT_OF(hardware_tests))) {
        importer_add_message(importer, FINDING_UNKNOWN, NO_ENDPOINT, "DCGM's test %s passed.",
                             test->name.text);
    }
    memset(test, 0, sizeof *test);
}

/* "Fail", "Fail - All", "Fail - GPUs: 0, 2" or "GPU1: Fail" */
static bool take_outcome(const char *at, const char *place, Test *test) {
    static const char *const words[] = {"Skip", "Pass", "Warn", "Fail"};
    uint64_t gpu = WHOLE;
    const bool names_gpu = take_fields(&at, "GPU%u:", &gpu);
    const Outcome outcome = SKIPPED + (Outcome)take_one_of(&at, words, COUNT_OF(words));
    if (outcome > FAILED || isalpha((unsigned char)*at)) {
        return false;
    }
    bool more = !names_gpu && (take_fields(&at, "- GPUs: %u", &gpu) || take_fields(&at, "- GPU: %u", &gpu));
    do {
        if (test != NULL && gpu <= WHOLE) {
            test->outcomes[gpu] = MAX(test->outcomes[gpu], outcome);
            test->places[gpu] = place;
        }
    } while (more && (more = take_fields(&at, ", %u", &gpu)));
    return true;
}

static void add_to_message(Test *test, const char *cell) {
    cell += *cell == ' ';
    size_t length = strcspn(cell, "|\n");
    while (length > 0 && cell[length - 1] == ' ') {
        length--;
    }
    TEXT_APPEND(test->messages[test->message_count - 1].text, "%.*s%s", (int)MIN(length, sizeof(Phrase)),
                cell, length < MESSAGE_COLUMNS ? " " : "");
}

static void read_row(Importer *importer, const char **at) {
    Diagnostic *const diagnostic = importer->state;
    Test *const test = &diagnostic->test;
    const char *const place = importer->place;
    const char *cell = *at;
    Phrase name;
    if (ends_line(cell) || !take_fields(&cell, "%s|", &name) || ends_line(cell) || comes_next(cell, "|")) {
        return;
    }
    const bool is_message =
        text_after(name.text, "Warning") != NULL || text_after(name.text, "Error") != NULL;
    const bool is_test = name.text[0] != '\0' && !is_message && take_outcome(cell, place, NULL);
    diagnostic->has_heading |= strcmp(name.text, "Diagnostic") == 0 && comes_next(cell, "Result");
    if (is_test) {
        end_test(importer, test);
        const bool is_known = diagnostic->has_heading ||
                              starts_with_any(name.text, record_tests, COUNT_OF(record_tests)) ||
                              starts_with_any(name.text, hardware_tests, COUNT_OF(hardware_tests)) ||
                              starts_with_any(name.text, setting_tests, COUNT_OF(setting_tests));
        test->name = is_known ? name : test->name;
    }
    if (test->name.text[0] == '\0') {
        return;
    }
    if ((is_test || name.text[0] == '\0') && take_outcome(cell, place, test)) {
        test->is_in_message = false;
    } else if (name.text[0] != '\0') {
        test->is_in_message = is_message && test->message_count < MESSAGES_MAX;
        if (test->is_in_message) {
            const char *subject = name.text + strcspn(name.text, ":");
            uint64_t gpu = WHOLE;
            take_fields(&subject, ": GPU%u", &gpu);
            test->message_gpus[test->message_count++] = gpu;
        }
    }
    if (test->is_in_message) {
        add_to_message(test, cell);
    }
    *at = cell + strcspn(cell, "|\n");
    *at += **at == '|';
}

static void read_failure(Importer *importer, const char **at) {
    (void)at;
    importer_add_message(importer, FINDING_TOOL_FAILED, NO_ENDPOINT,
                         "DCGM could not complete its diagnostic.");
}

void read_dcgm(Importer *importer, const char *text) {
    static const Matcher matchers[] = {
        {"|", .read = read_row}, {"Unable to complete diagnostic", read_failure, .origin = TOOL}, {0}};
    Diagnostic diagnostic = {0};
    importer_scan_with(importer, text, matchers, &diagnostic);
    end_test(importer, &diagnostic.test);
}
