/* Undoes what terminals, loggers and launchers do to a program's output. */
#pragma once

#include "util/util.h"

/* Takes out colour codes, and leaves ' ' and '\n' as the only white space. */
void plain_characters(char *text);

/* A copy of a plain text, to be freed, with the same lines but not their prefixes. `has_several_ranks` tells
 * whether the prefixes named more than one rank or host. */
char *without_prefixes(const char *text, bool *has_several_ranks);
