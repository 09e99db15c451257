#include "read/sheet.h"

#include "read/saved.h"
#include "read/scan.h"
#include "read/sieve.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define UNKNOWN_NAME "unknown GPU"
/* Repeats included. */
#define FIGURES_MAX 2000000
/* A reader may look a line ahead for each, so this bounds the time. A run on 128 GPUs has a sixtieth. */
#define CUES_MAX 1000000
#define ONE_MACHINE "judge the runs of one machine, with one CUDA_VISIBLE_DEVICES, at a time"

Sheet *sheet_open(Report *report, Error *error, const char *text) {
    Sheet *const sheet = allocate(1, sizeof *sheet);
    sheet->report = report;
    sheet->error = error;
    sheet->text = text;
    sheet->identities = json_object();
    sheet->groups = json_object();
    sheet->queried_gpu = HOST;
    *error = (Error){0};
    return sheet;
}

void sheet_close(Sheet *sheet) {
    json_decref(sheet->identities);
    json_decref(sheet->groups);
    json_decref(sheet->saved);
    free(sheet);
}

void sheet_refuse(Sheet *sheet, const char *format, ...) {
    if (sheet->error->cause == CAUSE_NONE) {
        sheet->error->cause = CAUSE_INVALID;
        va_list arguments;
        va_start(arguments, format);
        vsnprintf(sheet->error->text, sizeof sheet->error->text, format, arguments);
        va_end(arguments);
    }
}

/* Where to go on from. Several tools may share a cue, and each reader gets its turn. */
static const char *follow_cues(Sheet *sheet, const char *start, const Cue *const *cues, uint64_t candidates) {
    const char *furthest = start + 1;
    bool is_cue = false;
    while (candidates != 0) {
        const Cue *const cue = cues[sieve_next(&candidates)];
        const char *at = start;
        if (take(&at, cue->words)) {
            is_cue = true;
            cue->read(sheet, &at);
            furthest = MAX(furthest, at);
        }
    }
    if (is_cue && ++sheet->cue_count > CUES_MAX) {
        sheet_refuse(sheet, "it repeats the tools' words too often to judge; cut out the runs that matter");
    }
    return furthest;
}

void sheet_scan(Sheet *sheet, const char *text, const Cue *const *tables) {
    if (*text == '\0') {
        return;
    }
    Sieve sieve = {0};
    const Cue *cues[SIEVE_PHRASES_MAX] = {NULL};
    for (; *tables != NULL; tables++) {
        for (const Cue *cue = *tables; cue->words != NULL; cue++) {
            cues[sieve_add(&sieve, cue->words)] = cue;
        }
    }
    while (*text != '\0' && sheet->error->cause == CAUSE_NONE) {
        const uint64_t candidates = sieve_candidates(&sieve, text);
        text = candidates != 0 ? follow_cues(sheet, text, cues, candidates) : text + 1;
    }
}

void sheet_credit(Sheet *sheet, const char *tool) {
    Report *const report = sheet->report;
    if (strstr(report->origin, tool) == NULL) {
        TEXT_APPEND(report->origin, "%s%s", report->origin[0] != '\0' ? ", " : "", tool);
    }
}

Device *sheet_device(Sheet *sheet, uint64_t ordinal) {
    Report *const report = sheet->report;
    if (ordinal >= DEVICE_MAX) {
        sheet_refuse(sheet, "it names GPU %" PRIu64 ", and at most %d GPUs can be judged", ordinal,
                     DEVICE_MAX);
        return NULL;
    }
    while (report->device_count <= ordinal) {
        Device *const device = APPEND(report->devices, report->device_count);
        *device = device_blank();
        TEXT_SET(device->name, UNKNOWN_NAME);
        device->nvidia = true;
        device->index[API_CUDA] = (int32_t)report->device_count - 1;
    }
    report->devices[ordinal].selected = true;
    return &report->devices[ordinal];
}

static void settle(Sheet *sheet, const char *subject, char *known, size_t size, const char *claim) {
    if (claim[0] == '\0') {
        return;
    }
    if (known[0] != '\0' && strcmp(known, UNKNOWN_NAME) != 0 && strncmp(known, claim, size - 1) != 0) {
        sheet_refuse(sheet,
                     "its runs come from different machines: %s is both '%.80s' and '%.80s'; " ONE_MACHINE,
                     subject, known, claim);
    }
    text_set(known, size, "%s", claim);
}

void sheet_identify(Sheet *sheet, uint64_t ordinal, const char *name, const char *pci) {
    Device *const device = sheet_device(sheet, ordinal);
    if (device != NULL) {
        const Label subject = label("device %" PRIu64, ordinal);
        settle(sheet, subject.text, device->name, sizeof device->name, name);
        settle(sheet, subject.text, device->pci.text, sizeof device->pci.text, pci);
    }
}

void sheet_name_host(Sheet *sheet, const char *name) {
    settle(sheet, "the host", sheet->report->host_name, sizeof sheet->report->host_name, name);
}

void sheet_set_access(Sheet *sheet, uint64_t ordinal, uint64_t peer, bool has_access) {
    if (sheet_device(sheet, peer) != NULL && sheet_device(sheet, ordinal) != NULL && ordinal != peer) {
        sheet->report->devices[ordinal].peers[API_CUDA][peer] = has_access;
        sheet->denied[ordinal][peer] = !has_access;
    }
}

Path plain_copy(End from, End to, End initiator, uint64_t bytes) {
    return (Path){.style = {.api = API_CUDA},
                  .flow = {.from = from, .to = to, .initiator = initiator, .numa_node = NO_NODE},
                  .bytes = bytes};
}

static Label path_key(const Path *path, End first, End second, End third) {
    const Style *const style = &path->style;
    return label("%u %u %u %u %u %" PRIu64 " %d %d %d", style->figure, style->method, style->memory,
                 style->traffic, path->flow.route, path->bytes, first, second, third);
}

static uint32_t group_of(Sheet *sheet, const Path *path) {
    const Flow *const flow = &path->flow;
    const Traffic traffic = path->style.traffic;
    if (traffic == TRAFFIC_ALONE) {
        return 0;
    }
    const bool is_pulled_by_peer = flow_span(flow) == SPAN_PEER && flow->initiator == flow->to;
    const Label key =
        traffic == TRAFFIC_DUPLEX
            ? path_key(path, MIN(flow->from, flow->to), MAX(flow->from, flow->to), is_pulled_by_peer)
            : path_key(path, traffic == TRAFFIC_ALL && flow->to == HOST, 0, 0);
    if (json_object_get(sheet->groups, key.text) == NULL) {
        json_put_integer(sheet->groups, key.text, (int64_t)json_object_size(sheet->groups) + 1);
    }
    return (uint32_t)json_get_integer(sheet->groups, key.text);
}

void sheet_add(Sheet *sheet, const Path *path, double value, double total) {
    Report *const report = sheet->report;
    const Flow *const flow = &path->flow;
    if (++sheet->figure_count > FIGURES_MAX || report->result_count == RESULTS_MAX) {
        sheet_refuse(sheet, "it has too many figures to judge; cut out the runs that matter");
        return;
    }
    if (!figure_is_plausible(value) || (!isnan(total) && !figure_is_plausible(total))) {
        sheet_refuse(sheet, "it is damaged: its figure for %s is beyond any machine", flow_name(flow).text);
        return;
    }
    if ((flow->from != HOST && sheet_device(sheet, (uint64_t)flow->from) == NULL) ||
        (flow->to != HOST && sheet_device(sheet, (uint64_t)flow->to) == NULL)) {
        return;
    }
    const Label key = path_key(path, flow->from, flow->to, flow->initiator);
    Result *result = NULL;
    if (json_object_get(sheet->identities, key.text) == NULL) {
        json_put_integer(sheet->identities, key.text, (int64_t)report->result_count);
        result = APPEND(report->results, report->result_count);
        *result = (Result){.path = *path,
                           .means = means_blank(),
                           .summary = summarise(NULL, 0),
                           .limit = NAN,
                           .group = group_of(sheet, path)};
    } else {
        /* Keeping the best of several hosts would hide the slow one. */
        if (sheet->has_several_speakers) {
            sheet_refuse(sheet, "several ranks or hosts each measured %s; " ONE_MACHINE,
                         flow_name(flow).text);
        }
        result = &report->results[json_get_integer(sheet->identities, key.text)];
        if (path->style.figure == FIGURE_RATE ? value <= result->summary.median
                                              : value >= result->summary.median) {
            return;
        }
    }
    result->summary.median = value;
    result->total = total;
}

void sheet_add_halves(Sheet *sheet, const Path *path, double total) {
    const Flow *const flow = &path->flow;
    Path reverse = *path;
    reverse.flow.from = flow->to;
    reverse.flow.to = flow->from;
    if (flow_span(flow) == SPAN_PEER) {
        reverse.flow.initiator = flow->initiator == flow->from ? flow->to : flow->from;
    }
    sheet_add(sheet, path, total / 2, total);
    sheet_add(sheet, &reverse, total / 2, total);
}
