/* A list of owned texts without repeats. */
#pragma once

#include "util/text.h"

typedef struct {
    char **items;
    size_t count;
} TextList;

/* Adds a copy of `text`, unless the list already has one. */
void text_list_add(TextList *texts, const char *text);
void text_list_free(TextList *texts);
