/* The drop-ins. Each turns another tool's arguments into a plan, and the report into that tool's text. */
#pragma once

#include "compat/compat_session.h"
#include "model/collective_result.h"

/* `arguments` starts with the name as it was called and ends with NULL. The tool opens `compat` if it needs
 * the machine, and the caller closes it. False means exit code 1. */
typedef bool ToolMain(CompatSession *compat, char *const *arguments);

typedef struct {
    const char *name;
    ToolMain *run;         /* NULL for a program of nccl-tests, which have exit codes of their own */
    Collective collective; /* of such a program */
} Tool;

extern const Tool tool_table[];
extern const size_t tool_count;

/* The tool that the last part of `path` names, or NULL. */
const Tool *tool_named(const char *path);

/* Returns the exit code. */
int tool_run(const Tool *tool, char *const *arguments);

ToolMain run_bandwidth_test, run_device_query, run_nvbandwidth, run_p2p_test, run_bonanza;
int run_nccl_test(CompatSession *compat, const Tool *tool, char *const *arguments);
