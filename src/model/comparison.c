#include "model/comparison.h"

#include <math.h>
#include <string.h>

const char *const change_names[CHANGE_COUNT] = {"broken", "worse",      "better",   "mended",
                                                "same",   "unmeasured", "only-old", "only-new"};

bool comparison_is_pair(const json_t *comparison) {
    return strcmp(json_get_text(comparison, "mode"), "pair") == 0;
}

double comparison_number(const json_t *row, const char *key) {
    const json_t *const value = json_object_get(row, key);
    return json_is_number(value) ? json_number_value(value) : NAN;
}
