/* How this program was started. After `ld.so busmeter`, /proc/self/exe is the loader and not the program. */
#pragma once

#include "util/text.h"

/* Call once, with main's count of arguments. */
void self_init(int count);

/* The words that must precede the arguments when /proc/self/exe is started. */
const TextList *self_command(void);

/* A path that leads to the program's own file. */
const char *self_path(void);
