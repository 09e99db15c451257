#include "util/text_list.h"

#include <stdlib.h>
#include <string.h>

void text_list_add(TextList *texts, const char *text) {
    for (size_t i = 0; i < texts->count; i++) {
        if (strcmp(texts->items[i], text) == 0) {
            return;
        }
    }
    *APPEND(texts->items, texts->count) = text_copy(text);
}

void text_list_free(TextList *texts) {
    for (size_t i = 0; i < texts->count; i++) {
        free(texts->items[i]);
    }
    free(texts->items);
}
