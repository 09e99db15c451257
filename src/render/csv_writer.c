#include "render/csv_writer.h"

#include "render/join.h"

#include <stdlib.h>
#include <string.h>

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

void csv_write_heading(FILE *stream, const char *const *names, size_t count) {
    for (size_t column = 0; column < count; column++) {
        fprintf(stream, "%s%c", names[column], column + 1 < count ? ',' : '\n');
    }
}

void csv_write_row(FILE *stream, const char *const *names, size_t count, const json_t *row) {
    for (size_t column = 0; column < count; column++) {
        const json_t *const value = json_object_get(row, names[column]);
        if (json_is_number(value)) {
            json_dumpf(value, stream, JSON_ENCODE_ANY | JSON_DIGITS);
        } else if (value != NULL) {
            Joined text = {0};
            join_value(&text, " ", value);
            write_text(stream, joined_text(&text));
            free(text.bytes);
        }
        fputc(column + 1 < count ? ',' : '\n', stream);
    }
}
