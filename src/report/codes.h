/* What exit codes and CUDA's commoner errors mean. */
#ifndef BUSMETER_REPORT_CODES_H
#define BUSMETER_REPORT_CODES_H

#include "base/base.h"

typedef struct {
    int32_t code;
    const char *name;
    const char *meaning, *advice;
} Code;

extern const Code exit_codes[], cuda_errors[];
extern const size_t exit_code_count, cuda_error_count;

/* NULL if it is not in the table. */
const Code *cuda_error(int32_t code);

#endif
