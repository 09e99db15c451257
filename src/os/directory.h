/* Listing a directory. */
#pragma once

#include "util/error.h"
#include "util/text_list.h"

bool os_is_directory(const char *path);

/* Adds the names of the directory's files, in no order. Skips directories, and also pipes and devices, where
 * a read could wait for ever. A dangling link counts as a file. */
bool os_list_files(const char *directory, TextList *names, Error *error);
