/* What the tools print when CUDA will not start, a call fails or data arrives corrupted. */
#pragma once

#include "import/importer.h"

/* Records it as the state of CUDA, unless something as grave is known. `code` is the driver's, or 0. */
void failure_add(Importer *importer, Cause cause, int32_t code, const char *text);

/* Whether the input has told of a failure, or of corruption. */
static inline bool failure_is_known(const Importer *importer) {
    return importer->report->finding_count > 0 ||
           importer->report->sources[API_CUDA].error.cause != CAUSE_NONE;
}
