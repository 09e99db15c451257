#include "cli/values.h"

#include "bench/latency/rows.h"
#include "util/units.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

typedef bool (*ItemParser)(const Option *option, char *item, void *field, Error *error);

static bool each_item(const Option *option, const char *text, void *field, ItemParser parse, Error *error) {
    char *const copy = text_copy(text);
    bool ok = true;
    for (char *item = copy, *next = NULL; ok && item != NULL; item = next) {
        char *end = item + strcspn(item, ",");
        next = *end == ',' ? end + 1 : NULL;
        while (end > item && isspace((unsigned char)end[-1])) {
            end--;
        }
        *end = '\0';
        ok = parse(option, item + strspn(item, " \t"), field, error);
    }
    free(copy);
    return ok;
}

static LongLabel list_choices(const Option *option) {
    LongLabel list = {{0}};
    for (uint32_t i = 0; option->choices != NULL && i < option->number; i++) {
        TEXT_APPEND(list.text, "%s%s",
                    i == 0                   ? ""
                    : i + 1 < option->number ? ", "
                                             : " or ",
                    option->choices[i]);
    }
    return list;
}

LongLabel option_description(const Option *option) {
    LongLabel description = list_choices(option);
    TEXT_APPEND(description.text, "%s%s", option->choices != NULL ? "; " : "", option->help);
    return description;
}

bool value_switch(const Option *option, const char *text, void *field, Error *error) {
    (void)option, (void)text, (void)error;
    *(bool *)field = true;
    return true;
}

bool value_bits(const Option *option, const char *text, void *field, Error *error) {
    (void)text, (void)error;
    *(uint32_t *)field |= option->number;
    return true;
}

bool value_choice(const Option *option, const char *text, void *field, Error *error) {
    for (uint32_t i = 0; i < option->number; i++) {
        if (strcasecmp(text, option->choices[i]) == 0) {
            memcpy(field, &i, sizeof i);
            return true;
        }
    }
    return FAIL(error, CAUSE_INVALID, "expected %s", list_choices(option).text);
}

static bool add_to_set(const Option *option, char *item, void *field, Error *error) {
    uint32_t choice = 0;
    if (!value_choice(option, item, &choice, error)) {
        return false;
    }
    *(uint32_t *)field |= BIT(choice);
    return true;
}

bool value_set(const Option *option, const char *text, void *field, Error *error) {
    return each_item(option, text, field, add_to_set, error);
}

bool value_number(const Option *option, const char *text, void *field, Error *error) {
    (void)option;
    char *end = NULL;
    const long long number = strtoll(text, &end, 10);
    if (end == text || *end != '\0' || number < 0 || number > INT32_MAX) {
        return FAIL(error, CAUSE_INVALID, "expected a whole number from 0");
    }
    *(int32_t *)field = (int32_t)number;
    return true;
}

bool value_percent(const Option *option, const char *text, void *field, Error *error) {
    (void)option;
    char *end = NULL;
    const double percent = strtod(text, &end);
    if (end == text || !(percent >= 0 && percent < GIGA) ||
        (*end != '\0' && strcmp(end + strspn(end, " "), "%") != 0)) {
        return FAIL(error, CAUSE_INVALID, "expected a percentage from 0, such as 5 or 2.5%%");
    }
    *(double *)field = percent / 100;
    return true;
}

bool value_text(const Option *option, const char *text, void *field, Error *error) {
    if (text[0] == '\0') {
        return FAIL(error, CAUSE_INVALID, "expected a %s", option->value_name);
    }
    text_list_add(field, text);
    return true;
}

bool value_target(const Option *option, const char *text, void *field, Error *error) {
    if (strlen(text) >= TARGET_BYTES) {
        return FAIL(error, CAUSE_INVALID, "expected at most %d bytes", TARGET_BYTES - 1);
    }
    return value_text(option, text, field, error);
}

bool value_server(const Option *option, const char *text, void *field, Error *error) {
    Address address;
    return address_parse_server(text, &address, error) && value_target(option, text, field, error);
}

bool value_listener(const Option *option, const char *text, void *field, Error *error) {
    (void)option;
    return address_parse_listener(text, field, error);
}

static bool add_row(const Option *option, char *item, void *field, Error *error) {
    return ladder_knows(item, error) && value_text(option, item, field, error);
}

bool value_rows(const Option *option, const char *text, void *field, Error *error) {
    return each_item(option, text, field, add_row, error);
}

bool value_time(const Option *option, const char *text, void *field, Error *error) {
    return parse_time(text, option->number / 1e3, field, error);
}

bool value_link(const Option *option, const char *text, void *field, Error *error) {
    (void)option;
    char *end = NULL;
    const unsigned long generation = strncasecmp(text, "gen", 3) == 0 ? strtoul(text + 3, &end, 10) : 0;
    const char *const lanes = generation > 0 ? end + strspn(end, " ") : "";
    const unsigned long width = tolower((unsigned char)lanes[0]) == 'x' ? strtoul(lanes + 1, &end, 10) : 0;
    if (width == 0 || width > 32 || (width & (width - 1)) != 0 || generation > 7 || *end != '\0') {
        return FAIL(error, CAUSE_INVALID, "expected a generation from 1 to 7 and a width, such as gen5x16");
    }
    *(PcieLink *)field = (PcieLink){(uint32_t)generation, (uint32_t)width};
    return true;
}

static bool add_floor(const Option *option, char *item, void *field, Error *error) {
    char *const equals = strchr(item, '=');
    char *end = NULL;
    const double rate = equals != NULL ? strtod(equals + 1, &end) : 0;
    if (!(rate > 0 && rate < GIGA) || (*end != '\0' && strcasecmp(end + strspn(end, " "), "GB/s") != 0)) {
        return FAIL(error, CAUSE_INVALID, "expected a path, = and a rate in GB/s, such as host-to-gpu=48");
    }
    *equals = '\0';
    uint32_t path = 0;
    if (!value_choice(option, item, &path, error)) {
        return false;
    }
    ((Floors *)field)->of[PATH_TO_GPU + path] = rate;
    return true;
}

bool value_floors(const Option *option, const char *text, void *field, Error *error) {
    return each_item(option, text, field, add_floor, error);
}

static bool add_selector(const Option *option, char *item, void *field, Error *error) {
    (void)option;
    Selectors *const selectors = field;
    return selector_parse(item, APPEND(selectors->items, selectors->count), error);
}

bool value_selectors(const Option *option, const char *text, void *field, Error *error) {
    return each_item(option, text, field, add_selector, error);
}

static bool add_size(Sizes *sizes, uint64_t bytes, Error *error) {
    size_t at = sizes->count;
    while (at > 0 && sizes->items[at - 1] > bytes) {
        at--;
    }
    if (at > 0 && sizes->items[at - 1] == bytes) {
        return true;
    }
    if (sizes->count == SIZES_MAX) {
        return FAIL(error, CAUSE_INVALID, "a sweep may have at most %d sizes", SIZES_MAX);
    }
    sizes->items = grow(sizes->items, sizes->count, sizeof bytes);
    memmove(sizes->items + at + 1, sizes->items + at, (sizes->count++ - at) * sizeof bytes);
    sizes->items[at] = bytes;
    return true;
}

/* Ends `text` at the separator and gives what followed it, or NULL. The '+' of 1e+6 separates nothing. */
static char *split(char *text, const char *separator) {
    char *found = strstr(text, separator);
    while (found != NULL && found > text && tolower((unsigned char)found[-1]) == 'e' && *found == '+') {
        found = strstr(found + 1, separator);
    }
    if (found == NULL) {
        return NULL;
    }
    *found = '\0';
    return found + strlen(separator);
}

static bool add_sizes(const Option *option, char *item, void *field, Error *error) {
    char *const last_text = split(item, "..");
    const char *const step_text = last_text != NULL ? split(last_text, "+") : NULL;
    uint64_t first = 0;
    uint64_t last = 0;
    uint64_t step = 0;
    if (!parse_size(item, option->number, &first, error) ||
        !parse_size(last_text != NULL ? last_text : item, option->number, &last, error) ||
        (step_text != NULL && !parse_size(step_text, option->number, &step, error))) {
        return false;
    }
    if (first > last) {
        return FAIL(error, CAUSE_INVALID, "a range goes from the smaller size to the larger");
    }
    bool ok = true;
    for (uint64_t bytes = first; ok && bytes < last; bytes += step != 0 ? step : bytes) {
        ok = add_size(field, bytes, error);
    }
    return ok && add_size(field, last, error);
}

/* 1,000,000 and 1,5GiB would otherwise pass as lists that start with a one-byte copy. */
static bool has_comma_in_number(const char *text) {
    for (const char *item = text;; item++) {
        const size_t digits = strspn(item, "0123456789");
        if (digits > 0 && item[digits] == ',') {
            const char *const next = item + digits + 1;
            const size_t next_digits = strspn(next, "0123456789");
            const bool has_unit = next_digits > 0 && next[next_digits] != ',' && next[next_digits] != '\0';
            if ((next[0] == '0' && next_digits > 1) || (digits == 1 && (has_unit || next_digits == 3))) {
                return true;
            }
        }
        item = strchr(item, ',');
        if (item == NULL) {
            return false;
        }
    }
}

bool value_sizes(const Option *option, const char *text, void *field, Error *error) {
    if (strstr(text, "...") != NULL) {
        return FAIL(error, CAUSE_INVALID, "a range has two dots, such as 4KiB..1GiB");
    }
    if (has_comma_in_number(text)) {
        return FAIL(error, CAUSE_INVALID,
                    "a comma separates sizes: write 1.5GiB or 1000000, or 1B,512B for a list");
    }
    return each_item(option, text, field, add_sizes, error);
}

static bool parse_length(const char *text, uint64_t *length, Error *error) {
    text += strspn(text, " ");
    char *end = NULL;
    const double number = strtod(text, &end);
    if (text[0] == '0' && isdigit((unsigned char)text[1])) {
        return FAIL(error, CAUSE_INVALID, "a comma separates lengths: write 1000000 or 1e6");
    }
    if (!isdigit((unsigned char)text[0]) || text[strspn(text, "0123456789.eE+ ")] != '\0' ||
        end[strspn(end, " ")] != '\0' || number != floor(number) || number > (double)ELEMENTS_MAX) {
        return FAIL(error, CAUSE_INVALID, "expected a whole number from 0 to 1e12, such as 1000001 or 1e6");
    }
    *length = (uint64_t)number;
    return true;
}

static bool add_lengths(const Option *option, char *item, void *field, Error *error) {
    (void)option;
    const char *const last_text = split(item, "..");
    uint64_t first = 0;
    uint64_t last = 0;
    if (!parse_length(item, &first, error) ||
        !parse_length(last_text != NULL ? last_text : item, &last, error)) {
        return false;
    }
    bool ok =
        first <= last || FAIL(error, CAUSE_INVALID, "a range goes from the smaller length to the larger");
    for (uint64_t length = first; ok && length < last; length = MAX(10 * length, 1)) {
        ok = add_size(field, length, error);
    }
    return ok && add_size(field, last, error);
}

bool value_lengths(const Option *option, const char *text, void *field, Error *error) {
    return each_item(option, text, field, add_lengths, error);
}
