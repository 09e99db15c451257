#include "import/nccl_log.h"

#include "model/nccl_choices.h"

#include <string.h>

typedef struct {
    Phrase warning; /* the first, which is most often the cause */
    bool has_failed;
    Phrase cuda_failure; /* the first that NCCL warned of */
    const char *cuda_failure_place;
} NcclLog;

static void add_choice(Importer *importer, NcclChoice choice) {
    importer_add_origin(importer, "NCCL");
    importer_add_message(importer, nccl_choice_finding(choice), NO_ENDPOINT, "%s.",
                         nccl_choice_texts[choice]);
}

static void read_choice(Importer *importer, const char **at) {
    (void)at;
    add_choice(importer, (NcclChoice)importer->variant);
}

static void read_route(Importer *importer, const char **at) {
    uint64_t device = 0;
    *at += strcspn(*at, "/ \n");
    if (take_fields(at, "/%u", &device) && ends_line(*at) && **at != '\0') {
        add_choice(importer, NCCL_NO_GPUDIRECT);
    }
}

/* "P2P_DISABLE set by environment to 1." */
static void read_setting(Importer *importer, const char **at) {
    const Label name = take_identifier(at);
    if (!take(at, "set by environment to")) {
        return;
    }
    const Label value = take_identifier(at);
    if ((strcmp(name.text, "IB_HCA") != 0 || ends_line(*at)) && nccl_setting_costs(name.text, value.text)) {
        importer_add_origin(importer, "NCCL");
        importer_add_message(importer, FINDING_NCCL_PATH, NO_ENDPOINT, "NCCL_%s is set to %s.", name.text,
                             value.text);
    }
}

/* Every rank reports the failure of one, so only the first counts. */
static void add_failure(Importer *importer, const char *what) {
    NcclLog *const log = importer->state;
    static const char *const misuses[] = {"invalid usage",   "invalid argument", "InvalidUsage",
                                          "InvalidArgument", "out of memory",    "invalid device",
                                          "/dev/shm",        "Duplicate GPU",    "insufficient",
                                          "Segmentation",    "signal",           "illegal"};
    bool is_misuse = false;
    FOR_EACH(misuse, misuses, COUNT_OF(misuses)) {
        is_misuse |= strstr(what, *misuse) != NULL || strstr(log->warning.text, *misuse) != NULL;
    }
    const bool has_warning = log->warning.text[0] != '\0';
    if (!log->has_failed) {
        importer_add_origin(importer, "NCCL");
        importer_add_message(importer, is_misuse ? FINDING_TOOL_FAILED : FINDING_FAILED, NO_ENDPOINT,
                             "A run of NCCL ended with \"%s\".%s%s%s", what,
                             has_warning ? " Its first warning was \"" : "", log->warning.text,
                             has_warning ? "\"." : "");
    }
    log->has_failed = true;
}

/* Most warnings are harmless, but a transfer that the network gave up on ends the run. */
static void read_warning(Importer *importer, const char **at) {
    NcclLog *const log = importer->state;
    const Phrase warning = take_phrase(at, STOPS("NCCL INFO"));
    if (strstr(warning.text, "Got completion") != NULL) {
        add_failure(importer, warning.text);
    } else if (strstr(warning.text, "Cuda failure") != NULL && log->cuda_failure_place == NULL) {
        log->cuda_failure = warning;
        log->cuda_failure_place = importer->place;
    }
    log->warning = log->warning.text[0] != '\0' ? log->warning : warning;
}

/* "common.cu:484 'TEXT / DETAIL'" */
static void read_test_failure(Importer *importer, const char **at) {
    Phrase place;
    add_failure(importer, take_fields(at, "%s'", &place) ? take_phrase(at, STOPS("(run with", "/ ", "'")).text
                                                         : "an error");
}

static void read_other_failure(Importer *importer, const char **at) {
    const char *words = importer->place;
    (void)at;
    add_failure(importer, take_phrase(&words, STOPS(":", "(", ".")).text);
}

static void read_cuda_failure(Importer *importer, const char **at) {
    const char *words = importer->place;
    (void)at;
    add_failure(importer, take_phrase(&words, STOPS("encountered", "during")).text);
}

#define CHOICE_MATCHER(words, choice) {words, read_choice, .variant = (choice)},

void read_nccl_log(Importer *importer, const char *text) {
    static const Matcher matchers[] = {
        NCCL_LOG_WORDS(CHOICE_MATCHER){NCCL_RDMA_ROUTE, .read = read_route},
        {"NCCL_", .read = read_setting},
        {"NCCL WARN", .read = read_warning},
        {"Test NCCL failure", .read = read_test_failure},
        {"Test CUDA failure", .read = read_test_failure},
        {"Test timeout", .read = read_other_failure},
        {"ncclUnhandledCudaError:", .read = read_other_failure},
        {"ncclSystemError:", .read = read_other_failure},
        {"ncclInternalError:", .read = read_other_failure},
        {"ncclRemoteError:", .read = read_other_failure},
        {"ncclInvalidUsage:", .read = read_other_failure},
        {"Watchdog caught collective operation timeout", .read = read_other_failure},
        {"Segmentation fault", .read = read_other_failure},
        {"exited on signal", .read = read_other_failure},
        {"CUDA error: uncorrectable", .read = read_cuda_failure},
        {0},
    };
    NcclLog log = {0};
    importer_scan_with(importer, text, matchers, &log);
    /* NCCL tries some things that may fail, so such a warning counts only if no figures follow. */
    if (log.cuda_failure_place != NULL && strstr(log.cuda_failure_place, "Avg bus bandwidth") == NULL) {
        importer->place = log.cuda_failure_place;
        importer->state = &log;
        log.warning = (Phrase){{0}};
        add_failure(importer, log.cuda_failure.text);
        importer->state = NULL;
    }
}
