/* The tables of nccl-tests, old and new, amid NCCL's own lines and a launcher's tags. */
#include "import/nccl_log.h"
#include "model/collective_result.h"
#include "util/units.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

#define TOOL "nccl-tests"
/* Of the size and the count before a row's type, with their spaces. */
#define LEAD_MAX_BYTES 48
/* The rows up to the first that passes 1 GB/s, with some lines of NCCL's among them. */
#define LOOK_AHEAD_BYTES 16384
/* A row is the root, and then twice the time, two bandwidths and the wrong values. */
#define VALUES_MAX 9
/* The most that a figure printed as 0.00 can be. */
#define FIGURE_MIN 0.005
/* How far rounding can move the ratio of two bandwidths that are over 1 GB/s. */
#define RATIO_TOLERANCE 0.02

typedef struct {
    Label name; /* of the collective, if the output says */
    uint32_t ranks;
    json_t *hosts; /* a set */
    Label first_host;
    Phrase gpu_name;
    GpuKey gpus[DEVICE_MAX];
    const char *ranks_place;
    bool has_rows, has_wrong_row;
} NcclRun;

typedef struct {
    uint64_t bytes;
    Label operation;
    double root; /* NAN in the old layout */
    double algorithm, bus;
    double wrong; /* NAN if the data was not checked */
    bool checks_in_place;
} Row;

static void begin_run(NcclRun *run) {
    run->ranks = 0;
    run->has_rows = run->has_wrong_row = false;
    json_object_clear(run->hosts);
}

/* The matcher finds "_perf", in the program's name. */
static void read_program(Importer *importer, const char **at) {
    static const char *const names[][2] = {
        {"all_reduce", "all-reduce"}, {"all_gather", "all-gather"}, {"reduce_scatter", "reduce-scatter"},
        {"alltoall", "all-to-all"},   {"sendrecv", "send-receive"}, {"broadcast", "broadcast"},
        {"reduce", "reduce"},         {"scatter", "scatter"},       {"gather", "gather"},
        {"hypercube", "hypercube"}};
    NcclRun *const run = importer->state;
    const size_t before = (size_t)(importer->place - importer->text);
    (void)at;
    FOR_EACH(name, names, COUNT_OF(names)) {
        const size_t length = strlen((*name)[0]);
        if (length <= before && memcmp(importer->place - length, (*name)[0], length) == 0) {
            run->name = label("%s", (*name)[1]);
            return;
        }
    }
}

/* Its program's name follows, which must not name the next run. */
static void read_conclusion(Importer *importer, const char **at) {
    take_identifier(at);
    ((NcclRun *)importer->state)->name = (Label){{0}};
}

static void read_settings(Importer *importer, const char **at) {
    uint64_t threads = 0;
    if (take_fields(at, "%u nGpus", &threads)) {
        importer_add_origin(importer, TOOL);
        importer->has_facts = true;
        begin_run(importer->state);
    }
}

/* "0 Group 0 Pid 25 on node0 device 0 [0000:53:00] NAME" */
static void read_rank(Importer *importer, const char **at) {
    NcclRun *const run = importer->state;
    uint64_t rank = 0;
    uint64_t number = 0;
    Phrase host;
    Phrase address;
    if (!take_fields(at, "%u", &rank)) {
        return;
    }
    take_fields(at, "Group %u", &number);
    if (!take_fields(at, "Pid %u on%s device %u [%s]", &number, &host, &number, &address) ||
        rank >= UINT32_MAX) {
        return;
    }
    GpuKey key = {
        .index = count_fact(true, number), .name = take_phrase(at, STOPS("#", "[")), .is_vague_name = true};
    /* The number is CUDA's, and means less than a whole address. */
    if (pci_address_parse(address.text, &key.pci) != NULL) {
        key.index = (CountFact){0};
        key.sighting = SEEN_BY_DRIVER;
    }
    if (run->has_rows) {
        begin_run(run);
    }
    if (run->ranks == 0) {
        run->first_host = excerpt(host.text);
        run->gpu_name = key.name;
        run->ranks_place = importer->place;
        memset(run->gpus, 0, sizeof run->gpus);
    }
    if (rank < DEVICE_MAX) {
        run->gpus[rank] = key;
    }
    run->ranks = MAX(run->ranks, (uint32_t)rank + 1);
    json_object_set_new_nocheck(run->hosts, host.text, json_true());
}

/* A run on several hosts is no one machine's, so it lists no GPUs. */
static void list_gpus(Importer *importer, const NcclRun *run) {
    const char *const place = importer->place;
    if (json_object_size(run->hosts) != 1) {
        return;
    }
    importer->place = run->ranks_place;
    importer_name_host(importer, run->first_host.text);
    FOR_EACH(key, run->gpus, MIN(run->ranks, DEVICE_MAX)) {
        if (key->name.text[0] != '\0') {
            listed_gpu(importer, key);
        }
    }
    importer->place = place;
}

/* A row is printed in three parts, between which mpirun's tags and other ranks' lines can fall. */
static const char *skip_interruptions(const char *at) {
    for (;;) {
        at = skip_space(at);
        const char *const after_tag = *at == '[' ? text_after(at + strcspn(at, "] \n"), "]<stdout>:") : NULL;
        if (after_tag != NULL) {
            at = after_tag;
            continue;
        }
        const Label start = label("%.*s", isalpha((unsigned char)*at) ? (int)sizeof(Label) - 1 : 0, at);
        const char *const level = strstr(start.text, "] NCCL ");
        if (level == NULL || (size_t)(level - start.text) > strcspn(start.text, "\n") ||
            comes_next(at, "N/A")) {
            return at;
        }
        at += strcspn(at, "\n");
    }
}

static bool take_size(const Importer *importer, uint64_t *bytes) {
    const char *start = importer->place;
    for (size_t part = 0; part < 4; part++) {
        const char *const end = start;
        while (start > importer->text && importer->place - start < LEAD_MAX_BYTES &&
               (part % 2 == 0 ? start[-1] == ' ' : isdigit((unsigned char)start[-1]) != 0)) {
            start--;
        }
        if (start == end) {
            return false;
        }
    }
    return take_fields(&start, "%u", bytes) && *bytes <= SIZE_MAX_BYTES;
}

static bool take_row(const Importer *importer, const char **at, Row *row) {
    double values[VALUES_MAX];
    bool has_point[VALUES_MAX] = {false};
    size_t count = 0;
    if (**at != ' ' || !take_size(importer, &row->bytes)) {
        return false;
    }
    row->operation = islower((unsigned char)*skip_space(*at)) ? take_identifier(at) : (Label){{0}};
    for (const char *next = *at; count < VALUES_MAX; count++) {
        const char *const start = next = skip_interruptions(next);
        values[count] = NAN;
        if (!take(&next, "N/A") && !take_number(&next, &values[count])) {
            break;
        }
        has_point[count] = memchr(start, '.', (size_t)(next - start)) != NULL;
        /* The two bandwidths always have a point, which shows whether the first value is a root. */
        if (count == VALUES_MAX - 1 && !has_point[3]) {
            break;
        }
        *at = next;
    }
    const size_t first = has_point[3] && !has_point[0];
    const double *const halves = values + first;
    if (count < first + 4 || !has_point[first + 1] || !has_point[first + 2] ||
        !(halves[1] >= 0 && halves[2] >= 0)) {
        return false;
    }
    const bool has_both = count >= first + 8 && has_point[first + 5] && has_point[first + 6];
    const size_t best = has_both && halves[6] > halves[2] && halves[5] >= 0 ? 4 : 0;
    row->root = first == 1 ? values[0] : NAN;
    row->algorithm = halves[best + 1];
    row->bus = halves[best + 2];
    row->wrong = has_both ? fmax(halves[3], halves[7]) : halves[3];
    row->checks_in_place = !has_both || !isnan(halves[7]) || isnan(halves[3]);
    return true;
}

/* Older versions do not say which collective ran. Its columns, and the ratio of its two bandwidths, do. */
static const char *guess_name(const NcclRun *run, const Row *row) {
    const bool reduces = row->operation.text[0] != '\0' && strcmp(row->operation.text, "none") != 0;
    if (row->root >= 0) {
        return reduces ? "reduce" : "broadcast";
    }
    if (!row->checks_in_place) {
        return reduces ? "send-receive" : "all-to-all";
    }
    const double ratio = row->bus / row->algorithm;
    return !reduces                                              ? "all-gather"
           : ratio < 1 - RATIO_TOLERANCE / 4                     ? "reduce-scatter"
           : run->ranks > 2 && fabs(ratio - 1) < RATIO_TOLERANCE ? "send-receive"
                                                                 : "all-reduce";
}

static void add_row(Importer *importer, NcclRun *run, const Row *row, const char *name, const char *type) {
    const Label data_type =
        label("%s%s%s", type, row->operation.text[0] != '\0' ? " " : "", row->operation.text);
    const uint32_t hosts = (uint32_t)json_object_size(run->hosts);
    const Label key = label("%s %u %u %" PRIu64 " %s", name, run->ranks, hosts, row->bytes, data_type.text);
    CollectiveResult *result = as_collective(importer_find_result(importer, key.text));
    if (result == NULL) {
        result = report_add_result(importer->report, result_new(&collective_kind));
        result->ranks = run->ranks;
        result->hosts = hosts;
        result->bytes = row->bytes;
        text_assign(&result->name, "%s", name);
        text_assign(&result->data_type, "%s", data_type.text);
        text_assign(&result->gpu_name, "%s", run->ranks > 0 ? run->gpu_name.text : "");
    }
    /* The old layout has the largest error of a sum there, which is far under 1 unless the data is wrong. */
    if (row->wrong >= 1) {
        Error error;
        error_set(&error, CAUSE_CORRUPT, "%s counted wrong values", TOOL);
        result_fail(&result->base, &error);
        result->base.summary.median = NAN;
        file_line_set(&result->source, importer_source(importer));
        run->has_wrong_row = true;
    } else if (result_is_ok(result) && keep_best_figure(&result->base, fmax(row->bus, FIGURE_MIN))) {
        result->algorithm_bandwidth = fmax(row->algorithm, FIGURE_MIN);
        result->verified = !isnan(row->wrong);
        file_line_set(&result->source, importer_source(importer));
    }
}

/* The name that the rest of this table shows, since only its large sizes have a telling ratio. */
static void name_run(Importer *importer, NcclRun *run, const char *type, const char *at, Row row) {
    const char *const place = importer->place;
    for (size_t i = 0;
         i < LOOK_AHEAD_BYTES && row.algorithm < 1 && *at != '\0' && text_after(at, "Out of") == NULL; i++) {
        importer->place = at++;
        const char *next = text_after(importer->place, type);
        Row later;
        row = next != NULL && take_row(importer, &next, &later) ? later : row;
    }
    importer->place = place;
    run->name = label("%s", guess_name(run, &row));
}

static void read_row(Importer *importer, const char **at) {
    NcclRun *const run = importer->state;
    const Label type = label("%.*s", (int)(*at - importer->place), importer->place);
    const char *next = *at;
    Row row;
    if (!take_row(importer, &next, &row) || !importer_count_figure(importer)) {
        return;
    }
    *at = next;
    importer_add_origin(importer, TOOL);
    if (!run->has_rows) {
        list_gpus(importer, run);
    }
    if (run->name.text[0] == '\0') {
        name_run(importer, run, type.text, next, row);
    }
    run->has_rows = true;
    if (row.bytes > 0) {
        add_row(importer, run, &row, run->name.text, type.text);
    }
}

static void read_footer(Importer *importer, const char **at) {
    NcclRun *const run = importer->state;
    uint64_t count = 0;
    if (take_fields(at, "%u", &count) && count > 0 && !run->has_wrong_row) {
        importer_add_origin(importer, TOOL);
        importer_add_message(importer, FINDING_CORRUPT, NO_ENDPOINT,
                             "%s found wrong values in %" PRIu64 " of its checks.", TOOL, count);
    }
    run->name = (Label){{0}};
    run->has_wrong_row = false;
}

void read_nccl_tests(Importer *importer, const char *text) {
    static const Matcher matchers[] = {
        {"_perf", .read = read_program},
        {"test concluded:", .read = read_conclusion},
        {"nThread", .read = read_settings},
        {"Rank", .read = read_rank},
        {"Out of bounds values :", .read = read_footer},
        {"float", .read = read_row},
        {"double", .read = read_row},
        {"half", .read = read_row},
        {"bfloat16", .read = read_row},
        {"int8", .read = read_row},
        {"uint8", .read = read_row},
        {"int32", .read = read_row},
        {"uint32", .read = read_row},
        {"int64", .read = read_row},
        {"uint64", .read = read_row},
        {"f8e4m3", .read = read_row},
        {"f8e5m2", .read = read_row},
        {0},
    };
    NcclRun run = {.hosts = json_object()};
    importer_scan_with(importer, text, matchers, &run);
    json_decref(run.hosts);
    read_nccl_log(importer, text);
}
