#include "fuzz.h"

#include "util/json.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void property_failed(const char *property, const char *file, int line) {
    fprintf(stderr, "%s:%d: this does not hold: %s\n", file, line, property);
    abort();
}

bool accepted(bool ok, const Error *error) {
    REQUIRE(ok || (error->cause == CAUSE_INVALID && error->text[0] != '\0'));
    return ok;
}

bool is_plain_text(const char *text, size_t length) {
    json_t *const utf8 = json_stringn(text, length);
    bool plain = utf8 != NULL;
    json_decref(utf8);
    const unsigned char *const bytes = (const unsigned char *)text;
    for (size_t i = 0; plain && i < length; i++) {
        plain = (bytes[i] >= ' ' || bytes[i] == '\n') && bytes[i] != 0x7F &&
                (bytes[i] != 0xC2 || bytes[i + 1] >= 0xA0);
    }
    return plain;
}

char *input_text(const uint8_t *data, size_t size) {
    return memcpy(allocate(size + 1, 1), data, size);
}

char **input_words(const uint8_t *data, size_t size) {
    char **words = NULL;
    size_t count = 0;
    for (size_t start = 0, end = 0; end <= size; end++) {
        if (end == size || data[end] == ' ' || data[end] == '\n') {
            char *const word = input_text(data + start, end - start);
            /* A tab stands for a space within a word. */
            for (char *tab = word; (tab = strchr(tab, '\t')) != NULL;) {
                *tab = ' ';
            }
            *APPEND(words, count) = word;
            start = end + 1;
        }
    }
    return grow(words, count, sizeof *words);
}

void words_free(char **words) {
    for (char **word = words; *word != NULL; word++) {
        free(*word);
    }
    free(words);
}
