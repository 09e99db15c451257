/* The tables of ib_write_bw, ib_read_bw and ib_send_bw. */
#include "import/importer.h"
#include "model/rdma_result.h"
#include "util/units.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#define TOOL "perftest"

/* "RDMA_Write Bidirectional Post List " is the longest start of a title. */
#define TITLE_MAX_BYTES 40
/* The most words in the heading of a table after its average. */
#define HEADING_WORDS_MAX 24

typedef struct {
    const char *name;
    bool both_ways, has_failed;
    Label nic;
} RdmaRun;

/* The matcher finds the end of the title. */
static void read_title(Importer *importer, const char **at) {
    RdmaRun *const run = importer->state;
    const int length = (int)MIN(importer->place - importer->text, TITLE_MAX_BYTES);
    const Label title = label("%.*s", length, importer->place - length);
    const char *const name = strstr(title.text, "_Write") != NULL  ? "write"
                             : strstr(title.text, "_Read") != NULL ? "read"
                             : strstr(title.text, "Send") != NULL  ? "send"
                                                                   : "atomic";
    (void)at;
    *run = (RdmaRun){name, strstr(title.text, "Bidirectional") != NULL, .has_failed = run->has_failed};
    importer_add_origin(importer, TOOL);
    importer->has_facts = true;
}

static void read_device(Importer *importer, const char **at) {
    RdmaRun *const run = importer->state;
    run->nic = run->nic.text[0] != '\0' ? run->nic : take_identifier(at);
}

static void add_row(Importer *importer, const RdmaRun *run, uint64_t bytes, double rate) {
    const Label key = label("rdma %s %d %" PRIu64 " %s", run->name, run->both_ways, bytes, run->nic.text);
    RdmaResult *result = as_rdma(importer_find_result(importer, key.text));
    if (result == NULL) {
        result = report_add_result(importer->report, result_new(&rdma_kind));
        result->both_ways = run->both_ways;
        result->bytes = bytes;
        text_assign(&result->name, "%s", run->name);
        text_assign(&result->nic, "%s", run->nic.text);
    }
    if (keep_best_figure(&result->base, run->both_ways ? rate / 2 : rate)) {
        file_line_set(&result->source, importer_source(importer));
    }
}

/* Its "MB" is 2^20 bytes. A warning about the CPU's clock may stand before each row. */
static void read_table(Importer *importer, const char **at) {
    const double unit = take(at, "Gb/sec]")                           ? 1.0 / 8
                        : take(at, "MB/sec]") || take(at, "MiB/sec]") ? (double)MIB / GIGA
                                                                      : 0;
    if (unit == 0) {
        return;
    }
    for (size_t i = 0;
         i < HEADING_WORDS_MAX && isupper((unsigned char)*skip_space(*at)) && !comes_next(*at, "Co"); i++) {
        take_word(at);
        if (comes_next(*at, "min[")) {
            take_word(at);
        }
    }
    importer_add_origin(importer, TOOL);
    for (;;) {
        const char *next = *at;
        Phrase warning;
        uint64_t bytes = 0;
        uint64_t iterations = 0;
        double figures[3];
        take_fields(&next, "Conflicting CPU frequency%s is not max.", &warning);
        importer->place = skip_space(next);
        if (!take_fields(&next, "%u%u%f%f%f", &bytes, &iterations, &figures[0], &figures[1], &figures[2]) ||
            bytes > SIZE_MAX_BYTES || !importer_count_figure(importer)) {
            return;
        }
        if (figure_is_plausible(figures[1] * unit / 2)) {
            add_row(importer, importer->state, bytes, figures[1] * unit);
        }
        while (take_figure(&next, 1, &figures[0])) {
        }
        *at = next;
    }
}

static void read_failure(Importer *importer, const char **at) {
    RdmaRun *const run = importer->state;
    const char *words = importer->place;
    (void)at;
    if (!run->has_failed) {
        importer_add_message(importer, FINDING_TOOL_FAILED, NO_ENDPOINT,
                             "An RDMA test%s%s ended with \"%s\".", run->nic.text[0] != '\0' ? " on " : "",
                             run->nic.text, take_phrase(&words, STOPS("Failed status", "scnt")).text);
    }
    run->has_failed = true;
}

void read_perftest(Importer *importer, const char *text) {
    static const Matcher matchers[] = {
        {"BW Test", .read = read_title},
        {"Device :", .read = read_device},
        {"BW average[", .read = read_table},
        {"Completion with error", .read = read_failure},
        {"Failed to complete run_iter", .read = read_failure},
        {"Failed to modify QP", .read = read_failure},
        {"Couldn't connect to", .read = read_failure},
        {"Couldn't allocate MR", .read = read_failure},
        {0},
    };
    importer_scan_with(importer, text, matchers, &(RdmaRun){"write", .both_ways = false});
}
