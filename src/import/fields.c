#include "import/fields.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

void fields_reject(const Fields *fields, const char *key, const char *problem) {
    if (fields->error->cause == CAUSE_NONE) {
        error_set(fields->error, CAUSE_INVALID, "the report is damaged: %s%s %s", fields->place.text, key,
                  problem);
    }
}

bool fields_have(const Fields *fields, const char *key) {
    const json_t *const value = json_object_get(fields->object, key);
    return value != NULL && !json_is_null(value);
}

void fields_require(const Fields *fields, const char *key) {
    if (!fields_have(fields, key)) {
        fields_reject(fields, key, "is missing");
    }
}

static bool accept(const Fields *fields, const char *key, bool is_right, const char *problem) {
    if (!is_right && fields_have(fields, key)) {
        fields_reject(fields, key, problem);
    }
    return is_right;
}

Fields fields_within(const Fields *fields, const char *key) {
    json_t *const value = json_object_get(fields->object, key);
    return (Fields){accept(fields, key, json_is_object(value), "is not an object") ? value : NULL,
                    label("%s%s.", fields->place.text, key), fields->error};
}

size_t fields_count(const Fields *fields, const char *key, size_t most) {
    const json_t *const value = json_object_get(fields->object, key);
    return accept(fields, key, json_is_array(value), "is not a list") &&
                   accept(fields, key, json_array_size(value) <= most,
                          label("has more than %zu entries", most).text)
               ? json_array_size(value)
               : 0;
}

Fields fields_item(const Fields *fields, const char *key, size_t index) {
    json_t *const value = json_array_get(json_object_get(fields->object, key), index);
    const Label item = label("%s[%zu]", key, index);
    if (!json_is_object(value)) {
        fields_reject(fields, item.text, "is not an object");
    }
    return (Fields){json_is_object(value) ? value : NULL, label("%s%s.", fields->place.text, item.text),
                    fields->error};
}

const char *fields_text(const Fields *fields, const char *key) {
    const json_t *const value = json_object_get(fields->object, key);
    return accept(fields, key, json_is_string(value), "is not text") ? json_string_value(value) : "";
}

const char *fields_word(const Fields *fields, const char *key) {
    const char *const text = fields_text(fields, key);
    if (text[strspn(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.+-")] != '\0') {
        fields_reject(fields, key, "is not a word");
        return "";
    }
    return text;
}

const char *fields_code(const Fields *fields, const char *key) {
    const char *const text = fields_text(fields, key);
    if (text[strspn(text, "abcdefghijklmnopqrstuvwxyz0123456789-_")] != '\0') {
        fields_reject(fields, key, "is not a name in lower case");
    }
    return text;
}

bool fields_flag(const Fields *fields, const char *key) {
    const json_t *const value = json_object_get(fields->object, key);
    return accept(fields, key, json_is_boolean(value), "is not true or false") && json_is_true(value);
}

double fields_positive(const Fields *fields, const char *key) {
    const double number = json_number_value(json_object_get(fields->object, key));
    return accept(fields, key, figure_is_plausible(number), "is not a plausible number above zero") ? number
                                                                                                    : NAN;
}

int64_t fields_integer(const Fields *fields, const char *key, int64_t most, int64_t missing) {
    const json_t *const value = json_object_get(fields->object, key);
    const double number = json_is_number(value) ? json_number_value(value) : -1;
    return accept(fields, key, number >= 0 && number <= (double)most && number == floor(number),
                  "is not a whole number within its range")
               ? (int64_t)number
               : missing;
}

uint32_t fields_choice(const Fields *fields, const char *key, const char *const *names, uint32_t count) {
    const char *const text = fields_text(fields, key);
    for (uint32_t i = 0; i < count; i++) {
        if (strcmp(text, names[i]) == 0) {
            return i;
        }
    }
    accept(fields, key, false, "has a value that this version does not know");
    return 0;
}

End fields_end(const Fields *fields, const char *key, const json_t *value, size_t device_count) {
    const char *const text = json_is_string(value) ? json_string_value(value) : "";
    const long number = strncmp(text, "gpu", 3) == 0 ? strtol(text + 3, NULL, 10) : HOST;
    if (number >= HOST && number < (long)device_count && strcmp(text, end_name((End)number).text) == 0) {
        return (End)number;
    }
    fields_reject(fields, key, "names no device that is listed");
    return HOST;
}
