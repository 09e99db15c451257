#include "util/host_list.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"
#define SEPARATORS ", \t\r\n"
/* The most that DNS allows. It also bounds the number of brackets in an entry. */
#define NAME_MAX_BYTES 253
/* Any more might not fit 64 bits. */
#define NUMBER_MAX_DIGITS 18

bool is_host_name(const char *name) {
    static const char characters[] = DIGITS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ-_.";
    return name[0] != '\0' && name[strspn(name, characters)] == '\0';
}

static bool take_number(const char **at, uint64_t *number, int *width) {
    const size_t digits = strspn(*at, DIGITS);
    *number = strtoull(*at, NULL, 10);
    *width = (int)digits;
    *at += digits;
    return digits > 0 && digits <= NUMBER_MAX_DIGITS;
}

/* Adds each name that starts with `prefix` and goes on as the text from `at` to `end` says.
 * NOLINTNEXTLINE(misc-no-recursion): one level for each bracket. */
static bool expand_entry(const char *prefix, const char *at, const char *end, TextList *hosts, Error *error) {
    const size_t plain = MIN(strcspn(at, "[]" SEPARATORS), (size_t)(end - at));
    if (strlen(prefix) + plain > NAME_MAX_BYTES) {
        return FAIL(error, CAUSE_INVALID, "a host's name has at most %d characters", NAME_MAX_BYTES);
    }
    char name[NAME_MAX_BYTES + NUMBER_MAX_DIGITS + 1];
    TEXT_SET(name, "%s%.*s", prefix, (int)plain, at);
    at += plain;
    if (at == end) {
        if (hosts->count == HOST_LIST_MAX) {
            return FAIL(error, CAUSE_INVALID, "a list may have at most %d hosts", HOST_LIST_MAX);
        }
        *APPEND(hosts->items, hosts->count) = text_copy(name);
        return true;
    }
    const char *const close = memchr(at, ']', (size_t)(end - at));
    if (*at != '[' || close == NULL) {
        return FAIL(error, CAUSE_INVALID, "a bracket has no partner; expected a list such as n[001-512]");
    }
    const size_t stem = strlen(name);
    while (at < close) {
        uint64_t first = 0;
        int width = 0;
        at += 1 + strspn(at + 1, " ");
        bool ok = take_number(&at, &first, &width);
        uint64_t last = first;
        if (ok && *at == '-') {
            at++;
            ok = take_number(&at, &last, &(int){0});
        }
        if (!ok || last < first || (*at != ',' && at != close)) {
            return FAIL(error, CAUSE_INVALID,
                        "expected numbers and rising ranges in brackets, as in n[1-4,9]");
        }
        for (uint64_t number = first; number <= last; number++) {
            text_set(name + stem, sizeof name - stem, "%0*" PRIu64, width, number);
            if (!expand_entry(name, close + 1, end, hosts, error)) {
                return false;
            }
        }
    }
    return true;
}

bool host_list_expand(const char *text, TextList *hosts, Error *error) {
    for (text += strspn(text, SEPARATORS); *text != '\0'; text += strspn(text, SEPARATORS)) {
        const char *end = text;
        for (bool is_inside = false; *end != '\0' && (is_inside || strchr(SEPARATORS, *end) == NULL); end++) {
            is_inside = *end == '[' || (is_inside && *end != ']');
        }
        if (!expand_entry("", text, end, hosts, error)) {
            return false;
        }
        text = end;
    }
    return true;
}

/* The length of a name without the number at its end. */
static size_t stem_length(const char *name) {
    const size_t length = strlen(name);
    size_t stem = length;
    while (stem > 0 && length - stem < NUMBER_MAX_DIGITS && strchr(DIGITS, name[stem - 1]) != NULL) {
        stem--;
    }
    return stem;
}

static int compare_stems(const char *a, const char *b) {
    const size_t lengths[] = {stem_length(a), stem_length(b)};
    const int order = strncmp(a, b, MIN(lengths[0], lengths[1]));
    return order != 0 ? order : (lengths[0] > lengths[1]) - (lengths[0] < lengths[1]);
}

int compare_host_names(const char *a, const char *b) {
    const int order = compare_stems(a, b);
    return order != 0 ? order : strlen(a) == strlen(b) ? strcmp(a, b) : strlen(a) < strlen(b) ? -1 : 1;
}

static int compare_names(const void *a, const void *b) {
    return compare_host_names(*(const char *const *)a, *(const char *const *)b);
}

/* Whether `number` is the one that comes `steps` after `first` in a range. */
static bool continues(const char *first, size_t steps, const char *number) {
    const uint64_t wanted = strtoull(first, NULL, 10) + steps;
    return strcmp(label("%0*" PRIu64, (int)strlen(first), wanted).text, number) == 0;
}

char *host_list_compress(const char **names, size_t count) {
    size_t size = 1;
    for (size_t i = 0; i < count; i++) {
        size += strlen(names[i]) + strlen("[],");
    }
    char *const list = allocate(size, 1);
    if (count > 0) {
        qsort(names, count, sizeof *names, compare_names);
    }
    char *at = list;
    for (size_t first = 0, end = 0; first < count; first = end) {
        const size_t stem = stem_length(names[first]);
        end = first + 1;
        while (end < count && names[first][stem] != '\0' && compare_stems(names[first], names[end]) == 0) {
            end++;
        }
        const bool is_alone = end == first + 1;
        text_set(at, size - (size_t)(at - list), "%s%.*s%s", first > 0 ? "," : "", (int)stem, names[first],
                 is_alone ? names[first] + stem : "[");
        at += strlen(at);
        for (size_t from = first, to = first; !is_alone && from < end; from = ++to) {
            while (to + 1 < end && continues(names[from] + stem, to + 1 - from, names[to + 1] + stem)) {
                to++;
            }
            text_set(at, size - (size_t)(at - list), "%s%s%s%c", names[from] + stem, to > from ? "-" : "",
                     to > from ? names[to] + stem : "", to + 1 == end ? ']' : ',');
            at += strlen(at);
        }
    }
    return list;
}
