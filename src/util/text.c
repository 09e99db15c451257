#include "util/text.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const char no_text[] = "";

/* A cut falls between two UTF-8 characters. */
static void format_into(char *text, size_t size, size_t used, const char *format, va_list arguments) {
    static const char mark[] = "...";
    if ((size_t)vsnprintf(text + used, size - used, format, arguments) >= size - used &&
        size >= sizeof mark) {
        size_t end = size - sizeof mark;
        while (end > 0 && ((unsigned char)text[end] & 0xC0) == 0x80) {
            end--;
        }
        memcpy(text + end, mark, sizeof mark);
    }
}

void text_vset(char *text, size_t size, const char *format, va_list arguments) {
    format_into(text, size, 0, format, arguments);
}

void text_set(char *text, size_t size, const char *format, ...) {
    WITH_ARGUMENTS(format, format_into(text, size, 0, format, arguments));
}

void text_append(char *text, size_t size, const char *format, ...) {
    WITH_ARGUMENTS(format, format_into(text, size, strlen(text), format, arguments));
}

char *text_copy(const char *text) {
    const size_t size = strlen(text) + 1;
    return memcpy(allocate(size, 1), text, size);
}

char *text_vformat(const char *format, va_list arguments) {
    char *text = NULL;
    if (vasprintf(&text, format, arguments) < 0) {
        abort();
    }
    return text;
}

char *text_format(const char *format, ...) {
    char *text = NULL;
    WITH_ARGUMENTS(format, text = text_vformat(format, arguments));
    return text;
}

void text_free(const char *text) {
    if (text != no_text) {
        free((char *)text);
    }
}

void text_assign(const char **owner, const char *format, ...) {
    const char *const old = *owner;
    WITH_ARGUMENTS(format, *owner = text_vformat(format, arguments));
    text_free(old);
}

void text_extend(const char **owner, const char *format, ...) {
    char *tail = NULL;
    WITH_ARGUMENTS(format, tail = text_vformat(format, arguments));
    text_assign(owner, "%s%s", *owner, tail);
    free(tail);
}

const char *text_after(const char *text, const char *start) {
    return strncmp(text, start, strlen(start)) == 0 ? text + strlen(start) : NULL;
}

const char *text_after_key(const char *text, const char *key) {
    const char *const found = strstr(text, key);
    return found != NULL ? found + strlen(key) : NULL;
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
    WITH_ARGUMENTS(format, text_vset(result.text, sizeof result.text, format, arguments));
    return result;
}

Label lower_case(Label text) {
    for (char *c = text.text; *c != '\0'; c++) {
        *c = (char)tolower((unsigned char)*c);
    }
    return text;
}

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
