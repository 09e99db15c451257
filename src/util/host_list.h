/* Slurm's lists of hosts, such as n[001-004,009],login1. */
#pragma once

#include "util/error.h"

/* Several times the nodes of the largest cluster, and few enough to expand at once. */
#define HOST_LIST_MAX 100000

/* Whether it has only what a host's name may have, and so is also safe in a shell. */
bool is_host_name(const char *name);

/* Appends the names in order. Commas and white space separate entries. */
bool host_list_expand(const char *text, TextList *hosts, Error *error);

/* Like strcmp, but n9 comes before n10. */
int compare_host_names(const char *a, const char *b);

/* Sorts the names, and returns the shortest usual list of them. The caller frees it. */
char *host_list_compress(const char **names, size_t count);
