/* A list of texts that it owns. */
#pragma once

#include "util/util.h"

typedef struct {
    char **items;
    size_t count;
} TextList;

/* Adds a copy, unless the list has that text already. */
void text_list_add(TextList *texts, const char *text);
void text_list_free(TextList *texts);
