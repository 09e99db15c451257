#include "render/html/heat.h"

#include <math.h>

/* As in drawings.css. */
#define SHADES 7
/* In pixels. A tile holds seven letters. */
#define TILE_WIDTH 56
#define TILE_HEIGHT 30
#define LEFT_MARGIN 62
#define TOP_MARGIN 22
/* The host and 16 GPUs fill the page's width. A larger map has small squares, and its figures on hover. */
#define ROOMY_COLUMNS 17
#define DENSE_WIDTH 768
#define DENSE_LEAST_SIDE 6
#define DENSE_LABEL_PITCH 44
/* A scale spans at least this ratio, so that noise among like figures does not look like a pattern. It
 * is widened at its slow end. */
#define LEAST_RATIO 1.25

static const struct {
    const char *name, *meaning;
} kinds[TILE_KIND_COUNT] = {[TILE_FIGURE] = {"figure", NULL},
                            [TILE_LOCAL] = {"local", "within a GPU, on its own scale"},
                            [TILE_SKIPPED] = {"skipped", "skipped"},
                            [TILE_FAULTY] = {"faulty", "corrupt, hung or failed"}};

static const struct {
    const char *name, *sign, *meaning;
} flags[FLAG_COUNT] = {[FLAG_STAGED] = {"staged", "*", "staged through host memory"},
                       [FLAG_SUSPECT] = {"suspect", "!", "a failing finding rests on it"},
                       [FLAG_BEST] = {"best", "★", "the best"}};

typedef struct {
    Axis scales[TILE_KIND_COUNT];
    uint32_t kinds, flags; /* a bit for each that occurs */
    bool dense;
    double width, height; /* of a tile */
} HeatLayout;

static Tile tile_at(const Page *page, const Heat *heat, size_t index) {
    Tile tile = {0};
    heat->describe(page, heat->grid.context, index / heat->grid.column_count, index % heat->grid.column_count,
                   &tile);
    return tile;
}

static HeatLayout lay_out(const Page *page, const Heat *heat) {
    HeatLayout layout = {
        .dense = heat->grid.column_count > ROOMY_COLUMNS, .width = TILE_WIDTH, .height = TILE_HEIGHT};
    if (layout.dense) {
        layout.width = layout.height =
            CLAMP(floor(DENSE_WIDTH / (double)heat->grid.column_count), DENSE_LEAST_SIDE, TILE_HEIGHT);
    }
    for (size_t i = 0; i < heat->grid.row_count * heat->grid.column_count; i++) {
        const Tile tile = tile_at(page, heat, i);
        layout.kinds |= BIT(tile.kind);
        layout.flags |= tile.flags;
        axis_include(&layout.scales[tile.kind], tile.value);
    }
    FOR_EACH(scale, layout.scales, TILE_KIND_COUNT) {
        scale->logarithmic = !heat->from_zero;
        if (heat->from_zero) {
            scale->low = 0;
        } else if (heat->quantity == QUANTITY_RATE) {
            scale->low = MIN(scale->low, scale->high / LEAST_RATIO);
        } else {
            scale->high = MAX(scale->high, scale->low * LEAST_RATIO);
        }
    }
    return layout;
}

static void draw_tile(const Page *page, const HeatLayout *layout, const Tile *tile, double x, double y) {
    const double gap = layout->dense ? 0 : 1.5;
    const Axis *const scale = &layout->scales[tile->kind];
    /* Beside NVLink's rates, a linear scale would give a slow host link the shade of a sound one. */
    const double share = pow(axis_share(scale, tile->value), scale->logarithmic ? 1 : 0.5);
    Label text = {{0}};
    html_raw(page, "<g class=\"%s h%d", kinds[tile->kind].name, MIN((int)(share * SHADES), SHADES - 1));
    for (TileFlag flag = 0; flag < FLAG_COUNT; flag++) {
        if ((tile->flags & BIT(flag)) != 0) {
            html_raw(page, " %s", flags[flag].name);
            TEXT_APPEND(text.text, "%s", flags[flag].sign);
        }
    }
    TEXT_APPEND(text.text, "%s", tile->text.text);
    html_raw(page, "\">");
    html_element(page, "title", "%s", tile->hover);
    html_raw(page, "<rect x=\"%g\" y=\"%g\" width=\"%g\" height=\"%g\"%s/>", x + gap, y + gap,
             layout->width - 2 * gap, layout->height - 2 * gap,
             tile->kind == TILE_LOCAL ? " rx=\"13\""
             : layout->dense          ? ""
                                      : " rx=\"3\"");
    if (!layout->dense) {
        html_label(page, "middle", x + layout->width / 2, y + layout->height / 2, text.text);
    } else if (tile->kind == TILE_FAULTY) {
        html_raw(page, "<path d=\"M%g %gl%g %gm0-%gl-%g %g\"/>", x, y, layout->width, layout->height,
                 layout->height, layout->width, layout->height);
    }
    html_raw(page, "</g>");
}

static void draw_sides(const Page *page, const Heat *heat, const HeatLayout *layout) {
    const size_t stride = layout->dense ? (size_t)ceil(DENSE_LABEL_PITCH / layout->width) : 1;
    html_label(page, "faint end", LEFT_MARGIN - 6, TOP_MARGIN / 2.0, heat->grid.corner);
    for (size_t i = 0; i < heat->grid.column_count; i += stride) {
        html_label(page, "faint middle", LEFT_MARGIN + ((double)i + 0.5) * layout->width, TOP_MARGIN / 2.0,
                   heat->grid.columns[i].text);
    }
    for (size_t i = 0; i < heat->grid.row_count; i += stride) {
        html_label(page, "faint end", LEFT_MARGIN - 6, TOP_MARGIN + ((double)i + 0.5) * layout->height,
                   heat->grid.rows[i].text);
    }
}

static void write_ramp(const Page *page, const Heat *heat, const Axis *scale, TileKind kind) {
    const Label low = scale->low > 0 ? quantity_text(page, heat->quantity, scale->low) : label("0");
    const Label high = label("%s %s", quantity_text(page, heat->quantity, scale->high).text,
                             kinds[kind].meaning != NULL ? kinds[kind].meaning : "");
    const Label view_box = label("0 0 %d 1", SHADES);
    const LegendKey key = {.is_ramp = true, .view_box = view_box.text, .before = low.text, .text = high.text};
    page->frames->open_key(page, &key);
    for (int shade = 0; shade < SHADES; shade++) {
        html_raw(page, "<g class=\"%s h%d\"><rect x=\"%d\" width=\"1\" height=\"1\" rx=\"%g\"/></g>",
                 kinds[kind].name, shade, shade, kind == TILE_LOCAL ? 0.5 : 0);
    }
    page->frames->close_key(page, &key);
}

static void write_key(const Page *page, const char *name, const char *sign, const char *meaning) {
    const Label text = label("%s %s", sign, meaning);
    const LegendKey key = {.view_box = "0 0 24 14", .text = text.text};
    page->frames->open_key(page, &key);
    html_raw(page, "<g class=\"%s\"><rect x=\"1\" y=\"1\" width=\"22\" height=\"12\" rx=\"2\"/></g>", name);
    page->frames->close_key(page, &key);
}

static void write_legend(const Page *page, const Heat *heat, const HeatLayout *layout) {
    frame_arrange(page, "<ul class=\"legend\">\n");
    for (TileKind kind = TILE_FIGURE; kind < TILE_KIND_COUNT; kind++) {
        if (layout->scales[kind].high > 0) {
            write_ramp(page, heat, &layout->scales[kind], kind);
        } else if (kind >= TILE_SKIPPED && (layout->kinds & BIT(kind)) != 0) {
            write_key(page, kinds[kind].name, "", kinds[kind].meaning);
        }
    }
    for (TileFlag flag = 0; flag < FLAG_COUNT; flag++) {
        if ((layout->flags & BIT(flag)) != 0) {
            write_key(page, flags[flag].name, flags[flag].sign, flags[flag].meaning);
        }
    }
    frame_arrange(page, "</ul>\n");
}

void heat_draw(const Page *page, const Heat *heat) {
    const HeatLayout layout = lay_out(page, heat);
    page->frames->open_figure(page, "heat");
    page->frames->caption(page, "figcaption", heat->title);
    page->frames->open_canvas(page,
                              LEFT_MARGIN + layout.width * (double)heat->grid.column_count +
                                  (layout.dense ? DENSE_LABEL_PITCH / 2 : 0),
                              TOP_MARGIN + layout.height * (double)heat->grid.row_count + 4);
    draw_sides(page, heat, &layout);
    for (size_t row = 0; row < heat->grid.row_count; row++) {
        for (size_t column = 0; column < heat->grid.column_count; column++) {
            const Tile tile = tile_at(page, heat, row * heat->grid.column_count + column);
            if (tile.kind != TILE_EMPTY) {
                draw_tile(page, &layout, &tile, LEFT_MARGIN + layout.width * (double)column,
                          TOP_MARGIN + layout.height * (double)row);
            }
        }
    }
    page->frames->close_canvas(page);
    write_legend(page, heat, &layout);
    html_remark(page, heat->remark.text);
    page->frames->close_figure(page);
}
