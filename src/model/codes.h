/* What exit codes and CUDA's commoner errors mean. */
#pragma once

#include "util/util.h"

typedef struct {
    int32_t code;
    const char *name;
    const char *meaning, *advice;
} Code;

extern const Code exit_codes[], cuda_errors[];
extern const size_t exit_code_count, cuda_error_count;

/* NULL if it is not in the table. */
const Code *cuda_error(int32_t code);
