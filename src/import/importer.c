#include "import/importer.h"

#include "import/prefilter.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#define UNKNOWN_NAME "unknown GPU"
/* Bounds the time of reading. Repeated figures count too. */
#define FIGURES_MAX 2000000
/* A reader may scan a line for each match, so this bounds the time. It is 60 times a run on 128 GPUs. */
#define MATCHES_MAX 1000000
#define ONE_MACHINE "judge the runs of one machine, with one CUDA_VISIBLE_DEVICES, at a time"

void importer_refuse(Importer *importer, const char *format, ...) {
    if (importer->error->cause == CAUSE_NONE) {
        importer->error->cause = CAUSE_INVALID;
        WITH_ARGUMENTS(format,
                       text_vset(importer->error->text, sizeof importer->error->text, format, arguments));
    }
}

/* Returns where the scan continues. Several tools may print the same words, so every match is read. */
static const char *run_matchers(Importer *importer, const char *start, const Matcher *const *matchers,
                                uint64_t candidates) {
    const char *furthest = start + 1;
    bool has_match = false;
    while (candidates != 0) {
        const Matcher *const matcher = matchers[prefilter_next(&candidates)];
        const char *at = start;
        if (take(&at, matcher->words)) {
            has_match = true;
            importer->variant = matcher->variant;
            if (matcher->origin != NULL) {
                importer_add_origin(importer, matcher->origin);
            }
            if (matcher->read != NULL) {
                matcher->read(importer, &at);
            }
            furthest = MAX(furthest, at);
        }
    }
    if (has_match && ++importer->match_count > MATCHES_MAX) {
        importer_refuse(importer,
                        "it repeats the tools' words too often to judge; cut out the runs that matter");
    }
    return furthest;
}

void importer_scan(Importer *importer, const char *text, const Matcher *const *tables) {
    if (*text == '\0') {
        return;
    }
    Prefilter prefilter = {0};
    const Matcher *matchers[PREFILTER_PHRASES_MAX] = {NULL};
    for (; *tables != NULL; tables++) {
        for (const Matcher *matcher = *tables; matcher->words != NULL; matcher++) {
            matchers[prefilter_add(&prefilter, matcher->words)] = matcher;
        }
    }
    while (*text != '\0' && importer->error->cause == CAUSE_NONE) {
        const uint64_t candidates = prefilter_candidates(&prefilter, text);
        text = candidates != 0 ? run_matchers(importer, text, matchers, candidates) : text + 1;
    }
}

void importer_add_origin(Importer *importer, const char *tool) {
    Report *const report = importer->report;
    if (strstr(report->origin, tool) == NULL) {
        text_extend(&report->origin, "%s%s", report_is_imported(report) ? ", " : "", tool);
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
        Device *const device = report_add_device(report);
        text_assign(&device->name, UNKNOWN_NAME);
        device->nvidia = true;
        device->ordinal.of[API_CUDA] = (Ordinal)device->id.index;
    }
    report->devices[ordinal].selected = true;
    return &report->devices[ordinal];
}

/* Whether `claim` should be recorded. Refuses the input if it contradicts what is known. */
static bool accept_claim(Importer *importer, const char *subject, const char *known, const char *claim) {
    if (claim[0] != '\0' && known[0] != '\0' && strcmp(known, UNKNOWN_NAME) != 0 &&
        strcmp(known, claim) != 0) {
        importer_refuse(importer,
                        "its runs come from different machines: %s is both '%s' and '%s'; " ONE_MACHINE,
                        subject, known, claim);
    }
    return claim[0] != '\0';
}

void importer_identify(Importer *importer, uint64_t ordinal, const char *name, const char *pci) {
    Device *const device = importer_device(importer, ordinal);
    const Label subject = label("device %" PRIu64, ordinal);
    if (device != NULL && accept_claim(importer, subject.text, device->name, name)) {
        text_assign(&device->name, "%s", name);
    }
    if (device != NULL && accept_claim(importer, subject.text, device->pci.text, pci)) {
        TEXT_SET(device->pci.text, "%s", pci);
    }
}

void importer_name_host(Importer *importer, const char *name) {
    if (accept_claim(importer, "the host", importer->report->host.name, name)) {
        text_assign(&importer->report->host.name, "%s", name);
    }
}

void importer_set_access(Importer *importer, uint64_t ordinal, uint64_t peer, bool has_access) {
    if (importer_device(importer, peer) != NULL && importer_device(importer, ordinal) != NULL &&
        ordinal != peer) {
        importer->report->devices[ordinal].peers[API_CUDA][peer] = has_access;
        importer->denied[ordinal][peer] = !has_access;
    }
}

Path plain_copy(Endpoint from, Endpoint to, Endpoint initiator, uint64_t bytes) {
    return (Path){.mode = {.api = API_CUDA},
                  .flow = {.from = from, .to = to, .initiator = initiator, .numa_node = NO_NODE},
                  .bytes = bytes};
}

/* A key for a JSON object that serves as a hash table. */
static Label path_key(const Path *path, Endpoint first, Endpoint second, Endpoint third) {
    const TransferMode *const mode = &path->mode;
    return label("%u %u %u %u %u %" PRIu64 " %u%u %u%u %u%u", mode->metric, mode->method, mode->memory,
                 mode->traffic, path->flow.route, path->bytes, first.kind, first.index, second.kind,
                 second.index, third.kind, third.index);
}

/* The number that flows which ran together share, or 0 for a flow that ran alone. */
static uint32_t group_of(Importer *importer, const Path *path) {
    const Flow *const flow = &path->flow;
    const Traffic traffic = path->mode.traffic;
    if (traffic == TRAFFIC_ALONE) {
        return 0;
    }
    const bool is_ascending = endpoint_compare(flow->from, flow->to) < 0;
    const Endpoint low = is_ascending ? flow->from : flow->to;
    const Endpoint high = is_ascending ? flow->to : flow->from;
    const bool is_pulled_by_peer = flow_kind(flow) == PATH_PEER && same_endpoint(flow->initiator, flow->to);
    const bool is_all_to_host = traffic == TRAFFIC_ALL && is_host(flow->to);
    const Label key = traffic == TRAFFIC_DUPLEX
                          ? path_key(path, low, high, is_pulled_by_peer ? low : NO_ENDPOINT)
                          : path_key(path, NO_ENDPOINT, is_all_to_host ? HOST : NO_ENDPOINT, NO_ENDPOINT);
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
    if ((is_gpu(flow->from) && importer_device(importer, flow->from.index) == NULL) ||
        (is_gpu(flow->to) && importer_device(importer, flow->to.index) == NULL)) {
        return;
    }
    const Label key = path_key(path, flow->from, flow->to, flow->initiator);
    TransferResult *transfer = NULL;
    if (json_object_get(importer->identities, key.text) == NULL) {
        json_put_integer(importer->identities, key.text, (int64_t)report->result_count);
        transfer = report_add_transfer(report, path);
        transfer->group = group_of(importer, path);
    } else {
        /* Keeping the best of several hosts would hide the slow one. */
        if (importer->has_several_ranks) {
            importer_refuse(importer, "several ranks or hosts each measured %s; " ONE_MACHINE,
                            flow_name(flow).text);
        }
        transfer = as_transfer(report->results[json_get_integer(importer->identities, key.text)]);
        if (path->mode.metric == METRIC_RATE ? value <= transfer->base.summary.median
                                             : value >= transfer->base.summary.median) {
            return;
        }
    }
    transfer->base.summary.median = value;
    transfer->total = total;
}

void importer_add_halves(Importer *importer, const Path *path, double total) {
    const Flow *const flow = &path->flow;
    Path reverse = *path;
    reverse.flow.from = flow->to;
    reverse.flow.to = flow->from;
    if (flow_kind(flow) == PATH_PEER) {
        reverse.flow.initiator = same_endpoint(flow->initiator, flow->from) ? flow->to : flow->from;
    }
    importer_add(importer, path, total / 2, total);
    importer_add(importer, &reverse, total / 2, total);
}
