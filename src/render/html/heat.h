/* Heat maps. A shade differs from the next in lightness, and a kind of cell in its outline and its text. */
#pragma once

#include "render/html/axis.h"

typedef enum {
    TILE_EMPTY,
    TILE_FIGURE,
    TILE_LOCAL, /* a figure on a scale of its own */
    TILE_SKIPPED,
    TILE_FAULTY,
    TILE_KIND_COUNT
} TileKind;

typedef enum { FLAG_STAGED, FLAG_SUSPECT, FLAG_BEST, FLAG_COUNT } TileFlag;

typedef struct {
    TileKind kind;
    uint32_t flags; /* a bit for each TileFlag */
    double value;
    Label text;
    char hover[512];
} Tile;

typedef struct {
    const char *title;
    LabelledGrid grid;
    Quantity quantity;
    bool from_zero; /* by the square root; otherwise from the least figure, by the logarithm */
    void (*describe)(const Page *page, const void *context, size_t row, size_t column, Tile *tile);
    Label remark;
} Heat;

void heat_draw(const Page *page, const Heat *heat);
