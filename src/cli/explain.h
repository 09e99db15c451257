/* `busmeter explain`: exit codes, findings and CUDA errors, from the tables that also feed the docs. */
#pragma once

#include <stdbool.h>

bool run_explain(char *const *arguments, int *code);
