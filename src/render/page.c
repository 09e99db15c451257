#include "render/page.h"

#include "util/units.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Eight GPUs and the host, in cells of eight columns. */
#define GRID_COLUMNS 9
#define INDENT 2
/* With less room than this beside the other columns, the last one goes on a line of its own. */
#define WRAP_MIN_COLUMNS 24

const char *const unit_names[UNIT_COUNT] = {"GB", "GiB"};

static bool continues_character(char byte) {
    return ((unsigned char)byte & 0xC0) == 0x80;
}

static size_t columns_of(const Page *page, const char *text, size_t bytes) {
    size_t columns = 0;
    for (size_t i = 0; i < bytes; i++) {
        columns += !page->options.utf8 || !continues_character(text[i]);
    }
    return columns;
}

/* A text that is not valid UTF-8 is written as ASCII. */
static void write_bytes(const Page *page, const char *text, size_t bytes) {
    json_t *const valid = json_stringn(text, bytes);
    const bool may_show_all = page->options.utf8 && valid != NULL;
    json_decref(valid);
    for (size_t i = 0; i < bytes; i++) {
        const unsigned char byte = (unsigned char)text[i];
        const size_t control = text_control_bytes(text + i);
        fputc(control == 0 && (byte < 0x80 || may_show_all) ? byte : '?', page->stream);
        i += control > 1;
    }
}

char *page_clean(const char *text) {
    json_t *const valid = json_text(text);
    char *const clean = text_copy(json_string_value(valid));
    json_decref(valid);
    for (char *c = clean; *c != '\0'; c++) {
        memset(c, '?', text_control_bytes(c));
    }
    return clean;
}

void page_write(const Page *page, Colour colour, const char *text) {
    static const char *const codes[] = {"", "1", "1;31", "32", "33", "36", "35"};
    const bool coloured = page->options.colour && colour != COLOUR_PLAIN;
    if (coloured) {
        fprintf(page->stream, "\033[%sm", codes[colour]);
    }
    write_bytes(page, text, strlen(text));
    fputs(coloured ? "\033[0m" : "", page->stream);
}

static void pad(const Page *page, size_t columns) {
    fprintf(page->stream, "%*s", (int)columns, "");
}

/* Goes on from `column`, and starts later lines at `indent`. A word longer than a line is cut. */
static void wrap(const Page *page, const char *text, size_t column, size_t indent) {
    while (*text != '\0') {
        size_t fits = 0;
        size_t last_space = 0;
        for (size_t used = column;
             text[fits] != '\0' && (used < PAGE_COLUMNS || continues_character(text[fits])); fits++) {
            used += columns_of(page, text + fits, 1);
            last_space = text[fits] == ' ' ? fits : last_space;
        }
        const size_t end = text[fits] == '\0' || text[fits] == ' ' || last_space == 0 ? fits : last_space;
        write_bytes(page, text, end);
        text += end + strspn(text + end, " ");
        if (*text != '\0') {
            fputc('\n', page->stream);
            pad(page, column = indent);
        }
    }
    fputc('\n', page->stream);
}

void page_heading(const Page *page, const char *format, ...) {
    char *text = NULL;
    WITH_ARGUMENTS(format, text = text_vformat(format, arguments));
    if (page->markup != NULL) {
        page->markup->heading(page, text);
    } else {
        fputc('\n', page->stream);
        page_write(page, COLOUR_BOLD, text);
        fputc('\n', page->stream);
    }
    free(text);
}

void page_gap(const Page *page) {
    fputs(page->markup == NULL ? "\n" : "", page->stream);
}

void page_paragraph(const Page *page, Colour lead_colour, const char *lead, const char *format, ...) {
    char *text = NULL;
    WITH_ARGUMENTS(format, text = text_vformat(format, arguments));
    if (page->markup != NULL) {
        page->markup->paragraph(page, lead_colour, lead, text);
    } else {
        page_write(page, lead_colour, lead);
        const size_t column = columns_of(page, lead, strlen(lead));
        wrap(page, text, column, MIN(column, PAGE_COLUMNS / 2));
    }
    free(text);
}

void page_remark(const Page *page, const char *indent, const char *text) {
    if (text[0] != '\0') {
        page_paragraph(page, COLOUR_PLAIN, indent, "%s", text);
    }
}

void page_fact(const Page *page, const char *name, const char *value) {
    page_paragraph(page, COLOUR_PLAIN, label("  %-24s", name).text, "%s",
                   value[0] != '\0' ? value : "absent");
}

Bar page_bar(const Page *page, double share, uint32_t columns) {
    static const char *const eighths[] = {" ", "▏", "▎", "▍", "▌", "▋", "▊", "▉", "█"};
    const int64_t length = share > 0 ? MAX(llround(MIN(share, 1) * columns * 8), 1) : 0;
    Bar bar = {{0}};
    for (int64_t column = 0; column < columns; column++) {
        const int64_t filled = CLAMP(length - 8 * column, 0, 8);
        const bool half_full = filled >= 4 || (column == 0 && filled > 0);
        TEXT_APPEND(bar.text, "%s", page->options.utf8 ? eighths[filled] : half_full ? "#" : " ");
    }
    return bar;
}

double page_rate_scale(const Page *page) {
    return page->options.unit == UNIT_GIB ? GIGA / (double)GIB : 1;
}

Label page_rate(const Page *page, double gigabytes_per_second) {
    const double rate = gigabytes_per_second * page_rate_scale(page);
    if (rate < 0.001) {
        return rate == 0 ? label("0") : label("%.1e", rate);
    }
    return label("%.*f", rate < 0.9995 ? 3 : rate < 9.995 ? 2 : rate < 999.95, rate);
}

Label page_rate_unit(const Page *page) {
    return label("%s/s", unit_names[page->options.unit]);
}

Label time_label(double ns) {
    return format_time(ns / GIGA);
}

void table_add(Table *table, Colour colour, const char *format, ...) {
    WITH_ARGUMENTS(format,
                   *APPEND(table->cells, table->count) = (Cell){text_vformat(format, arguments), colour});
}

void table_add_status(Table *table, Cause cause) {
    table_add(table, cause_is_fault(cause) ? COLOUR_RED : COLOUR_YELLOW, "%s", cause_status(cause));
}

void table_add_all(Table *table, const char *const *texts) {
    for (; *texts != NULL; texts++) {
        table_add(table, COLOUR_PLAIN, "%s", *texts);
    }
}

static size_t cell_columns(const Page *page, const Cell *cell) {
    return columns_of(page, cell->text, strlen(cell->text));
}

/* Spaces are held back until text follows them, so that no line ends in any. */
static void print_row(const Page *page, const Table *table, const Cell *row, const size_t *widths,
                      size_t gap) {
    const size_t count = strlen(table->alignment);
    size_t written = 0;
    size_t start = INDENT;
    for (size_t i = 0; i != count; start += widths[i] != 0 ? widths[i] + gap : 0, i++) {
        const size_t columns = cell_columns(page, &row[i]);
        if (widths[i] == 0 || columns == 0) {
            continue;
        }
        if (i + 1 == count && table->alignment[i] == 'l' && start + columns > PAGE_COLUMNS) {
            if (start + WRAP_MIN_COLUMNS > PAGE_COLUMNS) {
                fputc('\n', page->stream);
                written = 0;
                start = (size_t)3 * INDENT;
            }
            pad(page, start - written);
            wrap(page, row[i].text, start, start);
            return;
        }
        const size_t at = start + (table->alignment[i] == 'r' ? widths[i] - columns : 0);
        pad(page, at - written);
        page_write(page, row[i].colour, row[i].text);
        written = at + columns;
    }
    if (written > 0) {
        fputc('\n', page->stream);
    }
}

void table_print(const Page *page, Table *table) {
    const size_t count = strlen(table->alignment);
    if (table->cells == NULL || table->count <= count) {
        table_free(table);
        return;
    }
    size_t *const widths = allocate(count, sizeof *widths);
    size_t roomy = INDENT;
    for (size_t column = 0; column < count; column++) {
        for (size_t i = count + column; i < table->count; i += count) {
            widths[column] = MAX(widths[column], cell_columns(page, &table->cells[i]));
        }
        if (widths[column] > 0) {
            widths[column] = MAX(widths[column], cell_columns(page, &table->cells[column]));
            const bool wraps = column + 1 == count && table->alignment[column] == 'l';
            roomy += (wraps ? cell_columns(page, &table->cells[column]) : widths[column]) + 2;
        }
    }
    if (page->markup != NULL) {
        bool *const shown = allocate(count, sizeof *shown);
        for (size_t column = 0; column < count; column++) {
            shown[column] = widths[column] > 0;
        }
        page->markup->table(page, table, shown);
        free(shown);
    }
    for (size_t i = 0; i < table->count && page->markup == NULL; i += count) {
        print_row(page, table, &table->cells[i], widths, roomy <= PAGE_COLUMNS + 2 ? 2 : 1);
    }
    free(widths);
    table_free(table);
}

void table_free(Table *table) {
    FOR_EACH(cell, table->cells, table->count) {
        free(cell->text);
    }
    free(table->cells);
}

void table_print_under(const Page *page, const char *heading, Table *table) {
    if (table->count > strlen(table->alignment)) {
        page_heading(page, "%s", heading);
    }
    table_print(page, table);
}

void page_grid(const Page *page, const LabelledGrid *grid, CellWriter write_cell) {
    for (size_t first = 0; first < grid->column_count; first += GRID_COLUMNS) {
        const size_t end = MIN(first + GRID_COLUMNS, grid->column_count);
        const Label alignment = label("l%.*s", (int)(end - first), "rrrrrrrrrrrrrrrr");
        Table table = {.alignment = alignment.text};
        TABLE_ADD(&table, grid->corner);
        for (size_t column = first; column < end; column++) {
            TABLE_ADD(&table, grid->columns[column].text);
        }
        for (size_t row = 0; row < grid->row_count; row++) {
            TABLE_ADD(&table, grid->rows[row].text);
            for (size_t column = first; column < end; column++) {
                write_cell(page, grid->context, row, column, &table);
            }
        }
        if (first > 0) {
            page_gap(page);
        }
        table_print(page, &table);
    }
}
