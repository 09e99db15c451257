/* The drop-ins. Each turns another tool's arguments into a plan, and the report into that tool's text. */
#pragma once

#include "model/finding_kinds.h"

typedef struct {
    const char *name;
    /* `arguments` starts with the name as it was called and ends with NULL. False means exit code 1. */
    bool (*run)(char *const *arguments);
} Tool;

extern const Tool tool_table[];
extern const size_t tool_count;

/* The tool that the last part of `path` names, or NULL. */
const Tool *tool_named(const char *path);

ExitCode tool_run(const Tool *tool, char *const *arguments);

bool run_bandwidth_test(char *const *arguments);
bool run_device_query(char *const *arguments);
bool run_nvbandwidth(char *const *arguments);
bool run_p2p_test(char *const *arguments);
bool run_bonanza(char *const *arguments);
