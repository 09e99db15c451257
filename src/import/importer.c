#include "import/importer.h"

#include "import/prefilter.h"
#include "model/gpu_models.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <strings.h>

/* Bounds the time of reading. Repeated figures count too. */
#define FIGURES_MAX 2000000
/* A reader may scan a line for each match, so this bounds the time. It is 60 times a run on 128 GPUs. */
#define MATCHES_MAX 1000000
/* Of one kind. It is enough for two to each GPU. */
#define LIKE_MESSAGES_MAX 64
/* Runs that differ by less than this are not worth a record. */
#define SAME_FIGURE_SHARE 0.9
/* Docker names a container by this many hex digits. */
#define CONTAINER_NAME_LENGTH 12
#define ONE_MACHINE DIFFERENT_MACHINES ", and CUDA_VISIBLE_DEVICES must not change between runs"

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
            has_match |= !matcher->is_common;
            importer->variant = matcher->variant;
            importer->place = importer->text == importer->file_text ? start : importer->place;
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

void importer_scan_with(Importer *importer, const char *text, const Matcher *matchers, void *state) {
    importer->state = state;
    importer_scan(importer, text, (const Matcher *const[]){matchers, NULL});
    importer->state = NULL;
}

static uint64_t count_line_breaks(const char *start, const char *end) {
    uint64_t count = 0;
    for (; (start = memchr(start, '\n', (size_t)(end - start))) != NULL; start++) {
        count++;
    }
    return count;
}

FileLine importer_source(Importer *importer) {
    const char *const place = importer->place;
    if (place >= importer->counted) {
        importer->line += count_line_breaks(importer->counted, place);
    } else {
        importer->line -= count_line_breaks(place, importer->counted);
    }
    importer->counted = place;
    return (FileLine){importer->file, importer->line};
}

void importer_go_to(Importer *importer, FileLine source) {
    importer->text = importer->file_text = importer->place = importer->counted = "";
    importer->file = source.file;
    importer->line = source.line;
}

void cite(Report *report, Endpoint gpu, Topic topic, FileLine source, double weight) {
    Citation *found = NULL;
    /* Readers go GPU by GPU, so the one that is wanted is mostly near the end. */
    for (size_t i = report->citation_count; found == NULL && i-- > 0;) {
        Citation *const citation = &report->citations[i];
        found = citation->topic == topic && same_endpoint(citation->device, gpu) ? citation : NULL;
    }
    if (found == NULL || weight > found->weight) {
        found =
            found != NULL ? found : APPEND_RECORD(report->citations, report->citation_count, citation_fields);
        found->topic = topic;
        found->device = gpu;
        found->weight = weight;
        file_line_set(&found->source, source);
    }
}

void importer_add_message(Importer *importer, FindingCode code, Endpoint gpu, const char *format, ...) {
    Report *const report = &importer->listed.report;
    const char *const finding = code != FINDING_UNKNOWN ? finding_kinds[code].name : "";
    char *text = NULL;
    WITH_ARGUMENTS(format, text = text_vformat(format, arguments));
    size_t alike = 0;
    bool is_new = true;
    FOR_EACH(message, report->tool_messages, report->tool_message_count) {
        if (strcmp(message->finding, finding) == 0) {
            alike++;
            is_new = is_new && !(same_endpoint(message->device, gpu) && strcmp(message->text, text) == 0);
        }
    }
    if (is_new && alike < LIKE_MESSAGES_MAX) {
        ToolMessage *const message =
            APPEND_RECORD(report->tool_messages, report->tool_message_count, tool_message_fields);
        message->device = gpu;
        text_assign(&message->finding, "%s", finding);
        text_assign(&message->text, "%s", text);
        file_line_set(&message->source, importer_source(importer));
    }
    importer->has_facts = true;
    text_free(text);
}

bool importer_count_figure(Importer *importer) {
    if (++importer->figure_count > FIGURES_MAX || importer->report->result_count == RESULTS_MAX) {
        importer_refuse(importer, "it has too many figures to judge; cut out the runs that matter");
    }
    return importer->error->cause == CAUSE_NONE;
}

Result *importer_find_result(Importer *importer, const char *key) {
    const json_t *const index = json_object_get(importer->identities, key);
    if (index == NULL) {
        json_object_set_new_nocheck(importer->identities, key,
                                    json_integer((json_int_t)importer->report->result_count));
    }
    return index != NULL ? importer->report->results[json_integer_value(index)] : NULL;
}

bool keep_best_figure(Result *result, double value) {
    const double kept = result->summary.median;
    const bool is_rate = result->kind->higher_is_better;
    const bool is_best = isnan(kept) || (is_rate ? value > kept : value < kept);
    const double lost = is_best ? kept : value;
    result->summary.median = is_best ? value : kept;
    if (result->discarded_count > 0) {
        result->discarded[0].value = fmin(result->discarded[0].value, lost);
    } else if (is_rate && lost < result->summary.median * SAME_FIGURE_SHARE) {
        APPEND_RECORD(result->discarded, result->discarded_count, attempt_fields)->value = lost;
    }
    return is_best;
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
        text_assign(&device->name, UNKNOWN_GPU);
        device->nvidia = true;
        device->ordinal.of[API_CUDA] = (Ordinal)device->id.index;
    }
    if (!report->devices[ordinal].selected) {
        cite(report, gpu_endpoint(ordinal), TOPIC_GPU, importer_source(importer), 0);
    }
    report->devices[ordinal].selected = true;
    return &report->devices[ordinal];
}

/* Whether `claim` should be recorded. Refuses the input if it contradicts what is known. */
static bool accept_claim(Importer *importer, const char *subject, const char *known, const char *claim) {
    if (claim[0] != '\0' && known[0] != '\0' && strcmp(known, UNKNOWN_GPU) != 0 &&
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
        device->integrated |= has_integrated_name(device);
    }
    if (device != NULL && accept_claim(importer, subject.text, device->pci.text, pci)) {
        TEXT_SET(device->pci.text, "%s", pci);
    }
}

/* Tools give a host's name with or without its domain. */
static bool is_same_host(const char *a, const char *b) {
    const size_t length = strcspn(a, ".");
    return length == strcspn(b, ".") && strncasecmp(a, b, length) == 0;
}

void importer_name_host(Importer *importer, const char *name) {
    const char **const known = &importer->report->host.name;
    const bool is_container =
        strlen(name) == CONTAINER_NAME_LENGTH && name[strspn(name, "0123456789abcdef")] == '\0';
    if (name[0] == '\0' || ((*known)[0] != '\0' && is_same_host(*known, name))) {
        return;
    }
    /* Such a name tells no machine from another, and stands only until there is a better one. */
    if (is_container || is_same_host(name, "localhost")) {
        text_assign(known, "%s", (*known)[0] != '\0' ? *known : name);
    } else if (importer->host_source.line > 0) {
        importer_refuse(
            importer,
            "the outputs come from different machines: '%s' (%s) and '%s' (%s); " DIFFERENT_MACHINES,
            excerpt(*known).text, file_line_name(importer->host_source).text, excerpt(name).text,
            file_line_name(importer_source(importer)).text);
    } else {
        text_assign(known, "%s", name);
        importer->host_source = importer_source(importer);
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
    return label("%u %u %u %u %u %u %" PRIu64 " %u%u %u%u %u%u", mode->metric, mode->method, mode->memory,
                 mode->operation, mode->traffic, path->flow.route, path->bytes, first.kind, first.index,
                 second.kind, second.index, third.kind, third.index);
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

static void cite_figure(Importer *importer, const Path *path, double value) {
    const Flow *const flow = &path->flow;
    const PathKind kind = flow_kind(flow);
    const Topic topic = kind == PATH_PEER         ? TOPIC_PEER_RATE
                        : kind == PATH_WITHIN_GPU ? TOPIC_MEMORY_RATE
                                                  : TOPIC_HOST_RATE;
    /* Findings are about the slowest of the large, lone and direct copies. */
    const bool is_plain = path->mode.traffic == TRAFFIC_ALONE && path->mode.memory == MEMORY_PINNED &&
                          flow->route == ROUTE_DIRECT && path->bytes >= 16 * MIB;
    const Endpoint ends[] = {flow->from, flow->to};
    FOR_EACH(end, ends, path->mode.metric == METRIC_RATE ? COUNT_OF(ends) : 0) {
        if (is_gpu(*end)) {
            cite(importer->report, *end, topic, importer_source(importer), is_plain ? 1 / value : -value);
        }
    }
}

void importer_add(Importer *importer, const Path *path, double value, double total) {
    const Flow *const flow = &path->flow;
    if (!importer_count_figure(importer)) {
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
    Result *const known =
        importer_find_result(importer, path_key(path, flow->from, flow->to, flow->initiator).text);
    TransferResult *const transfer =
        known != NULL ? as_transfer(known) : report_add_transfer(importer->report, path);
    /* Keeping the best of several hosts would hide the slow one. */
    if (known != NULL && importer->has_several_ranks) {
        importer_refuse(importer, "several ranks or hosts each measured %s; " ONE_MACHINE,
                        flow_name(flow).text);
    }
    transfer->group = known != NULL ? transfer->group : group_of(importer, path);
    if (keep_best_figure(&transfer->base, value)) {
        transfer->total = total;
    }
    cite_figure(importer, path, value);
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
