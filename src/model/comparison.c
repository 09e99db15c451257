#include "model/comparison.h"

const char *const change_names[CHANGE_COUNT] = {"broken", "worse",      "better",   "mended",
                                                "same",   "unmeasured", "only-old", "only-new"};
static const char *const mode_names[COMPARISON_NONE] = {"pair", "fleet"};

#define RECORD Comparison
const FieldTable comparison_fields =
    FIELD_TABLE("comparison", {FIELD(mode), CHOICES(mode_names), .flags = FIELD_REQUIRED | FIELD_OPTIONAL});
