#include "model/comparison.h"

#include "model/field_json.h"

#include <string.h>

/* Several times the rows of the largest comparison that fits in a file that can be read. */
#define ROWS_MAX 1000000

const char *const change_names[CHANGE_COUNT] = {"broken", "worse",      "better",   "mended",
                                                "same",   "unmeasured", "only-old", "only-new"};
static const char *const mode_names[COMPARISON_NONE] = {"pair", "fleet"};

#define NEEDED .flags = (FIELD_REQUIRED | FIELD_ALWAYS)

static bool run_has_group(const void *run) {
    return ((const ComparedRun *)run)->group > 0;
}

#define RECORD ComparedRun
FIELD_TABLE(compared_run_fields, "compared_run",
    {FIELD(file), NEEDED},
    {FIELD(host), NEEDED},
    {FIELD(command), NEEDED},
    {FIELD(origin)},
    {FIELD(version)},
    {FIELD(started)},
    {FIELD(gpus), NEEDED},
    {FIELD(verdict), CHOICES(verdict_names), .flags = FIELD_REQUIRED | FIELD_OPTIONAL},
    {FIELD(reason)},
    {FIELD(codes)},
    {FIELD(advice)},
    {FIELD(group)},
    {FIELD(missing_gpus), .flags = FIELD_ALWAYS, .applies = run_has_group},
    {FIELD(outliers), .flags = FIELD_ALWAYS, .applies = run_has_group});
#undef RECORD

#define RECORD MachineChange
FIELD_TABLE(machine_change_fields, "machine_change",
    {FIELD(what), NEEDED},
    {FIELD(device)},
    {FIELD(old), NEEDED},
    {FIELD(new), NEEDED});
#undef RECORD

static bool path_has_group(const void *path) {
    return ((const ComparedPath *)path)->group > 0;
}

/* write_paths writes "test" and "bytes" with the rest of the identity. */
#define RECORD ComparedPath
FIELD_TABLE(compared_path_fields, "compared_path",
    {FIELD(path), NEEDED},
    {FIELD(identity), .flags = FIELD_INTERNAL},
    {COMPUTED("test"), .flags = FIELD_REQUIRED, .schema = "{\"type\": \"string\"}"},
    {COMPUTED("bytes"), .schema = "{\"type\": \"integer\", \"minimum\": 0}"},
    {FIELD(unit), NEEDED},
    {FIELD_AS("old_status", old.status)},
    {FIELD_AS("old_bytes", old.bytes)},
    {FIELD_AS("old_route", old.route)},
    {FIELD_AS("old_value", old.value)},
    {FIELD_AS("old_low", old.low)},
    {FIELD_AS("old_high", old.high)},
    {FIELD_AS("new_status", new.status)},
    {FIELD_AS("new_bytes", new.bytes)},
    {FIELD_AS("new_route", new.route)},
    {FIELD_AS("new_value", new.value)},
    {FIELD_AS("new_low", new.low)},
    {FIELD_AS("new_high", new.high)},
    {FIELD(new_reason)},
    {FIELD(percent), .flags = FIELD_UNBOUNDED},
    {FIELD(group)},
    {FIELD(kind)},
    {FIELD(nodes)},
    {FIELD_AS("minimum", quantiles[QUANTILE_MINIMUM])},
    {FIELD_AS("p5", quantiles[QUANTILE_P5])},
    {FIELD_AS("median", quantiles[QUANTILE_MEDIAN])},
    {FIELD_AS("p95", quantiles[QUANTILE_P95])},
    {FIELD_AS("maximum", quantiles[QUANTILE_MAXIMUM])},
    {FIELD(tolerance)},
    {FIELD(outcome), CHOICES(change_names), .flags = FIELD_OPTIONAL},
    {FIELD(outliers), .flags = FIELD_ALWAYS, .applies = path_has_group});
#undef RECORD

#define RECORD ComparedGroup
FIELD_TABLE(compared_group_fields, "compared_group",
    {FIELD(id), NEEDED},
    {FIELD(command), NEEDED},
    {FIELD(origin)},
    {FIELD(gpu)},
    {FIELD(gpus), NEEDED},
    {FIELD(cpu)},
    {FIELD(nodes), NEEDED});
#undef RECORD

#define RECORD Outlier
FIELD_TABLE(outlier_fields, "outlier",
    {FIELD(host), NEEDED},
    {FIELD(file), NEEDED},
    {FIELD(group), NEEDED},
    {FIELD(device)},
    {FIELD(path), NEEDED},
    {FIELD(unit), NEEDED},
    {FIELD(value), NEEDED},
    {FIELD(median), NEEDED},
    {FIELD(percent), .flags = FIELD_REQUIRED | FIELD_UNBOUNDED});
#undef RECORD

#define RECORD UnreadableFile
FIELD_TABLE(unreadable_file_fields, "unreadable_file",
    {FIELD(file), NEEDED},
    {FIELD(reason), NEEDED});
#undef RECORD

static void read_mode(void *record, json_t *value, const JsonPlace *place) {
    Comparison *const comparison = record;
    for (ComparisonMode mode = 0; mode < COMPARISON_NONE; mode++) {
        comparison->mode = strcmp(json_text_of(value), mode_names[mode]) == 0 ? mode : comparison->mode;
    }
    json_expect(place, json_is_string(value), "is not text");
    json_expect(place, comparison->mode != COMPARISON_NONE, "has a value that this version does not know");
}

/* Rows are only shown, and no verdict rests on them. So a wrong value in one is left unknown, and does not
 * spoil the file. */
static void read_row(const FieldTable *table, void *row, json_t *object) {
    Error ignored;
    ignored.cause = CAUSE_NONE;
    JsonSource source = {.error = &ignored, .device_count = DEVICE_MAX};
    record_read(table, row, object, &(JsonPlace){.source = &source});
}

static void read_run(void *comparison, json_t *object, const JsonPlace *place) {
    const Field *const field = field_find(&comparison_fields, place->key);
    read_row(field->table, (char *)comparison + field->offset, object);
}

static void read_rows(void *comparison, json_t *list, const JsonPlace *place) {
    const Field *const field = field_find(&comparison_fields, place->key);
    char **const rows = &FIELD_MEMBER(char *, comparison, field->offset);
    size_t *const count = &FIELD_MEMBER(size_t, comparison, field->count_offset);
    const size_t length = json_list_length(list, ROWS_MAX, place);
    for (size_t i = 0; i < length; i++) {
        json_t *const object = json_array_get(list, i);
        if (!json_expect(PLACE_OF_ITEM(place, i), json_is_object(object), "is not an object")) {
            return;
        }
        *rows = grow(*rows, *count, field->size);
        read_row(field->table, record_init(field->table, *rows + (*count)++ * field->size), object);
    }
}

/* A later version may have other identity keys, so the whole saved row stands for the identity. */
static void read_paths(void *record, json_t *list, const JsonPlace *place) {
    Comparison *const comparison = record;
    read_rows(comparison, list, place);
    for (size_t i = 0; i < comparison->path_count; i++) {
        comparison->paths[i].identity = json_incref(json_array_get(list, i));
    }
}

static json_t *write_paths(const void *record) {
    const Comparison *const comparison = record;
    json_t *const list = json_array();
    FOR_EACH(path, comparison->paths, comparison->path_count) {
        json_t *const row = json_append_object(list);
        json_put_text(row, "path", path->path); /* so that it comes first */
        json_object_update(row, path->identity);
        record_write(&compared_path_fields, path, WRITE_REPORT, row);
    }
    return list;
}

static bool is_pair(const void *comparison) {
    return ((const Comparison *)comparison)->mode == COMPARISON_PAIR;
}

static bool is_fleet(const void *comparison) {
    return ((const Comparison *)comparison)->mode == COMPARISON_FLEET;
}

#define ROWS(fields) .table = &(fields), .flags = FIELD_ALWAYS, .read = read_rows

#define RECORD Comparison
FIELD_TABLE(comparison_fields, "comparison",
    {FIELD(mode), CHOICES(mode_names), .flags = FIELD_REQUIRED | FIELD_OPTIONAL, .read = read_mode},
    {FIELD(old), .table = &compared_run_fields, .flags = FIELD_ALWAYS, .applies = is_pair, .read = read_run},
    {FIELD(new), .table = &compared_run_fields, .flags = FIELD_ALWAYS, .applies = is_pair, .read = read_run},
    {LIST(changes, change_count), ROWS(machine_change_fields), .applies = is_pair},
    {FIELD(sound)},
    {FIELD(warned)},
    {FIELD(unknown)},
    {FIELD(sick)},
    {FIELD(exclude)},
    {LIST(groups, group_count), ROWS(compared_group_fields), .applies = is_fleet},
    {LIST(nodes, node_count), ROWS(compared_run_fields), .applies = is_fleet},
    {LIST(paths, path_count), .table = &compared_path_fields, .flags = FIELD_ALWAYS, .write = write_paths,
     .read = read_paths},
    {LIST(outliers, outlier_count), ROWS(outlier_fields), .applies = is_fleet},
    {LIST(unreadable, unreadable_count), ROWS(unreadable_file_fields), .applies = is_fleet},
    {LIST(ignored, ignored_count), .flags = FIELD_ALWAYS, .applies = is_fleet});
