/* The report as gauges in base units, with no timestamps, as node_exporter's textfile collector needs. */
#include "render/prometheus.h"

#include "render/comparison.h"
#include "render/prometheus_writer.h"
#include "render/result_list.h"
#include "util/units.h"

#include <ctype.h>
#include <stdlib.h>

json_t *prometheus_labels(const Report *report) {
    json_t *const labels = json_object();
    json_put_text(labels, "command", report->command);
    return labels;
}

static void write_run(FILE *stream, const Report *report) {

    Family family = {stream, "run_info", "The host and the version of busmeter.", NULL};
    json_t *labels = prometheus_labels(report);
    json_put_text(labels, "host", report->host.name);
    json_put_text(labels, "version", report->version);
    family_add(&family, labels, 1);
    family_end(&family);
    family = (Family){stream, "run_start_time_seconds", "When the run began, since 1970.", NULL};
    family_add(&family, prometheus_labels(report), seconds_since_1970(report->started));
    family_end(&family);
    family = (Family){stream, "verdict", "1 for the run's verdict, and 0 for the others.", NULL};
    for (Verdict verdict = 0; verdict < VERDICT_COUNT; verdict++) {
        labels = prometheus_labels(report);
        json_put_text(labels, "verdict", verdict_names[verdict]);
        family_add(&family, labels, verdict == report_verdict(report));
    }
    family_end(&family);
}

static void write_findings(FILE *stream, const Report *report) {
    Family family = {stream, "finding", "A finding; busmeter explain CODE says what it means.", NULL};
    FOR_EACH(finding, report->findings, report->finding_count) {
        json_t *const labels = prometheus_labels(report);
        json_put_text(labels, "code", finding->name);
        json_put_text(labels, "severity", severity_names[finding->severity]);
        json_put_text(labels, "host", finding_host(report, finding));
        json_put_text(labels, "device", endpoint_name(finding_device(finding, 0)).text);
        json_put_text(labels, "nic", finding->nic);
        for (size_t i = 1; i < finding->device_count; i++) {
            json_array_append_new(json_array_at(labels, "peer"),
                                  json_string(endpoint_name(finding->devices[i]).text));
        }
        family_add(&family, labels, 1);
    }
    family_end(&family);
}

static void write_checks(FILE *stream, const Report *report) {
    Family skipped = {stream, "check_skipped", "A check that could not be made; the text report says why.",
                      NULL};
    Family outcome = {stream, "check", "A check's outcome: 0 pass, 1 warn, 2 fail, 3 skipped.", NULL};
    Family *const families[] = {&skipped, &outcome};
    FOR_EACH(gauge, families, COUNT_OF(families)) {
        FOR_EACH(check, report->checks, report->check_count) {
            json_t *const labels = prometheus_labels(report);
            json_put_text(labels, "check", check->name);
            json_put_text(labels, "device", endpoint_name(check->device).text);
            family_add(*gauge, labels,
                       *gauge == &outcome                  ? (double)check->outcome
                       : check->outcome == OUTCOME_SKIPPED ? 1
                                                           : NAN);
        }
        family_end(*gauge);
    }
}

static void write_devices(FILE *stream, const Report *report) {
    Family families[] = {{stream, "gpu_info", "A GPU's name and identifiers.", NULL},
                         {stream, "pcie_generation", "The generation of a GPU's link under load.", NULL},
                         {stream, "pcie_lanes", "The width of a GPU's link under load.", NULL},
                         {stream, "nvlinks_active", "A GPU's active NVLinks.", NULL}};
    for (size_t i = 0; i < COUNT_OF(families); family_end(&families[i++])) {
        FOR_EACH_DEVICE(device, report) {
            const PcieLink link = device->links.pcie.loaded;
            const double values[] = {1, link.generation > 0 ? (double)link.generation : NAN,
                                     link.generation > 0 ? (double)link.width : NAN,
                                     device->links.nvlink_count > 0 ? (double)active_nvlinks(&device->links)
                                                                    : NAN};
            json_t *const labels = prometheus_labels(report);
            json_put_text(labels, "device", endpoint_name(device->id).text);
            if (i == 0) {
                json_put_text(labels, "name", device->name);
                json_put_text(labels, "uuid", device->uuid);
                json_put_text(labels, "pci", device->pci.text);
            }
            family_add(&families[i], labels, values[i]);
        }
    }
}

/* A later version's key may be any text, but a label's name is a letter and then letters, digits and '_'. */
static void put_label(json_t *labels, const char *key, json_t *value) {
    char *const name = text_format("%s%s", isalpha((unsigned char)key[0]) ? "" : "key_", key);
    for (char *c = name; *c != '\0'; c++) {
        *c = isalnum((unsigned char)*c) ? *c : '_';
    }
    if (!json_is_null(value) && json_object_get(labels, name) == NULL) {
        json_object_set(labels, name, value);
    }
    free(name);
}

/* The result's identity. The kinds that have a section are told apart without `test`. */
static json_t *result_labels(const Report *report, const Result *result) {
    static const char *const leading_keys[] = {"test", "name", "api", "device", "from", "to"};
    json_t *const labels = prometheus_labels(report);
    json_t *const identity = result_identity(result);
    if (result_has_section(result)) {
        json_object_del(identity, "test");
    }
    FOR_EACH(key, leading_keys, COUNT_OF(leading_keys)) {
        put_label(labels, *key, json_object_get(identity, *key));
    }
    FOR_EACH_ENTRY(entry, identity) {
        put_label(labels, json_object_iter_key(entry), json_object_iter_value(entry));
    }
    json_decref(identity);
    return labels;
}

/* For a kind that has no gauge of its own. */
static const Gauge plain_gauges[] = {{"value", 1, "result_value", "Any other result's figure, in its unit."},
                                     {0}};

static const Gauge *gauges_of(const ResultKind *kind) {
    return kind->gauges != NULL && kind->gauges->key != NULL ? kind->gauges : plain_gauges;
}

static void write_gauge(FILE *stream, const Report *report, const char *name, const char *help) {
    Family family = {stream, name, help, NULL};
    FOR_EACH(result, report->results, report->result_count) {
        for (const Gauge *gauge = gauges_of((*result)->kind); gauge->key != NULL; gauge++) {
            json_t *const keys =
                strcmp(gauge->name, name) == 0 && result_is_ok(*result) ? result_to_json(*result) : NULL;
            const json_t *const value = json_object_get(keys, gauge->key);
            if (json_is_number(value)) {
                json_t *const labels = result_labels(report, *result);
                json_put_text(labels, "unit", gauge == plain_gauges ? json_get_text(keys, "unit") : "");
                family_add(&family, labels, json_number_value(value) * gauge->scale);
            }
            json_decref(keys);
        }
    }
    family_end(&family);
}

static void write_results(FILE *stream, const Report *report) {
    json_t *const helps = json_object(); /* by name, since kinds may share a gauge */
    for (const ResultKind *const *kind = result_kinds; *kind != NULL; kind++) {
        for (const Gauge *gauge = gauges_of(*kind); gauge->key != NULL; gauge++) {
            json_put_text(helps, gauge->name, gauge->help);
        }
    }
    json_put_text(helps, plain_gauges->name, plain_gauges->help);
    FOR_EACH_ENTRY(entry, helps) {
        write_gauge(stream, report, json_object_iter_key(entry), json_text_of(json_object_iter_value(entry)));
    }
    json_decref(helps);
    Family family = {stream, "result_ok",
                     "1 if a result has a figure; 0 if it was skipped, corrupt, hung or failed.", NULL};
    FOR_EACH(result, report->results, report->result_count) {
        family_add(&family, result_labels(report, *result), result_is_ok(*result));
    }
    family_end(&family);
}

void render_prometheus(FILE *stream, const Report *report, const RenderOptions *options) {
    (void)options;
    write_run(stream, report);
    write_findings(stream, report);
    write_checks(stream, report);
    write_devices(stream, report);
    prometheus_readings(stream, report);
    write_results(stream, report);
    if (report_is_comparison(report)) {
        prometheus_comparison(stream, &report->comparison);
    }
}
