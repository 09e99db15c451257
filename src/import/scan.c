#include "import/scan.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"
/* Keeps every number exact, and far from overflow. */
#define DIGITS_MAX 15
#define NUMBER_MAX 1e15

const char *skip_space(const char *at) {
    while (*at == ' ' || *at == '\n') {
        at++;
    }
    return at;
}

bool take(const char **at, const char *words) {
    const char *next = skip_space(*at);
    for (; *words != '\0'; words++) {
        if (*words == ' ') {
            next = skip_space(next);
        } else if (*next++ != *words) {
            return false;
        }
    }
    *at = next;
    return true;
}

bool comes_next(const char *at, const char *words) {
    return take(&at, words);
}

size_t take_one_of(const char **at, const char *const *choices, size_t count) {
    size_t index = 0;
    while (index < count && !take(at, choices[index])) {
        index++;
    }
    return index;
}

static bool goes_on_as_number(const char *at) {
    return (at[0] == '.' || at[0] == ',') && isdigit((unsigned char)at[1]);
}

static bool take_integer(const char **at, uint64_t *value) {
    const char *const start = skip_space(*at);
    const size_t length = strspn(start, DIGITS);
    if (length == 0 || length > DIGITS_MAX || goes_on_as_number(start + length)) {
        return false;
    }
    *value = strtoull(start, NULL, 10);
    *at = start + length;
    return true;
}

static bool take_hex(const char **at, uint32_t *value) {
    const char *const start = skip_space(*at);
    size_t length = strspn(start, DIGITS "abcdef");
    if (length == 0 || length > 8) {
        return false;
    }
    *value = (uint32_t)strtoul(label("%.*s", (int)length, start).text, NULL, 16);
    *at = start + length;
    return true;
}

bool take_figure(const char **at, size_t decimals, double *value) {
    const char *const start = skip_space(*at);
    const size_t whole = strspn(start, DIGITS);
    const size_t fraction = start[whole] == '.' ? strspn(start + whole + 1, DIGITS) : 0;
    if (whole == 0 || fraction == 0 || whole + fraction > DIGITS_MAX) {
        return false;
    }
    const char *const end = start + whole + 1 + fraction;
    if (goes_on_as_number(end) || (*end == '\0' && fraction < decimals)) {
        return false;
    }
    *value = strtod(label("%.*s", (int)(end - start), start).text, NULL);
    *at = end;
    return true;
}

bool take_number(const char **at, double *value) {
    const char *const start = skip_space(*at);
    const char *end = start + (*start == '-');
    if (!isdigit((unsigned char)*end)) {
        return false;
    }
    end += strspn(end, DIGITS ".");
    end += end[0] == 'e' && (end[1] == '+' || end[1] == '-') ? 2 + strspn(end + 2, DIGITS) : 0;
    const double number =
        end - start <= DIGITS_MAX + 2 ? strtod(label("%.*s", (int)(end - start), start).text, NULL) : NAN;
    if (!(fabs(number) < NUMBER_MAX)) {
        return false;
    }
    *value = number;
    *at = end;
    return true;
}

bool take_address(const char **at, PciAddress *address) {
    const char *const end = pci_address_parse(skip_space(*at), address);
    *at = end != NULL ? end : *at;
    return end != NULL;
}

Label take_word(const char **at) {
    Label word = {{0}};
    *at = skip_space(*at);
    for (size_t i = 0; i + 1 < sizeof word.text && **at != '\0' && **at != ' ' && **at != '\n'; i++) {
        word.text[i] = *(*at)++;
    }
    return word;
}

bool ends_line(const char *at) {
    at += strspn(at, " ");
    return *at == '\n' || *at == '\0';
}

Label take_identifier(const char **at) {
    Label word = {{0}};
    const char *const start = skip_space(*at);
    for (size_t i = 0; i + 1 < sizeof word.text && (isalnum((unsigned char)start[i]) || start[i] == '_');
         i++) {
        word.text[i] = start[i];
        *at = start + i + 1;
    }
    return word;
}

static bool is_stop(const char *at, const char *const *stops) {
    for (; stops != NULL && *stops != NULL; stops++) {
        if (*at == **stops && comes_next(at, *stops)) {
            return true;
        }
    }
    return *at == '\0' || *at == '\n';
}

Phrase take_phrase(const char **at, const char *const *stops) {
    Phrase phrase = {{0}};
    size_t length = 0;
    const char *next = skip_space(*at);
    for (; length + 1 < sizeof phrase.text && !is_stop(next, stops); next++) {
        if (next[0] != ' ' || next[1] != ' ') {
            phrase.text[length++] = *next;
        }
    }
    if (length > 0 && phrase.text[length - 1] == ' ') {
        phrase.text[length - 1] = '\0';
    }
    if (!is_stop(next, stops)) {
        TEXT_APPEND(phrase.text, "...");
    }
    *at = next;
    return phrase;
}

/* The words at the start of a pattern, before any field. */
static Label leading_words(const char *pattern) {
    Label words = {{0}};
    memcpy(words.text, pattern, MIN(strcspn(pattern, "%"), sizeof words.text - 1));
    return words;
}

bool take_fields(const char **at, const char *pattern, ...) {
    const char *next = *at;
    va_list fields;
    va_start(fields, pattern);
    bool ok = true;
    while (ok && *pattern != '\0') {
        if (*pattern != '%') {
            ok = take(&next, leading_words(pattern).text);
        } else if (pattern[1] == 's') {
            *va_arg(fields, Phrase *) = take_phrase(&next, STOPS(leading_words(pattern + 2).text));
        } else {
            ok = pattern[1] == 'u'   ? take_integer(&next, va_arg(fields, uint64_t *))
                 : pattern[1] == 'x' ? take_hex(&next, va_arg(fields, uint32_t *))
                                     : take_figure(&next, 1, va_arg(fields, double *));
        }
        pattern += *pattern == '%' ? 2 : strcspn(pattern, "%");
    }
    va_end(fields);
    *at = ok ? next : *at;
    return ok;
}
