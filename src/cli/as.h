/* `busmeter as`: running a drop-in, or installing links to them all. */
#ifndef BUSMETER_CLI_AS_H
#define BUSMETER_CLI_AS_H

#include <stdbool.h>

bool run_as(char *const *arguments, int *code);

#endif
