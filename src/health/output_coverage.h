/* Says what other tools' outputs leave open, and withholds a pass where they hold nothing to judge. */
#pragma once

#include "health/check.h"

void check_output_coverage(const CheckContext *context);
