/* One row a result, with the keys of the JSON report as columns. */
#include "render/comparison.h"

#include <string.h>

/* New columns go at the end. */
static const char *const columns[] = {"host",
                                      "started",
                                      "test",
                                      "name",
                                      "api",
                                      "from",
                                      "to",
                                      "method",
                                      "memory",
                                      "operation",
                                      "traffic",
                                      "route",
                                      "initiator",
                                      "numa_node",
                                      "queue",
                                      "bytes",
                                      "status",
                                      "verified",
                                      "unit",
                                      "value",
                                      "low",
                                      "high",
                                      "peak",
                                      "trough",
                                      "p99",
                                      "samples",
                                      "copies",
                                      "limit",
                                      "memory_traffic",
                                      "group",
                                      "total",
                                      "cached",
                                      "clock",
                                      "source_memory_type",
                                      "destination_memory_type",
                                      "threads",
                                      "instructions",
                                      "landed_node",
                                      "from_name",
                                      "from_pci",
                                      "to_name",
                                      "to_pci",
                                      "cause",
                                      "error",
                                      "reason",
                                      "through",
                                      "device",
                                      "target",
                                      "from_core",
                                      "to_core",
                                      "derived",
                                      "minimum",
                                      "cycles",
                                      "loopback",
                                      "detail",
                                      "quoted_ns",
                                      "type",
                                      "data",
                                      "elements",
                                      "experiment",
                                      "grid_limit",
                                      "block",
                                      "duty",
                                      "reads",
                                      "reduction",
                                      "time_ns",
                                      "sum",
                                      "true_sum",
                                      "relative_error",
                                      "limit_share"};

static void write_text(FILE *stream, const char *text) {
    /* A spreadsheet would run a cell that starts like a formula. */
    const bool guarded = text[0] != '\0' && strchr("=+-@\t\r", text[0]) != NULL;
    const bool quoted = guarded || strpbrk(text, ",;\"\r\n") != NULL;
    fprintf(stream, "%s%s", quoted ? "\"" : "", guarded ? "'" : "");
    for (const char *c = text; *c != '\0'; c++) {
        if (*c == '"') {
            fputc('"', stream);
        }
        const size_t control = text_control_bytes(c);
        fputc(control > 0 ? ' ' : *c, stream);
        c += control > 1;
    }
    fputs(quoted ? "\"" : "", stream);
}

static void write_cell(FILE *stream, const json_t *value) {
    if (json_is_string(value)) {
        write_text(stream, json_string_value(value));
    } else if (json_is_number(value) || json_is_boolean(value)) {
        json_dumpf(value, stream, JSON_ENCODE_ANY | JSON_DIGITS);
    }
}

void csv_write_heading(FILE *stream, const char *const *names, size_t count) {
    for (size_t column = 0; column < count; column++) {
        fprintf(stream, "%s%c", names[column], column + 1 < count ? ',' : '\n');
    }
}

void csv_write_row(FILE *stream, const char *const *names, size_t count, const json_t *row) {
    for (size_t column = 0; column < count; column++) {
        write_cell(stream, json_object_get(row, names[column]));
        fputc(column + 1 < count ? ',' : '\n', stream);
    }
}

static void put_device(json_t *row, const char *side, const Report *report, End end) {
    if (end != HOST) {
        json_put_text(row, label("%s_name", side).text, report->devices[end].name);
        json_put_text(row, label("%s_pci", side).text, report->devices[end].pci.text);
    }
}

/* Takes the row over. */
static void write_row(FILE *stream, const Report *report, json_t *row, End from, End to) {
    json_put_text(row, "host", report->host_name);
    json_put_text(row, "started", report->started);
    put_device(row, "from", report, from);
    put_device(row, "to", report, to);
    csv_write_row(stream, columns, COUNT_OF(columns), row);
    json_decref(row);
}

void render_csv(FILE *stream, const Report *report, const RenderOptions *look) {
    (void)look;
    if (report->comparison != NULL) {
        csv_comparison(stream, report->comparison);
        return;
    }
    csv_write_heading(stream, columns, COUNT_OF(columns));
    for (size_t i = 0; i < report->result_count; i++) {
        const Result *const result = &report->results[i];
        write_row(stream, report, result_to_json(result), result->path.flow.from, result->path.flow.to);
    }
    for (size_t i = 0; i < report->reading_count; i++) {
        write_row(stream, report, reading_to_json(&report->readings[i]), report->readings[i].device, HOST);
    }
}
