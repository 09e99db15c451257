/* The latency ladder, its curves and the matrix of cores. */
#include "render/ladder.h"
#include "render/text/text.h"
#include "util/units.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define LADDER_COLUMNS 12
#define CURVE_COLUMNS 40
/* With the lines around them, no more rows than this fit a terminal of 24. */
#define SCREEN_ROWS 16

/* The rows that a programmer looks for first. */
static const char *const best_known[] = {"l1",
                                         "l2",
                                         "l3",
                                         "branch-mispredict",
                                         "mutex",
                                         "l3-modified",
                                         "memory-beyond-cache",
                                         "wake-idle",
                                         "storage-read-4k",
                                         "storage-write-4k-durable",
                                         "network-round-trip",
                                         "gpu-shared",
                                         "gpu-global",
                                         "gpu-launch",
                                         "gpu-upload-1mb"};

static Label time_or_blank(double ns) {
    return ns >= 0 ? time_label(ns) : label("%s", "");
}

static Label cycles_or_blank(double cycles) {
    return isnan(cycles) ? label("%s", "") : label("%.*f", cycles < 99.95, cycles);
}

static void add_median(const Page *page, Table *table, const LatencyResult *row, double longest,
                       uint32_t columns) {
    const double share = log(row->base.summary.median / LADDER_FLOOR_NS) /
                         log(MAX(longest, 10 * LADDER_FLOOR_NS) / LADDER_FLOOR_NS);
    table_add(table, is_gpu(row->device) ? COLOUR_GREEN : COLOUR_CYAN, "%s",
              page_bar(page, share, columns).text);
    table_add(table, COLOUR_BOLD, "%s", time_or_blank(row->base.summary.median).text);
}

static void add_figures(const Page *page, Table *table, const LatencyResult *row, double longest,
                        uint32_t columns) {
    add_median(page, table, row, longest, columns);
    TABLE_ADD(table, cycles_or_blank(row->cycles).text, time_or_blank(row->base.summary.p99).text);
}

static void text_rungs(const Page *page, ResultList rungs) {
    page_heading(page, "Latency ladder");
    Table table = {.alignment = "llrrrrl"};
    TABLE_ADD(&table, "", "log scale", "median", "cycles", "p99", "quoted", "notes");
    for (size_t i = 0; i < rungs.count; i++) {
        const LatencyResult *const row = as_latency(rungs.items[i]);
        TABLE_ADD(&table, result_name(rungs, &row->base).text);
        add_figures(page, &table, row, rungs.items[rungs.count - 1]->summary.median, LADDER_COLUMNS);
        TABLE_ADD(&table, time_or_blank(row->quoted_ns > 0 ? row->quoted_ns : NAN).text,
                  ladder_marks(row).text);
    }
    table_print(page, &table);
    page_gap(page);
    page_paragraph(page, COLOUR_PLAIN, "  ", "quoted: not measured here, but from %s.", ladder_credit);
}

static void text_descriptions(const Page *page, ResultList rungs) {
    Table table = {.alignment = "ll"};
    TABLE_ADD(&table, "", "");
    FOR_EACH_RESULT(row, page->report, as_latency) {
        if (latency_is_on_ladder(row) && result_is_ok(row)) {
            TABLE_ADD(&table, result_name(rungs, &row->base).text, ladder_description(row).text);
        }
    }
    table_print_under(page, "Rows", &table);
}

static void text_curve(const Page *page, Endpoint device) {
    const ResultList points = ladder_curve(page->report, device);
    double longest = 0;
    for (size_t i = 0; i < points.count; i++) {
        longest = MAX(longest, points.items[i]->summary.median);
    }
    Table table = {.alignment = "rlrrr"};
    TABLE_ADD(&table, "size", "log scale", "median", "cycles", "p99");
    for (size_t i = 0; i < points.count; i++) {
        TABLE_ADD(&table, format_size(as_latency(points.items[i])->bytes).text);
        add_figures(page, &table, as_latency(points.items[i]), longest, CURVE_COLUMNS);
    }
    table_print_under(
        page, label("Latency by working set, %s", is_host(device) ? "CPU" : endpoint_name(device).text).text,
        &table);
    free(points.items);
}

static void write_core_cell(const Page *page, const void *context, size_t row, size_t column, Table *table) {
    (void)page;
    const CoreMatrix *const matrix = context;
    const double ns = matrix->ns[row * matrix->count + column];
    TABLE_ADD(table, isnan(ns) ? "-" : label("%.0f", ns).text);
}

static void text_cores(const Page *page) {
    const CoreMatrix matrix = ladder_cores(page->report);
    if (matrix.count > 0) {
        page_heading(page, "Core to core, ns one way");
        page_grid(page,
                  &(LabelledGrid){"core", matrix.names, matrix.names, matrix.count, matrix.count, &matrix},
                  write_core_cell);
    }
    free(matrix.names);
    free(matrix.ns);
}

/* Of a row that has several targets or GPUs, the summary has the quickest. */
static void text_best_known(const Page *page, ResultList rungs) {
    bool is_shown[COUNT_OF(best_known)] = {false};
    Table table = {.alignment = "lrl"};
    TABLE_ADD(&table, "log scale", "median", "");
    for (size_t i = 0; i < rungs.count; i++) {
        const LatencyResult *const row = as_latency(rungs.items[i]);
        for (size_t known = 0; known < COUNT_OF(best_known); known++) {
            if (!is_shown[known] && strcmp(row->name, best_known[known]) == 0) {
                is_shown[known] = true;
                add_median(page, &table, row, rungs.items[rungs.count - 1]->summary.median, LADDER_COLUMNS);
                table_add(&table, COLOUR_PLAIN, "%s%s", row->title[0] != '\0' ? row->title : row->name,
                          row->cached.value     ? " (cached)"
                          : row->loopback.value ? " (loopback)"
                                                : "");
            }
        }
    }
    table_print_under(page, label("Latency at a glance; all %zu rows follow", rungs.count).text, &table);
}

void text_ladder_summary(const Page *page) {
    const ResultList rungs = ladder_rungs(page->report);
    if (rungs.count > SCREEN_ROWS) {
        text_best_known(page, rungs);
    }
    const LatencyResult *on_gpu = NULL;
    FOR_EACH_RESULT(row, page->report, as_latency) {
        on_gpu = is_gpu(row->device) ? row : on_gpu;
    }
    if (on_gpu != NULL && !rungs.has_several_gpus) {
        page_gap(page);
        page_paragraph(page, COLOUR_PLAIN, "  ", "The GPU is %s.",
                       gpu_title(page->report, on_gpu->device, latency_api(on_gpu)).text);
    }
    free(rungs.items);
}

void text_ladder(const Page *page) {
    const ResultList rungs = ladder_rungs(page->report);
    if (rungs.count > 0) {
        text_rungs(page, rungs);
        text_descriptions(page, rungs);
    }
    free(rungs.items);
    FOR_HOST_AND_GPUS(device, page->report->device_count) {
        text_curve(page, device);
    }
    text_cores(page);
}
