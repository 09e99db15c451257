/* The report as gauges in base units, with no timestamps, as node_exporter's textfile collector needs. */
#include "render/prometheus.h"

#include "render/comparison.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static void write_label(FILE *stream, const json_t *value) {
    if (json_is_integer(value)) {
        fprintf(stream, "%" PRId64, (int64_t)json_integer_value(value));
        return;
    }
    char *const text = page_clean(json_is_string(value) ? json_string_value(value)
                                  : json_is_true(value) ? "true"
                                                        : "false");
    for (const char *c = text; *c != '\0'; c++) {
        fprintf(stream, "%s%c", *c == '"' || *c == '\\' ? "\\" : "", *c);
    }
    free(text);
}

static bool is_news(Family *family, json_t *labels) {
    if (family->written == NULL) {
        fprintf(family->stream, "# HELP busmeter_%s %s\n# TYPE busmeter_%s gauge\n", family->name,
                family->help, family->name);
        family->written = json_object();
    }
    char *const key = json_dumps(labels, JSON_COMPACT);
    const bool news = json_object_get(family->written, key) == NULL;
    json_object_set_new(family->written, key, json_true());
    free(key);
    return news;
}

void family_add(Family *family, json_t *labels, double value) {
    if (isfinite(value) && is_news(family, labels)) {
        fprintf(family->stream, "busmeter_%s", family->name);
        const char *separator = "{";
        for (void *entry = json_object_iter(labels); entry != NULL;
             entry = json_object_iter_next(labels, entry), separator = ",") {
            fprintf(family->stream, "%s%s=\"", separator, json_object_iter_key(entry));
            write_label(family->stream, json_object_iter_value(entry));
            fputc('"', family->stream);
        }
        fprintf(family->stream, "%s %.*g\n", json_object_size(labels) > 0 ? "}" : "",
                value == floor(value) ? 15 : 7, value);
    }
    json_decref(labels);
}

void family_end(Family *family) {
    json_decref(family->written);
}

/* Every sample names its command, since the collector joins all of its files. */
static json_t *labels_for(const Report *report) {
    json_t *const labels = json_object();
    json_put_text(labels, "command", report->command);
    return labels;
}

/* NAN unless `text` starts like 2026-01-31T08:00:00. */
static double seconds_since_1970(const char *text) {
    long parts[6];
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        char *end = NULL;
        parts[i] = isdigit((unsigned char)text[0]) ? strtol(text, &end, 10) : -1;
        if (parts[i] < 0 || parts[i] > 9999) {
            return NAN;
        }
        text = end + (*end != '\0');
    }
    /* With years that start in March, leap days come last. */
    const long year = parts[0] - (parts[1] < 3);
    const long days = 365 * year + year / 4 - year / 100 + year / 400 +
                      (153 * ((parts[1] + 9) % 12) + 2) / 5 + parts[2] - 719469;
    return (double)days * 86400 + (double)(parts[3] * 3600 + parts[4] * 60 + parts[5]);
}

static void write_run(FILE *stream, const Report *report) {
    static const char *const verdicts[] = {"pass", "warn", "fail", "inconclusive"};
    Family family = {stream, "run_info", "The host and the version of busmeter.", NULL};
    json_t *labels = labels_for(report);
    json_put_text(labels, "host", report->host_name);
    json_put_text(labels, "version", report->version);
    family_add(&family, labels, 1);
    family_end(&family);
    family = (Family){stream, "run_start_time_seconds", "When the run began, since 1970.", NULL};
    family_add(&family, labels_for(report), seconds_since_1970(report->started));
    family_end(&family);
    family = (Family){stream, "verdict", "1 for the run's verdict, and 0 for the others.", NULL};
    for (size_t i = 0; i < COUNT_OF(verdicts); i++) {
        labels = labels_for(report);
        json_put_text(labels, "verdict", verdicts[i]);
        family_add(&family, labels, strcmp(verdicts[i], report_verdict(report)) == 0);
    }
    family_end(&family);
}

static void write_findings(FILE *stream, const Report *report) {
    Family family = {stream, "finding", "A finding; busmeter explain CODE says what it means.", NULL};
    for (const Finding *finding = report->findings; finding < report->findings + report->finding_count;
         finding++) {
        json_t *const labels = labels_for(report);
        json_put_text(labels, "code", finding_kinds[finding->code].name);
        json_put_text(labels, "severity", severity_names[finding_kinds[finding->code].severity]);
        json_put_text(labels, "host", finding->host);
        for (size_t i = 0; i < finding->device_count; i++) {
            json_put_text(labels, i == 0 ? "device" : "peer", end_name(finding->devices[i]).text);
        }
        family_add(&family, labels, 1);
    }
    family_end(&family);
}

static double active_nvlinks(const Links *links) {
    uint32_t active = 0;
    for (uint32_t i = 0; i < links->nvlink_count; i++) {
        active += links->nvlinks[i].active;
    }
    return links->nvlink_count > 0 ? (double)active : NAN;
}

static void write_devices(FILE *stream, const Report *report) {
    Family families[] = {{stream, "gpu_info", "A GPU's name and identifiers.", NULL},
                         {stream, "pcie_generation", "The generation of a GPU's link under load.", NULL},
                         {stream, "pcie_lanes", "The width of a GPU's link under load.", NULL},
                         {stream, "nvlinks_active", "A GPU's active NVLinks.", NULL}};
    for (size_t i = 0; i < COUNT_OF(families); family_end(&families[i++])) {
        for (End end = 0; end < (End)report->device_count; end++) {
            const Device *const device = &report->devices[end];
            const PcieLink link = device->links.loaded;
            const double values[] = {1, link.generation > 0 ? (double)link.generation : NAN,
                                     link.generation > 0 ? (double)link.width : NAN,
                                     active_nvlinks(&device->links)};
            json_t *const labels = labels_for(report);
            json_put_text(labels, "device", end_name(end).text);
            if (i == 0) {
                json_put_text(labels, "name", device->name);
                json_put_text(labels, "uuid", device->uuid);
                json_put_text(labels, "pci", device->pci.text);
            }
            family_add(&families[i], labels, values[i]);
        }
    }
}

static void copy_labels(json_t *labels, const json_t *result, const char *const *keys, size_t count) {
    for (size_t i = 0; i < count; i++) {
        json_t *const value = json_object_get(result, keys[i]);
        if (json_is_string(value) || json_is_integer(value)) {
            json_object_set(labels, keys[i], value);
        }
    }
}

/* A queue is chosen anew by each run, and so would break a series. Only a path's or a curve's size is its
 * own. */
static json_t *identity_of(const Report *report, const json_t *result, bool has_own_size) {
    static const char *const keys[] = {"name",      "api",       "device",    "from",    "to",
                                       "method",    "memory",    "operation", "traffic", "route",
                                       "initiator", "numa_node", "bytes"};
    json_t *const labels = labels_for(report);
    copy_labels(labels, result, keys, COUNT_OF(keys) - !has_own_size);
    copy_labels(labels, result, reading_identity_keys, reading_identity_key_count);
    return labels;
}

static void write_results(FILE *stream, const Report *report) {
    static const struct {
        const char *test; /* NULL for all */
        const char *key;  /* NULL for whether it has a figure */
        double scale;
        const char *name, *help;
    } metrics[] = {
        {"transfer", "value", GIGA, "transfer_bytes_per_second",
         "The median rate of a path, each byte counted once."},
        {"transfer", "limit", GIGA, "transfer_limit_bytes_per_second",
         "The most that the path's hardware could carry."},
        {"transfer", "total", GIGA, "transfer_together_bytes_per_second",
         "The rate of all the flows that ran with this one."},
        {"latency", "value", 1 / GIGA, "latency_seconds", "A median latency."},
        {"latency", "p99", 1 / GIGA, "latency_tail_seconds", "The latency that 1% of samples exceed."},
        {"sum", "value", GIGA, "vector_sum_bytes_per_second", "The median rate of a vector sum."},
        {NULL, NULL, 1, "result_ok",
         "1 if a result has a figure; 0 if it was skipped, corrupt, hung or failed."},
    };
    for (size_t m = 0; m < COUNT_OF(metrics); m++) {
        Family family = {stream, metrics[m].name, metrics[m].help, NULL};
        for (size_t i = 0; i < report->result_count + report->reading_count; i++) {
            const Reading *const reading =
                i < report->result_count ? NULL : &report->readings[i - report->result_count];
            json_t *const result =
                reading != NULL ? reading_to_json(reading) : result_to_json(&report->results[i]);
            const json_t *const value =
                metrics[m].key != NULL ? json_object_get(result, metrics[m].key) : NULL;
            if (metrics[m].test == NULL ||
                (json_is_number(value) && strcmp(json_get_text(result, "test"), metrics[m].test) == 0)) {
                family_add(&family,
                           identity_of(report, result, reading == NULL || reading_is_on_curve(reading)),
                           value != NULL ? json_number_value(value) * metrics[m].scale
                                         : strcmp(json_get_text(result, "status"), "ok") == 0);
            }
            json_decref(result);
        }
        family_end(&family);
    }
}

void render_prometheus(FILE *stream, const Report *report, const RenderOptions *look) {
    (void)look;
    write_run(stream, report);
    write_findings(stream, report);
    write_devices(stream, report);
    write_results(stream, report);
    if (report->comparison != NULL) {
        prometheus_comparison(stream, report->comparison);
    }
}
