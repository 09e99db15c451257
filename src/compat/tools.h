/* The drop-ins. Each turns another tool's arguments into a plan, and the report into that tool's text. */
#pragma once

#include "util/util.h"

typedef struct {
    const char *name;
    /* `arguments` starts with the name as it was called and ends with NULL. All of them exit 1 on failure. */
    bool (*run)(char *const *arguments);
} Tool;

extern const Tool tool_table[];
extern const size_t tool_count;

/* By the last part of a path; NULL if it is none of them. */
const Tool *tool_named(const char *path);

/* Returns the exit code. */
int tool_run(const Tool *tool, char *const *arguments);

bool run_bandwidth_test(char *const *arguments);
bool run_device_query(char *const *arguments);
bool run_nvbandwidth(char *const *arguments);
bool run_p2p_test(char *const *arguments);
bool run_bonanza(char *const *arguments);
