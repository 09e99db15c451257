/* `busmeter as`: running a drop-in, or installing links to them all. */
#pragma once

#include <stdbool.h>

bool run_as(char *const *arguments, int *code);
