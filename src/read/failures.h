/* What the tools print when CUDA will not start, a call fails or data arrives corrupted. */
#ifndef BUSMETER_READ_FAILURES_H
#define BUSMETER_READ_FAILURES_H

#include "read/sheet.h"

/* Records it as the state of CUDA, unless something as grave is known. `code` is the driver's, or 0. */
void failure_add(Sheet *sheet, Cause cause, int32_t code, const char *text);

/* Whether the input has told of a failure, or of corruption. */
static inline bool failure_is_known(const Sheet *sheet) {
    return sheet->report->finding_count > 0 || sheet->report->sources[API_CUDA].error.cause != CAUSE_NONE;
}

#endif
