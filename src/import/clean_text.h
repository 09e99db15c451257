/* Undoes what terminals, loggers and launchers do to a program's output. */
#pragma once

#include "util/util.h"

/* A copy, to be freed, without colour codes, odd spaces, carriage returns or line prefixes. `text` is
 * overwritten. `has_several_ranks` tells whether the prefixes named more than one rank or host. */
char *clean_text(char *text, bool *has_several_ranks);
