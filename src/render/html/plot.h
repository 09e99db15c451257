/* Curves and bars. A series has a colour, and also a shape or a name beside it. */
#pragma once

#include "model/result_json.h"
#include "render/html/axis.h"
#include "render/result_list.h"

typedef struct {
    double x, y;
} Point;

typedef struct {
    Label name, remark;
    Point *points; /* by rising x */
    size_t count;
} Curve;

/* A numbered remark, with its place on the x axis if that is a figure. */
typedef struct {
    double x;
    char text[2 * sizeof(Label)];
} Annotation;

typedef struct {
    Label title;
    Axis x, y;
    Curve *curves;
    size_t curve_count;
    Annotation *annotations;
    size_t annotation_count;
} Plot;

/* The address holds until the next curve is started. */
Curve *plot_start_curve(Plot *plot, Label name);
/* A point that is no figure is left out. */
void plot_add(Plot *plot, Curve *curve, double x, double y);
/* Also frees the plot. With more curves than there are shapes, it becomes several on the same scales. */
void plot_draw(const Page *page, Plot *plot);

typedef struct {
    Label name;
    Title remark; /* shown with the name */
    Title hover;
    Label instead; /* of the value, unless it is empty */
    uint32_t series;
    double value;
    double low, high; /* a whisker, if both are figures */
    double quoted;    /* a diamond, if it is a figure */
} BarRow;

typedef struct {
    Axis axis;
    BarRow *rows;
    size_t count;
} Bars;

/* Also frees the rows. */
void bars_draw(const Page *page, Bars *bars);

/* Entries for a legend. */
/* For bars whose series is 1 on a GPU and 0 on the host. Nothing unless the list has both. */
void bars_key_sides(const Page *page, ResultList list);
void bars_key_whisker(const Page *page, const char *meaning);
void bars_key_quoted(const Page *page, const char *meaning);
