/* A list of texts that it owns. */
#ifndef BUSMETER_BASE_TEXTS_H
#define BUSMETER_BASE_TEXTS_H

#include "base/base.h"

typedef struct {
    char **items;
    size_t count;
} Texts;

/* Adds a copy, unless the list has that text already. */
void texts_add(Texts *texts, const char *text);
void texts_free(Texts *texts);

#endif
