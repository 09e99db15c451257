/* One row a result. The columns are keys of the JSON report, and each field's `column` gives its place. */
#include "render/comparison.h"
#include "render/csv_writer.h"
#include "render/result_list.h"

#include <stdlib.h>

/* The columns that come from the report, and not from a result's fields. */
static const Field report_columns[] = {{"host", .column = 1},      {"started", .column = 2},
                                       {"test", .column = 3},      {"from_name", .column = 39},
                                       {"from_pci", .column = 40}, {"to_name", .column = 41},
                                       {"to_pci", .column = 42}};

typedef struct {
    const char **names;
    size_t count;
} CsvColumns;

/* NOLINTNEXTLINE(misc-no-recursion): tables nest, to a fixed depth. */
static void place_columns(CsvColumns *columns, const FieldTable *table) {
    FOR_EACH(field, table->fields, table->count) {
        while (columns->count < field->column) {
            *APPEND(columns->names, columns->count) = "";
        }
        if (field->key == NULL) {
            place_columns(columns, field->table);
        } else if (field->column > 0) {
            columns->names[field->column - 1] = field->key;
        }
    }
}

static void put_device(json_t *row, const char *side, const Report *report, Endpoint endpoint) {
    if (is_gpu(endpoint)) {
        json_put_text(row, label("%s_name", side).text, report_device(report, endpoint)->name);
        json_put_text(row, label("%s_pci", side).text, report_device(report, endpoint)->pci.text);
    }
}

/* The keys that have no column go into the last one, as a JSON object. */
static void put_other_keys(json_t *row, const CsvColumns *columns) {
    json_t *const other = json_copy(row);
    for (size_t i = 0; i + 1 < columns->count; i++) {
        json_object_del(other, columns->names[i]);
    }
    json_object_set_new(row, "other", other);
}

void render_csv(FILE *stream, const Report *report, const RenderOptions *options) {
    (void)options;
    if (report_is_comparison(report)) {
        csv_comparison(stream, &report->comparison);
        return;
    }
    CsvColumns columns = {0};
    place_columns(&columns, &(FieldTable){.fields = report_columns, .count = COUNT_OF(report_columns)});
    place_columns(&columns, &outcome_fields);
    for (const ResultKind *const *kind = result_kinds; *kind != NULL; kind++) {
        place_columns(&columns, summary_fields(*kind));
        place_columns(&columns, (*kind)->fields);
    }
    bool has_other = false;
    FOR_EACH(result, report->results, report->result_count) {
        has_other = has_other || !result_has_section(*result);
    }
    if (has_other) {
        *APPEND(columns.names, columns.count) = "other";
    }
    csv_write_heading(stream, columns.names, columns.count);
    FOR_EACH(result, report->results, report->result_count) {
        json_t *const row = result_to_json(*result);

        if (!result_has_section(*result)) {
            put_other_keys(row, &columns);
        }
        json_put_text(row, "host", report->host.name);
        json_put_text(row, "started", report->started);
        put_device(row, "from", report, result_endpoint(*result, 0));
        put_device(row, "to", report, result_endpoint(*result, 1));
        csv_write_row(stream, columns.names, columns.count, row);
        json_decref(row);
    }
    free(columns.names);
}
