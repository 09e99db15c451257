/* A report's comparison is kept as its JSON, which docs/compare.md describes. */
#pragma once

#include "util/json.h"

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

bool comparison_is_pair(const json_t *comparison);

/* NAN where the key is missing. */
double comparison_number(const json_t *row, const char *key);
