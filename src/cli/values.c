/* Parsers for the values of options. */
#include "cli/options.h"

#include "bench/latency/rows.h"
#include "cluster/launcher.h"
#include "import/import.h"
#include "util/units.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static LongLabel list_choices(const Option *option) {
    LongLabel list = {{0}};
    for (uint32_t i = 0; option->choices != NULL && i < option->number; i++) {
        const char *const separator = i + 1 < option->number ? ", " : " or ";
        TEXT_APPEND(list.text, "%s%s", i > 0 ? separator : "", option->choices[i]);
    }
    return list;
}

LongLabel option_description(const Option *option) {
    LongLabel description = list_choices(option);
    TEXT_APPEND(description.text, "%s%s", option->choices != NULL ? "; " : "", option->help);
    return description;
}

bool value_switch(OptionValue value, Error *error) {
    (void)error;
    *(bool *)value.field = true;
    return true;
}

bool value_bits(OptionValue value, Error *error) {
    (void)error;
    *(uint32_t *)value.field |= value.option->number;
    return true;
}

bool value_choice(OptionValue value, Error *error) {
    for (uint32_t i = 0; i < value.option->number; i++) {
        if (strcasecmp(value.text, value.option->choices[i]) == 0) {
            memcpy(value.field, &i, sizeof i);
            return true;
        }
    }
    return FAIL(error, CAUSE_INVALID, "expected %s", list_choices(value.option).text);
}

bool value_set(OptionValue value, Error *error) {
    uint32_t choice = 0;
    if (!value_choice((OptionValue){value.option, value.text, &choice}, error)) {
        return false;
    }
    *(uint32_t *)value.field |= BIT(choice);
    return true;
}

bool value_number(OptionValue value, Error *error) {
    char *end = NULL;
    const long long number = strtoll(value.text, &end, 10);
    if (end == value.text || *end != '\0' || number < 0 || number > INT32_MAX) {
        return FAIL(error, CAUSE_INVALID, "expected a whole number from 0");
    }
    *(int32_t *)value.field = (int32_t)number;
    return true;
}

bool value_percent(OptionValue value, Error *error) {
    char *end = NULL;
    const double percent = strtod(value.text, &end);
    if (end == value.text || !(percent >= 0 && percent < GIGA) ||
        (*end != '\0' && strcmp(end + strspn(end, " "), "%") != 0)) {
        return FAIL(error, CAUSE_INVALID, "expected a percentage from 0, such as 5 or 2.5%%");
    }
    *(double *)value.field = percent / 100;
    return true;
}

bool value_text(OptionValue value, Error *error) {
    if (value.text[0] == '\0') {
        return FAIL(error, CAUSE_INVALID, "expected a %s", value.option->value_name);
    }
    text_list_add(value.field, value.text);
    return true;
}

bool value_target(OptionValue value, Error *error) {
    if (strlen(value.text) >= TARGET_BYTES) {
        return FAIL(error, CAUSE_INVALID, "expected at most %d bytes", TARGET_BYTES - 1);
    }
    return value_text(value, error);
}

bool value_server(OptionValue value, Error *error) {
    Address address;
    return address_parse_server(value.text, &address, error) && value_target(value, error);
}

bool value_listener(OptionValue value, Error *error) {
    return address_parse_listener(value.text, value.field, error);
}

bool value_rendezvous(OptionValue value, Error *error) {
    return parse_rendezvous(value.text, value.field, error);
}

bool value_hosts(OptionValue value, Error *error) {
    return read_host_list(value.text, value.field, error);
}

bool value_rows(OptionValue value, Error *error) {
    return ladder_knows(value.text, error) && value_text(value, error);
}

bool value_time(OptionValue value, Error *error) {
    return parse_time(value.text, value.option->number / 1e3, value.field, error);
}

bool value_selectors(OptionValue value, Error *error) {
    Selectors *const selectors = value.field;
    return selector_parse(value.text, APPEND(selectors->items, selectors->count), error);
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

bool value_sizes(OptionValue value, Error *error) {
    char *const last_text = split(value.text, "..");
    const char *const step_text = last_text != NULL ? split(last_text, "+") : NULL;
    uint64_t first = 0;
    uint64_t last = 0;
    uint64_t step = 0;
    if (!parse_size(value.text, value.option->number, &first, error) ||
        !parse_size(last_text != NULL ? last_text : value.text, value.option->number, &last, error) ||
        (step_text != NULL && !parse_size(step_text, value.option->number, &step, error))) {
        return false;
    }
    if (first > last) {
        return FAIL(error, CAUSE_INVALID, "a range goes from the smaller size to the larger");
    }
    bool ok = true;
    for (uint64_t bytes = first; ok && bytes < last; bytes += step != 0 ? step : bytes) {
        ok = add_size(value.field, bytes, error);
    }
    return ok && add_size(value.field, last, error);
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

static bool parse_length(const char *text, uint64_t *length, Error *error) {
    text += strspn(text, " ");
    char *end = NULL;
    const double number = strtod(text, &end);
    if (text[0] == '0' && isdigit((unsigned char)text[1])) {
        return FAIL(error, CAUSE_INVALID, "a comma separates lengths: write 1000000 or 1e6");
    }
    if (!isdigit((unsigned char)text[0]) || text[strspn(text, "0123456789.eE+ ")] != '\0' ||
        end[strspn(end, " ")] != '\0' || number != floor(number) || number > (double)ELEMENTS_MAX) {
        return FAIL(error, CAUSE_INVALID,
                    "expected a whole number from 0 to 1e12, such as 1000001 or 1e6; for bytes, use --size");
    }
    *length = (uint64_t)number;
    return true;
}

bool value_lengths(OptionValue value, Error *error) {
    const char *const last_text = split(value.text, "..");
    uint64_t first = 0;
    uint64_t last = 0;
    if (!parse_length(value.text, &first, error) ||
        !parse_length(last_text != NULL ? last_text : value.text, &last, error)) {
        return false;
    }
    bool ok =
        first <= last || FAIL(error, CAUSE_INVALID, "a range goes from the smaller length to the larger");
    for (uint64_t length = first; ok && length < last; length = MAX(10 * length, 1)) {
        ok = add_size(value.field, length, error);
    }
    return ok && add_size(value.field, last, error);
}

static char *trim(char *text) {
    for (char *end = text + strlen(text); end > text && isspace((unsigned char)end[-1]); end--) {
        end[-1] = '\0';
    }
    return text + strspn(text, " \t");
}

bool option_parse_value(const Option *option, const char *text, Options *options, Error *error) {
    if (option->parse == value_sizes && strstr(text, "...") != NULL) {
        return FAIL(error, CAUSE_INVALID, "a range has two dots, such as 4KiB..1GiB");
    }
    if (option->parse == value_sizes && has_comma_in_number(text)) {
        return FAIL(error, CAUSE_INVALID,
                    "a comma separates sizes: write 1.5GiB or 1000000, or 1B,512B for a list");
    }
    const bool is_list = option->parse == value_sizes || option->parse == value_lengths ||
                         (option->value_name != NULL && strcmp(option->value_name, "LIST") == 0);
    char *const copy = text_copy(text);
    bool ok = true;
    for (char *item = copy, *next = NULL; ok && item != NULL; item = next) {
        next = is_list ? split(item, ",") : NULL;
        ok = option->parse(
            (OptionValue){option, is_list ? trim(item) : item, (char *)options + option->offset}, error);
    }
    free(copy);
    return ok;
}
