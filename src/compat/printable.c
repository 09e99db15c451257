/* Text from a user or a driver, made safe to print. */
#include "compat/compat_session.h"

#include <stdlib.h>

static char *clean_copy(const char *text) {
    char *const copy = text_copy(text);
    char *end = copy;
    for (; *text != '\0'; text += MAX(text_control_bytes(text), 1)) {
        *end++ = (char)(text_control_bytes(text) > 0 ? '?' : *text);
    }
    *end = '\0';
    return copy;
}

LongLabel clean_name(const char *name) {
    char *const copy = clean_copy(name);
    LongLabel clean;
    TEXT_SET(clean.text, "%s", copy);
    free(copy);
    return clean;
}

void print_clean(const char *before, const char *text, const char *after) {
    char *const copy = clean_copy(text);
    printf("%s%s%s", before, copy, after);
    free(copy);
}
