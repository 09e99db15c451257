/* A comparison as CSV and as Prometheus gauges. Both are tables of the keys in its JSON. */
#include "render/comparison.h"
#include "render/csv_writer.h"
#include "render/prometheus_writer.h"

#define IDENTITY                                                                                             \
    "path", "test", "name", "api", "from", "to", "method", "memory", "operation", "traffic", "route",        \
        "initiator", "numa_node", "device", "bytes", "unit"

/* New columns go at the end. */
static const char *const pair_columns[] = {
    "record",   IDENTITY,    "outcome",   "percent",    "tolerance",  "old_status", "old_value",
    "old_low",  "old_high",  "old_bytes", "old_route",  "new_status", "new_value",  "new_low",
    "new_high", "new_bytes", "new_route", "new_reason", "what",       "old",        "new"};
static const char *const fleet_columns[] = {
    "record",   "host",    "file",    "group",  IDENTITY,       "value",   "percent",
    "nodes",    "minimum", "p5",      "median", "p95",          "maximum", "tolerance",
    "outliers", "started", "verdict", "gpus",   "missing_gpus", "codes",   "reason"};

void csv_comparison(FILE *stream, const Comparison *comparison) {
    static const char *const lists[][2] = {{"paths", "path"},
                                           {"changes", "change"},
                                           {"outliers", "outlier"},
                                           {"nodes", "node"},
                                           {"unreadable", "unreadable"}};
    json_t *const root = record_to_json(&comparison_fields, comparison, WRITE_REPORT);
    const bool is_pair = comparison->mode == COMPARISON_PAIR;
    const char *const *const columns = is_pair ? pair_columns : fleet_columns;
    const size_t count = is_pair ? COUNT_OF(pair_columns) : COUNT_OF(fleet_columns);
    csv_write_heading(stream, columns, count);
    for (size_t k = 0; k < COUNT_OF(lists); k++) {
        const json_t *const list = json_object_get(root, lists[k][0]);
        for (size_t i = 0; i < json_array_size(list); i++) {
            json_t *const row = json_array_get(list, i);
            json_put_text(row, "record", lists[k][1]);
            csv_write_row(stream, columns, count, row);
        }
    }
    json_decref(root);
}

typedef struct {
    const char *list;
    const char *unit; /* of the rows that it takes; NULL for all, and empty for any but GB/s and ns */
    const char *labels[4];
    const char *key_label; /* tells the keys apart, if there are several */
    const char *keys[5];   /* none for a constant 1 */
    double scale;
    const char *name, *help;
} RowGauge;

/* clang-format off */
#define STATISTICS "statistic", {"minimum", "p5", "median", "p95", "maximum"}
#define SIDES "run", {"old_value", "new_value"}

static const RowGauge pair_gauges[] = {
    {"paths", "GB/s", {"path"}, SIDES, GIGA, "compare_bytes_per_second", "A path's rate in each run."},
    {"paths", "ns", {"path"}, SIDES, 1 / GIGA, "compare_latency_seconds", "A latency in each run."},
    {"paths", "", {"path", "unit"}, SIDES, 1, "compare_value", "Any other figure in each run."},
    {"paths", NULL, {"path", "outcome"}, NULL, {"percent"}, 0.01, "compare_change_ratio",
     "The change from the old figure, as a share of it."},
    {"changes", NULL, {"what", "device", "old", "new"}, NULL, {NULL}, 1, "compare_machine_change",
     "Something about the machine that differs between the runs."},
};
static const RowGauge fleet_gauges[] = {
    {"groups", NULL, {"id", "gpu", "gpus", "cpu"}, NULL, {"nodes"}, 1, "fleet_group_nodes",
     "The reports in a group of like machines."},
    {"paths", "GB/s", {"group", "path"}, STATISTICS, GIGA, "fleet_bytes_per_second", "A path's rates over a group."},
    {"paths", "ns", {"group", "path"}, STATISTICS, 1 / GIGA, "fleet_latency_seconds", "A latency over a group."},
    {"paths", "", {"group", "path", "unit"}, STATISTICS, 1, "fleet_value", "Any other figure over a group."},
    {"nodes", NULL, {"host", "file", "group", "verdict"}, NULL, {"outliers"}, 1, "fleet_node_outliers",
     "The paths on which a node is an outlier."},
    {"nodes", NULL, {"host", "file"}, NULL, {"missing_gpus"}, 1, "fleet_node_missing_gpus",
     "The GPUs that a node lacks beside its group."},
    {"outliers", NULL, {"host", "file", "device", "path"}, NULL, {"percent"}, 0.01, "fleet_outlier_ratio",
     "How far an outlier is from its group's median, as a share of that."},
    {"unreadable", NULL, {"file"}, NULL, {NULL}, 1, "fleet_unreadable_file", "A file that could not be compared."},
};
/* clang-format on */

static void add_sample(Family *family, const RowGauge *gauge, const json_t *row, const char *key) {
    json_t *const labels = json_object();
    for (size_t i = 0; i < COUNT_OF(gauge->labels) && gauge->labels[i] != NULL; i++) {
        const char *const name = gauge->labels[i];
        json_object_set(labels, strcmp(name, "id") == 0 ? "group" : name, json_object_get(row, name));
    }
    if (gauge->key_label != NULL) {
        json_put_text(labels, gauge->key_label, label("%.*s", (int)strcspn(key, "_"), key).text);
    }
    const json_t *const value = key != NULL ? json_object_get(row, key) : NULL;
    family_add(family, labels,
               key == NULL             ? 1
               : json_is_number(value) ? gauge->scale * json_number_value(value)
                                       : NAN);
}

void prometheus_comparison(FILE *stream, const Comparison *comparison) {
    json_t *const root = record_to_json(&comparison_fields, comparison, WRITE_REPORT);
    const bool is_pair = comparison->mode == COMPARISON_PAIR;
    const RowGauge *const gauges = is_pair ? pair_gauges : fleet_gauges;
    const size_t count = is_pair ? COUNT_OF(pair_gauges) : COUNT_OF(fleet_gauges);
    FOR_EACH(gauge, gauges, count) {
        Family family = {stream, gauge->name, gauge->help, NULL};
        const json_t *const list = json_object_get(root, gauge->list);
        for (size_t i = 0; i < json_array_size(list); i++) {
            const json_t *const row = json_array_get(list, i);
            const char *const unit = json_get_text(row, "unit");
            const bool is_other = strcmp(unit, "GB/s") != 0 && strcmp(unit, "ns") != 0;
            const bool fits = gauge->unit == NULL || strcmp(is_other ? "" : unit, gauge->unit) == 0;
            for (size_t k = 0; fits && k < COUNT_OF(gauge->keys) && (k == 0 || gauge->keys[k] != NULL); k++) {
                add_sample(&family, gauge, row, gauge->keys[k]);
            }
        }
        family_end(&family);
    }
    json_decref(root);
}
