/* `busmeter explain`: exit codes, findings and CUDA errors, from the tables that also feed the docs. */
#ifndef BUSMETER_CLI_EXPLAIN_H
#define BUSMETER_CLI_EXPLAIN_H

#include <stdbool.h>

bool run_explain(char *const *arguments, int *code);

#endif
