/* Undoes what terminals, loggers and launchers do to a program's output. */
#pragma once

#include "util/util.h"

/* A copy, to be freed, without colour codes, odd spaces, carriage returns or line prefixes. `text` is spoilt.
 * `has_several_speakers` tells whether the prefixes named more than one rank or host. */
char *paste_clean(char *text, bool *has_several_speakers);
