/* The report as JSON; docs/report.md describes it. */
#include "render/render.h"

#include <math.h>

static void put_end(json_t *object, const char *key, End end) {
    json_put_text(object, key, end_name(end).text);
}

static void put_node(json_t *object, const char *key, int32_t node) {
    json_object_set_new(object, key, node == NO_NODE ? json_null() : json_integer(node));
}

static void put_unless(json_t *object, const char *key, int64_t number, int64_t unknown) {
    if (number != unknown) {
        json_put_integer(object, key, number);
    }
}

static void put_series(json_t *object, const Path *path) {
    const bool is_rate = path->mode.figure == METRIC_RATE;
    json_put_text(object, "test", is_rate ? "transfer" : "latency");
    json_put_text(object, "name", is_rate ? NULL : metric_names[path->mode.figure]);
    json_put_text(object, "api", api_names[path->mode.api]);
    put_end(object, "from", path->flow.from);
    put_end(object, "to", path->flow.to);
    json_put_text(object, "method", method_names[path->mode.method]);
    json_put_text(object, "memory", memory_names[path->mode.memory]);
    json_put_text(object, "operation", operation_names[path->mode.operation]);
    json_put_text(object, "traffic", traffic_names[path->mode.traffic]);
    json_put_text(object, "route", route_names[path->flow.route]);
    put_end(object, "initiator", path->flow.initiator);
    put_node(object, "numa_node", path->flow.numa_node);
}

static void put_summary(json_t *object, const Summary *summary, bool is_rate, size_t samples) {
    json_put_text(object, "unit", is_rate ? "GB/s" : "ns");
    json_put_real(object, "value", summary->median);
    json_put_real(object, "low", summary->low);
    json_put_real(object, "high", summary->high);
    json_put_real(object, "peak", is_rate ? summary->p95 : summary->p5);
    json_put_real(object, "trough", is_rate ? summary->p5 : NAN);
    json_put_real(object, "p99", is_rate ? NAN : summary->p99);
    put_unless(object, "samples", (int64_t)samples, 0);
}

static void put_trouble(json_t *object, Cause cause, const char *reason, int32_t error_code) {
    json_put_text(object, "cause", cause_names[cause]);
    json_put_text(object, "reason", reason);
    put_unless(object, "error", error_code, 0);
}

static void put_figures(json_t *object, const Result *result) {
    const Summary *const summary = &result->summary;
    const bool is_rate = result->path.mode.figure == METRIC_RATE;
    json_put_flag(object, "verified", result->verified);
    put_summary(object, summary, is_rate, result->sample_count);
    put_unless(object, "copies", result->copies, 0);
    json_put_real(object, "limit", result->limit);
    if (is_rate && flow_kind(&result->path.flow) == PATH_WITHIN_GPU &&
        result->path.mode.operation == OPERATION_COPY) {
        json_put_real(object, "memory_traffic", 2 * summary->median);
    }
    json_put_real(object, "total", result->total);
    json_put_flag(object, "cached", result->cached);
    json_put_text(object, "clock", result->details.host_clock ? "host" : "device");
}

json_t *result_to_json(const Result *result) {
    json_t *const object = json_object();
    const TransferDetails *const details = &result->details;
    put_series(object, &result->path);
    json_put_text(object, "queue", details->queue);
    json_put_integer(object, "bytes", (int64_t)result->path.bytes);
    json_put_text(object, "status", result_status(result));
    if (result_is_ok(result)) {
        put_figures(object, result);
    } else {
        put_trouble(object, result->cause, result->reason, result->error_code);
    }
    put_unless(object, "group", result->group, 0);
    put_unless(object, "source_memory_type", details->source_type, NO_MEMORY_TYPE);
    put_unless(object, "destination_memory_type", details->destination_type, NO_MEMORY_TYPE);
    put_unless(object, "threads", details->threads, 0);
    json_put_text(object, "through", details->through);
    json_put_text(object, "instructions", details->instructions);
    put_unless(object, "landed_node", details->landed_node, NO_NODE);
    return object;
}

json_t *reading_to_json(const Reading *reading) {
    json_t *const object = json_object();
    json_put_text(object, "test", test_names[reading->test]);
    json_put_text(object, "name", reading->name);
    json_put_text(object, "device", reading->device != HOST ? end_name(reading->device).text : NULL);
    for (size_t i = 0; i < reading_identity_key_count; i++) {
        json_object_set(object, reading_identity_keys[i],
                        json_object_get(reading->facts, reading_identity_keys[i]));
    }
    put_unless(object, "bytes", (int64_t)reading->bytes, 0);
    json_put_text(object, "status", cause_status(reading->cause));
    if (reading_is_ok(reading)) {
        put_summary(object, &reading->summary, reading->test == TEST_SUM, reading->sample_count);
        json_put_real(object, "minimum", reading->test == TEST_LATENCY ? reading->minimum : NAN);
        json_put_real(object, "cycles", reading->cycles);
    } else {
        put_trouble(object, reading->cause, reading->reason, reading->error_code);
    }
    if (reading->test == TEST_LATENCY) {
        json_put_flag(object, "derived", reading->derived);
    }
    json_object_update_missing(object, reading->facts);
    return object;
}

static void put_link(json_t *device, const char *key, PcieLink link) {
    if (link.generation > 0) {
        link_to_json(json_object_at(device, "pcie"), key, link);
    }
}

static void put_links(json_t *device, const Links *links) {
    put_link(device, "idle", links->idle);
    put_link(device, "loaded", links->loaded);
    put_link(device, "maximum", links->maximum);
    put_link(device, "card", links->card);
    put_link(device, "slot", links->slot);
    if (links->chip_to_chip) {
        json_put_flag(device, "chip_to_chip", true);
    }
    for (uint32_t i = 0; i < links->nvlink_count; i++) {
        const NvLink *const link = &links->nvlinks[i];
        json_t *const object = json_append_object(json_array_at(device, "nvlinks"));
        json_put_integer(object, "index", link->index);
        json_put_flag(object, "active", link->active);
        if (link->active) {
            json_put_real(object, "rate", link->rate > 0 ? link->rate : NAN);
            json_put_flag(object, "peer_to_peer", link->peer_to_peer);
            json_put_flag(object, "sli", link->sli);
            json_put_text(object, "far_end", far_end_names[link->far_end]);
            json_put_text(object, "far_pci", link->far_pci.text);
        }
    }
}

static void put_apis(json_t *object, const Report *report, const Device *device) {
    json_t *const apis = json_object_at(object, "apis");
    for (Api api = 0; api < API_COUNT; api++) {
        if (device->index[api] == NOT_LISTED) {
            continue;
        }
        json_put_integer(apis, api_names[api], device->index[api]);
        json_t *const peers = json_array_at(json_object_at(object, "peers"), api_names[api]);
        for (End peer = 0; peer < (End)report->device_count; peer++) {
            if (device_reaches(device, &report->devices[peer], api)) {
                json_array_append_new(peers, json_string(end_name(peer).text));
            }
        }
    }
}

static void put_device(json_t *object, const Report *report, End end) {
    const Device *const device = &report->devices[end];
    put_end(object, "id", end);
    json_object_set_new(object, "name", json_text(device->name));
    json_put_text(object, "uuid", device->uuid);
    json_put_text(object, "luid", device->luid);
    json_put_text(object, "pci", device->pci.text);
    put_apis(object, report, device);
    json_put_flag(object, "nvidia", device->nvidia);
    json_put_flag(object, "software", device->software);
    json_put_flag(object, "integrated", device->integrated);
    json_put_flag(object, "selected", device->selected);
    put_unless(object, "vulkan_group", device->vulkan_group, NOT_LISTED);
    put_node(object, "numa_node", device->numa_node);
    put_unless(object, "memory_bytes", (int64_t)device->memory_bytes, 0);
    put_unless(object, "cache_bytes", (int64_t)device->cache_bytes, 0);
    json_put_real(object, "memory_limit", device->memory_limit > 0 ? device->memory_limit : NAN);
    put_links(object, &device->links);
    json_object_update(object, device->details);
}

static void put_sources(json_t *list, const Report *report) {
    for (Source source = 0; source < SOURCE_COUNT; source++) {
        const SourceState *const state = &report->sources[source];
        if (state->tried) {
            json_t *const object = json_append_object(list);
            const Cause cause = state->error.cause;
            json_put_text(object, "name", source_name(source));
            json_put_text(object, "status",
                          cause == CAUSE_NONE     ? "ok"
                          : cause_is_fault(cause) ? "broken"
                                                  : "absent");
            json_put_flag(object, "required", state->required);
            json_put_text(object, "version", state->version);
            json_put_text(object, "cause", cause != CAUSE_NONE ? cause_names[cause] : NULL);
            json_put_text(object, "reason", state->error.text);
            put_unless(object, "error", state->error.code, 0);
        }
    }
}

static void put_symmetry(json_t *object, const Symmetry *symmetry) {
    json_put_text(object, "api", api_names[symmetry->api]);
    json_put_real(object, "rating", symmetry->rating);
    json_t *const worst = json_object_at(object, "worst");
    put_end(worst, "from", symmetry->from);
    put_end(worst, "to", symmetry->to);
    json_put_real(worst, "percent", symmetry->percent);
}

static void put_sweep(json_t *object, const Report *report, const Sweep *sweep) {
    put_series(object, &report->results[sweep->results[0]].path);
    json_put_real(object, "best", sweep->best);
    json_put_real(object, "fixed_ns", sweep->fixed_seconds * GIGA);
    if (isfinite(sweep->half_bytes)) {
        json_put_integer(object, "half_bytes", llround(sweep->half_bytes));
    }
}

static void put_crossover(json_t *object, const Report *report, const Crossover *crossover) {
    static const char *const wins_names[CROSSOVER_COUNT] = {"never", "from", "throughout"};
    const Reading *const reading = &report->readings[crossover->reading];
    put_end(object, "device", reading->device);
    json_put_text(object, "type", reading_text(reading, "type"));
    json_put_text(object, "data", reading_text(reading, "data"));
    json_put_flag(object, "uploaded", crossover->uploaded);
    json_put_text(object, "against", crossover->against_best ? "best" : "sequential");
    json_put_text(object, "wins", wins_names[crossover->wins]);
    json_put_integer(object, "elements", llround(crossover->elements));
}

json_t *finding_to_json(const Report *report, const Finding *finding) {
    json_t *const object = json_object();
    const FindingKind *const kind = &finding_kinds[finding->code];
    json_put_text(object, "code", kind->name);
    json_put_text(object, "severity", severity_names[kind->severity]);
    json_put_text(object, "host", report->comparison != NULL ? finding->host : report->host_name);
    json_t *const devices = json_array_at(object, "devices");
    for (size_t i = 0; i < finding->device_count; i++) {
        json_array_append_new(devices, json_string(end_name(finding->devices[i]).text));
    }
    json_put_text(object, "message", finding->message);
    json_put_text(object, "advice", finding_advice(finding));
    return object;
}

void render_json(FILE *stream, const Report *report, const RenderOptions *look) {
    (void)look;
    json_t *const root = json_pack(
        "{s:s,s:i,s:s,s:s,s:s,s:{s:o},s:[],s:[],s:[],s:[],s:[],s:[],s:s}", "format", "busmeter",
        "format_version", REPORT_FORMAT_VERSION, "version", report->version, "command", report->command,
        "started", report->started, "host", "name", json_text(report->host_name), "drivers", "devices",
        "results", "symmetry", "sweeps", "findings", "verdict", report_verdict(report));
    json_put_text(root, "origin", report->origin);
    json_object_update(json_object_get(root, "host"), report->host);
    json_put_flag(json_object_get(root, "host"), "confidential", report->confidential);
    put_sources(json_object_get(root, "drivers"), report);
    for (End end = 0; end < (End)report->device_count; end++) {
        put_device(json_append_object(json_object_get(root, "devices")), report, end);
    }
    for (size_t i = 0; i < report->result_count; i++) {
        json_array_append_new(json_object_get(root, "results"), result_to_json(&report->results[i]));
    }
    for (size_t i = 0; i < report->reading_count; i++) {
        json_array_append_new(json_object_get(root, "results"), reading_to_json(&report->readings[i]));
    }
    for (size_t i = 0; i < report->symmetry_count; i++) {
        put_symmetry(json_append_object(json_object_get(root, "symmetry")), &report->symmetries[i]);
    }
    for (size_t i = 0; i < report->sweep_count; i++) {
        put_sweep(json_append_object(json_object_get(root, "sweeps")), report, &report->sweeps[i]);
    }
    for (size_t i = 0; i < report->crossover_count; i++) {
        put_crossover(json_append_object(json_array_at(root, "crossovers")), report, &report->crossovers[i]);
    }
    for (size_t i = 0; i < report->finding_count; i++) {
        json_array_append_new(json_object_get(root, "findings"),
                              finding_to_json(report, &report->findings[i]));
    }
    json_object_set(root, "comparison", report->comparison);
    json_dumpf(root, stream, JSON_INDENT(2) | JSON_ENSURE_ASCII | JSON_DIGITS);
    fputc('\n', stream);
    json_decref(root);
}
