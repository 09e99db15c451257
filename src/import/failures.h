/* What the tools print when CUDA will not start, a call fails or data arrives corrupted. */
#pragma once

#include "import/importer.h"

/* Records a failure of the CUDA driver, unless one as grave is known. `code` is the driver's, or 0. */
void failure_add(Importer *importer, Cause cause, int32_t code, const char *text);

extern const Matcher failure_matchers[];

/* Whether the input reports a failure or corruption. */
static inline bool failure_is_known(const Importer *importer) {
    return importer->report->finding_count > 0 || importer->report->sources[API_CUDA].cause != CAUSE_NONE;
}
