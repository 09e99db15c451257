/* The chart of last resort: a bar for each result, of whatever kind, that has a rate, a time or a fault. */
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
        if (transfer->path.mode.metric == METRIC_RATE && result_is_ok(result)) {
            TEXT_APPEND(row.remark.text, " in %s",
                        quantity_text(page, QUANTITY_TIME, (double)transfer->path.bytes / row.value).text);
        }
    } else if (collective != NULL) {
        row.name = collective_title(collective);
        row.value = collective_plotted_rate(collective);
        TEXT_SET(row.remark.text, "%s, %s bandwidth", format_size(collective->bytes).text,
                 collective->ranks == 1 ? "algorithm" : "bus");
    }
    if (!result_is_ok(result)) {
        row.value = 0;
        row.instead = excerpt(cause_status(result->cause));
    }
    return row;
}

static bool is_rate_within_gpu(const Result *result) {
    const TransferResult *const transfer = as_transfer(result);
    return transfer != NULL && transfer->path.mode.metric == METRIC_RATE &&
           flow_kind(&transfer->path.flow) == PATH_WITHIN_GPU;
}

/* A kind from a later version has its unit only among its keys, which have none without a figure. */
static bool has_unit(const Result *result, const char *unit) {
    json_t *const keys = result_to_json(result);
    const bool has =
        strcmp(result_is_ok(result) ? json_get_text(keys, "unit") : result->kind->unit, unit) == 0;
    json_decref(keys);
    return has;
}

/* A GPU's own memory would flatten every other bar, so it has a scale of its own. */
static void draw_scale(const Page *page, Quantity quantity, bool local, const char *title) {
    const char *const unit = quantity == QUANTITY_RATE ? "GB/s" : "ns";
    Bars bars = {.axis = {.quantity = quantity}};
    size_t count = 0;
    FOR_EACH(result, page->report->results, page->report->result_count) {
        const bool is_faulty = cause_is_fault((*result)->cause);
        const bool is_drawn = (result_is_ok(*result) || is_faulty) && is_rate_within_gpu(*result) == local &&
                              has_unit(*result, unit);
        const BarRow row = is_drawn ? describe(page, *result) : (BarRow){0};
        if (is_drawn && (is_faulty || is_figure(row.value)) && count++ < SVG_BARS_MAX) {
            *APPEND(bars.rows, bars.count) = row;
        }
    }
    if (count > 0) {
        page_heading(page, "%s%s%s", title, quantity == QUANTITY_RATE ? ", " : "",
                     quantity == QUANTITY_RATE ? page_rate_unit(page).text : "");
        bars_draw(page, &bars);
        svg_note_omitted(page, bars.count, count);
    }
}

void svg_results(const Page *page) {
    draw_scale(page, QUANTITY_RATE, false, "Median rates");
    draw_scale(page, QUANTITY_RATE, true, "Within a GPU, on its own scale");
    draw_scale(page, QUANTITY_TIME, false, "Median times");
}
