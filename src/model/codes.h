/* What exit codes, and the commoner errors of CUDA, NCCL and SuperBench, mean. */
#pragma once

#include "util/util.h"

typedef struct {
    int32_t code;
    const char *name;
    const char *meaning, *advice;
} Code;

typedef struct {
    const char *word; /* that names it to `explain` */
    const char *title;
    const Code *codes;
    size_t count;
} CodeTable;

/* The first is that of busmeter's own exit codes. */
#define CODE_TABLE_COUNT 4
extern const CodeTable code_tables[CODE_TABLE_COUNT];

/* NULL if it is not in the table. */
const Code *cuda_error(int32_t code);
