#include "import/importer.h"

#include "import/prefilter.h"
#include "import/saved.h"
#include "import/scan.h"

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

Importer *importer_open(Report *report, Error *error, const char *text) {
    Importer *const importer = allocate(1, sizeof *importer);
    importer->report = report;
    importer->error = error;
    importer->text = text;
    importer->identities = json_object();
    importer->groups = json_object();
    importer->queried_gpu = HOST;
    *error = (Error){0};
    return importer;
}

void importer_close(Importer *importer) {
    json_decref(importer->identities);
    json_decref(importer->groups);
    json_decref(importer->saved);
    free(importer);
}

void importer_refuse(Importer *importer, const char *format, ...) {
    if (importer->error->cause == CAUSE_NONE) {
        importer->error->cause = CAUSE_INVALID;
        va_list arguments;
        va_start(arguments, format);
        vsnprintf(importer->error->text, sizeof importer->error->text, format, arguments);
        va_end(arguments);
    }
}

/* Where to go on from. Several tools may share a cue, and each reader gets its turn. */
static const char *follow_cues(Importer *importer, const char *start, const Matcher *const *cues,
                               uint64_t candidates) {
    const char *furthest = start + 1;
    bool is_cue = false;
    while (candidates != 0) {
        const Matcher *const cue = cues[sieve_next(&candidates)];
        const char *at = start;
        if (take(&at, cue->words)) {
            is_cue = true;
            cue->read(importer, &at);
            furthest = MAX(furthest, at);
        }
    }
    if (is_cue && ++importer->cue_count > CUES_MAX) {
        importer_refuse(importer,
                        "it repeats the tools' words too often to judge; cut out the runs that matter");
    }
    return furthest;
}

void importer_scan(Importer *importer, const char *text, const Matcher *const *tables) {
    if (*text == '\0') {
        return;
    }
    Sieve sieve = {0};
    const Matcher *cues[SIEVE_PHRASES_MAX] = {NULL};
    for (; *tables != NULL; tables++) {
        for (const Matcher *cue = *tables; cue->words != NULL; cue++) {
            cues[sieve_add(&sieve, cue->words)] = cue;
        }
    }
    while (*text != '\0' && importer->error->cause == CAUSE_NONE) {
        const uint64_t candidates = sieve_candidates(&sieve, text);
        text = candidates != 0 ? follow_cues(importer, text, cues, candidates) : text + 1;
    }
}

void importer_credit(Importer *importer, const char *tool) {
    Report *const report = importer->report;
    if (strstr(report->origin, tool) == NULL) {
        TEXT_APPEND(report->origin, "%s%s", report->origin[0] != '\0' ? ", " : "", tool);
    }
}

Device *importer_device(Importer *importer, uint64_t ordinal) {
    Report *const report = importer->report;
    if (ordinal >= DEVICE_MAX) {
        importer_refuse(importer, "it names GPU %" PRIu64 ", and at most %d GPUs can be judged", ordinal,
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

static void settle(Importer *importer, const char *subject, char *known, size_t size, const char *claim) {
    if (claim[0] == '\0') {
        return;
    }
    if (known[0] != '\0' && strcmp(known, UNKNOWN_NAME) != 0 && strncmp(known, claim, size - 1) != 0) {
        importer_refuse(importer,
                        "its runs come from different machines: %s is both '%.80s' and '%.80s'; " ONE_MACHINE,
                        subject, known, claim);
    }
    text_set(known, size, "%s", claim);
}

void importer_identify(Importer *importer, uint64_t ordinal, const char *name, const char *pci) {
    Device *const device = importer_device(importer, ordinal);
    if (device != NULL) {
        const Label subject = label("device %" PRIu64, ordinal);
        settle(importer, subject.text, device->name, sizeof device->name, name);
        settle(importer, subject.text, device->pci.text, sizeof device->pci.text, pci);
    }
}

void importer_name_host(Importer *importer, const char *name) {
    settle(importer, "the host", importer->report->host_name, sizeof importer->report->host_name, name);
}

void importer_set_access(Importer *importer, uint64_t ordinal, uint64_t peer, bool has_access) {
    if (importer_device(importer, peer) != NULL && importer_device(importer, ordinal) != NULL &&
        ordinal != peer) {
        importer->report->devices[ordinal].peers[API_CUDA][peer] = has_access;
        importer->denied[ordinal][peer] = !has_access;
    }
}

Path plain_copy(End from, End to, End initiator, uint64_t bytes) {
    return (Path){.mode = {.api = API_CUDA},
                  .flow = {.from = from, .to = to, .initiator = initiator, .numa_node = NO_NODE},
                  .bytes = bytes};
}

static Label path_key(const Path *path, End first, End second, End third) {
    const TransferMode *const mode = &path->mode;
    return label("%u %u %u %u %u %" PRIu64 " %d %d %d", mode->figure, mode->method, mode->memory,
                 mode->traffic, path->flow.route, path->bytes, first, second, third);
}

static uint32_t group_of(Importer *importer, const Path *path) {
    const Flow *const flow = &path->flow;
    const Traffic traffic = path->mode.traffic;
    if (traffic == TRAFFIC_ALONE) {
        return 0;
    }
    const bool is_pulled_by_peer = flow_kind(flow) == PATH_PEER && flow->initiator == flow->to;
    const Label key =
        traffic == TRAFFIC_DUPLEX
            ? path_key(path, MIN(flow->from, flow->to), MAX(flow->from, flow->to), is_pulled_by_peer)
            : path_key(path, traffic == TRAFFIC_ALL && flow->to == HOST, 0, 0);
    if (json_object_get(importer->groups, key.text) == NULL) {
        json_put_integer(importer->groups, key.text, (int64_t)json_object_size(importer->groups) + 1);
    }
    return (uint32_t)json_get_integer(importer->groups, key.text);
}

void importer_add(Importer *importer, const Path *path, double value, double total) {
    Report *const report = importer->report;
    const Flow *const flow = &path->flow;
    if (++importer->figure_count > FIGURES_MAX || report->result_count == RESULTS_MAX) {
        importer_refuse(importer, "it has too many figures to judge; cut out the runs that matter");
        return;
    }
    if (!figure_is_plausible(value) || (!isnan(total) && !figure_is_plausible(total))) {
        importer_refuse(importer, "it is damaged: its figure for %s is beyond any machine",
                        flow_name(flow).text);
        return;
    }
    if ((flow->from != HOST && importer_device(importer, (uint64_t)flow->from) == NULL) ||
        (flow->to != HOST && importer_device(importer, (uint64_t)flow->to) == NULL)) {
        return;
    }
    const Label key = path_key(path, flow->from, flow->to, flow->initiator);
    Result *result = NULL;
    if (json_object_get(importer->identities, key.text) == NULL) {
        json_put_integer(importer->identities, key.text, (int64_t)report->result_count);
        result = APPEND(report->results, report->result_count);
        *result = (Result){.path = *path,
                           .details = transfer_details_blank(),
                           .summary = summarise(NULL, 0),
                           .limit = NAN,
                           .group = group_of(importer, path)};
    } else {
        /* Keeping the best of several hosts would hide the slow one. */
        if (importer->has_several_speakers) {
            importer_refuse(importer, "several ranks or hosts each measured %s; " ONE_MACHINE,
                            flow_name(flow).text);
        }
        result = &report->results[json_get_integer(importer->identities, key.text)];
        if (path->mode.figure == METRIC_RATE ? value <= result->summary.median
                                             : value >= result->summary.median) {
            return;
        }
    }
    result->summary.median = value;
    result->total = total;
}

void importer_add_halves(Importer *importer, const Path *path, double total) {
    const Flow *const flow = &path->flow;
    Path reverse = *path;
    reverse.flow.from = flow->to;
    reverse.flow.to = flow->from;
    if (flow_kind(flow) == PATH_PEER) {
        reverse.flow.initiator = flow->initiator == flow->from ? flow->to : flow->from;
    }
    importer_add(importer, path, total / 2, total);
    importer_add(importer, &reverse, total / 2, total);
}
