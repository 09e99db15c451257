/* Slurm's lists of hosts, such as n[001-004,009],login1. */
#pragma once

#include "util/error.h"

/* Several times the nodes of the largest cluster, and few enough to expand at once. */
#define HOST_LIST_MAX 100000

/* Appends the names in order. Commas and white space separate entries. */
bool host_list_expand(const char *text, TextList *hosts, Error *error);

/* Sorts the names, and returns the shortest usual list of them. The caller frees it. */
char *host_list_compress(const char **names, size_t count);
