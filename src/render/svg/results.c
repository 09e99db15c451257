/* The chart of last resort: a bar for each result, of whatever kind, that has a rate or a time. */
#include "render/html/plot.h"
#include "render/result_list.h"
#include "render/svg/svg.h"
#include "render/text/text.h"
#include "util/units.h"

#include <string.h>

static BarRow describe(const Page *page, const Result *result) {
    const TransferResult *const transfer = as_transfer(result);
    const CollectiveResult *const collective = as_collective(result);
    BarRow row = {.name = excerpt(result_title(result).text), .value = result->summary.median};
    if (transfer != NULL) {
        row.name = text_path_title(page, &transfer->path);
        row.series = transfer->path.mode.api;
        TEXT_SET(row.remark.text, "%s", format_size(transfer->path.bytes).text);
        if (transfer->path.mode.metric == METRIC_RATE) {
            TEXT_APPEND(row.remark.text, " in %s",
                        quantity_text(page, QUANTITY_TIME, (double)transfer->path.bytes / row.value).text);
        }
    } else if (collective != NULL) {
        row.name = collective_title(collective);
        row.value = collective_plotted_rate(collective);
        TEXT_SET(row.remark.text, "%s, %s bandwidth", format_size(collective->bytes).text,
                 collective->ranks == 1 ? "algorithm" : "bus");
    }
    return row;
}

static void draw_unit(const Page *page, const char *unit, Quantity quantity, const char *title) {
    Bars bars = {.axis = {.quantity = quantity}};
    size_t count = 0;
    FOR_EACH(result, page->report->results, page->report->result_count) {
        json_t *const keys = result_to_json(*result);
        const bool is_drawn = result_is_ok(*result) && strcmp(json_get_text(keys, "unit"), unit) == 0;
        json_decref(keys);
        const BarRow row = is_drawn ? describe(page, *result) : (BarRow){0};
        if (is_figure(row.value) && count++ < SVG_BARS_MAX) {
            *APPEND(bars.rows, bars.count) = row;
        }
    }
    if (count > 0) {
        page_heading(page, "%s", title);
        bars_draw(page, &bars);
        svg_note_omitted(page, bars.count, count);
    }
}

void svg_results(const Page *page) {
    draw_unit(page, "GB/s", QUANTITY_RATE, label("Median rates, %s", page_rate_unit(page).text).text);
    draw_unit(page, "ns", QUANTITY_TIME, "Median times");
}
