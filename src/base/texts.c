#include "base/texts.h"

#include <stdlib.h>
#include <string.h>

void texts_add(Texts *texts, const char *text) {
    for (size_t i = 0; i < texts->count; i++) {
        if (strcmp(texts->items[i], text) == 0) {
            return;
        }
    }
    *APPEND(texts->items, texts->count) = text_copy(text);
}

void texts_free(Texts *texts) {
    for (size_t i = 0; i < texts->count; i++) {
        free(texts->items[i]);
    }
    free(texts->items);
}
