#include "util/json.h"

#include <math.h>
#include <stdlib.h>

json_t *json_text(const char *text) {
    json_t *string = json_string(text);
    if (string == NULL) {
        char *const ascii = text_copy(text);
        for (char *c = ascii; *c != '\0'; c++) {
            if ((unsigned char)*c >= 0x80) {
                *c = '?';
            }
        }
        string = json_string(ascii);
        free(ascii);
    }
    return string;
}

void json_put_text(json_t *object, const char *key, const char *text) {
    if (text != NULL && text[0] != '\0') {
        json_object_set_new(object, key, json_text(text));
    }
}

double round_figure(double number) {
    return isfinite(number) ? strtod(label("%.7g", number).text, NULL) : NAN;
}

json_t *json_rounded(double number) {
    return json_real(round_figure(number));
}

void json_put_real(json_t *object, const char *key, double number) {
    json_object_set_new(object, key, json_rounded(number));
}

void json_put_integer(json_t *object, const char *key, int64_t number) {
    json_object_set_new(object, key, json_integer(number));
}

void json_put_flag(json_t *object, const char *key, bool flag) {
    json_object_set_new(object, key, json_boolean(flag));
}

static json_t *member_at(json_t *object, const char *key, json_t *(*create)(void)) {
    if (json_object_get(object, key) == NULL) {
        json_object_set_new(object, key, create());
    }
    return json_object_get(object, key);
}

json_t *json_object_at(json_t *object, const char *key) {
    return member_at(object, key, json_object);
}

json_t *json_array_at(json_t *object, const char *key) {
    return member_at(object, key, json_array);
}

json_t *json_append_object(json_t *array) {
    json_t *const object = json_object();
    json_array_append_new(array, object);
    return object;
}

const char *json_text_of(const json_t *value) {
    return json_is_string(value) ? json_string_value(value) : "";
}

const char *json_get_text(const json_t *object, const char *key) {
    return json_text_of(json_object_get(object, key));
}

int64_t json_get_integer(const json_t *object, const char *key) {
    /* Some tools write every number back with a point. */
    const json_t *const value = json_object_get(object, key);
    return json_is_real(value) && fabs(json_real_value(value)) < 0x1p63 ? (int64_t)json_real_value(value)
                                                                        : json_integer_value(value);
}

/* NULL unless `value` is a real that holds an integer exactly. */
static json_t *as_integer(const json_t *value) {
    const double number = json_real_value(value);
    return json_is_real(value) && number == floor(number) && fabs(number) <= 0x1p53
               ? json_integer((json_int_t)number)
               : NULL;
}

/* NOLINTNEXTLINE(misc-no-recursion): Jansson limits the depth. */
void json_restore_integers(json_t *value) {
    for (size_t i = 0; i < json_array_size(value); i++) {
        json_restore_integers(json_array_get(value, i));
        json_array_set_new(value, i, as_integer(json_array_get(value, i)));
    }
    for (void *entry = json_object_iter(value); entry != NULL; entry = json_object_iter_next(value, entry)) {
        json_restore_integers(json_object_iter_value(entry));
        json_object_iter_set_new(value, entry, as_integer(json_object_iter_value(entry)));
    }
}
