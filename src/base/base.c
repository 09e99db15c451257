#include "base/base.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void *allocate(size_t count, size_t size) {
    void *const memory = calloc(MAX(count, 1), size);
    if (memory == NULL) {
        abort();
    }
    return memory;
}

void *grow(void *items, size_t count, size_t size) {
    const bool is_full = (count & (count - 1)) == 0;
    char *const grown = is_full ? realloc(items, MAX(2 * count, 1) * size) : items;
    if (grown == NULL) {
        abort();
    }
    memset(grown + count * size, 0, size);
    return grown;
}

void text_set(char *text, size_t size, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, size, format, arguments);
    va_end(arguments);
}

void text_append(char *text, size_t size, const char *format, ...) {
    const size_t used = strlen(text);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text + used, size - used, format, arguments);
    va_end(arguments);
}

char *text_copy(const char *text) {
    const size_t size = strlen(text) + 1;
    return memcpy(allocate(size, 1), text, size);
}

Label label(const char *format, ...) {
    Label result;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(result.text, sizeof result.text, format, arguments);
    va_end(arguments);
    return result;
}
