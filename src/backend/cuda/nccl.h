/* Finding and loading NCCL, turning its results into errors, and reading what its log says that it chose. */
#pragma once

#include "backend/cuda/nccl_abi.h"
#include "util/error.h"

#include <stdio.h>

typedef struct {
    /* NOLINTBEGIN(bugprone-macro-parentheses) */
#define DECLARE(name, parameters) ncclResult_t(*name) parameters;
#define DECLARE_TEXT(name, parameters) const char *(*name)parameters;
    /* NOLINTEND(bugprone-macro-parentheses) */
    NCCL_FUNCTIONS(DECLARE)
    NCCL_TEXT_FUNCTIONS(DECLARE_TEXT)
#undef DECLARE
#undef DECLARE_TEXT
    int version; /* 22809 is 2.28.9 */
    char *path;
    FILE *log;         /* NULL if the user has named a file for it */
    bool forwards_log; /* the user has asked to see it */
} Nccl;

/* `path` names the library or its folder; if it is empty, the usual places are searched. A library that is
 * absent or too old fails with CAUSE_UNSUPPORTED. */
bool nccl_load(Nccl *nccl, const char *path, Error *error);
void nccl_free(Nccl *nccl);

Label nccl_version_name(uint32_t version);

/* An error that comes of the software or its settings has CAUSE_UNSUPPORTED. Its code is NCCL's result. */
bool nccl_succeeded(const Nccl *nccl, ncclResult_t result, const char *call, Error *error);
/* Needs `nccl` and `error` in scope. */
#define NCCL(name, ...) nccl_succeeded(nccl, nccl->name(__VA_ARGS__), #name, error)

/* The NcclChoice bits that the log has shown since the last call. */
uint32_t nccl_read_choices(const Nccl *nccl);
