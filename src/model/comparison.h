/* What `compare` found. docs/compare.md describes its JSON. */
#pragma once

#include "model/field.h"

typedef enum { COMPARISON_PAIR, COMPARISON_FLEET, COMPARISON_NONE } ComparisonMode;

/* What became of a path from one run to the next. */
typedef enum {
    CHANGE_BROKEN,
    CHANGE_WORSE,
    CHANGE_BETTER,
    CHANGE_MENDED,
    CHANGE_SAME,
    CHANGE_UNMEASURED,
    CHANGE_ONLY_OLD,
    CHANGE_ONLY_NEW,
    CHANGE_COUNT
} Change;

extern const char *const change_names[CHANGE_COUNT];

typedef struct {
    ComparisonMode mode;
} Comparison;

extern const FieldTable comparison_fields;
