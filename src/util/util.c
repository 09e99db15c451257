#include "util/util.h"

#include <ctype.h>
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

size_t text_control_bytes(const char *text) {
    const unsigned char first = (unsigned char)text[0];
    if (first == 0xC2) {
        return (unsigned char)text[1] >= 0x80 && (unsigned char)text[1] < 0xA0 ? 2 : 0;
    }
    return first < ' ' || first == 0x7F;
}

size_t text_distance(const char *text, size_t length, const char *word) {
    const size_t word_length = strlen(word);
    size_t *const row = allocate(word_length + 1, sizeof *row);
    for (size_t k = 0; k <= word_length; k++) {
        row[k] = k;
    }
    for (size_t i = 1; i <= length; i++) {
        size_t diagonal = row[0];
        row[0] = i;
        for (size_t k = 1; k <= word_length; k++) {
            const size_t replaced = diagonal + (text[i - 1] != word[k - 1]);
            diagonal = row[k];
            row[k] = MIN(replaced, MIN(row[k], row[k - 1]) + 1);
        }
    }
    const size_t edits = row[word_length];
    free(row);
    return edits;
}

Label label(const char *format, ...) {
    Label result;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(result.text, sizeof result.text, format, arguments);
    va_end(arguments);
    return result;
}

Label lower_case(Label text) {
    for (char *c = text.text; *c != '\0'; c++) {
        *c = (char)tolower((unsigned char)*c);
    }
    return text;
}
