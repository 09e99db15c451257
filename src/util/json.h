/* Conveniences over Jansson. */
#pragma once

#include "util/text.h"

#include <jansson.h>

/* A JSON string from any bytes: where they are not UTF-8, those above ASCII become '?'. */
json_t *json_text(const char *text);

/* Leaves the key out when `text` is NULL or empty. */
void json_put_text(json_t *object, const char *key, const char *text);
/* The most digits that a double holds without showing its rounding. Only sums need so many. */
#define JSON_DIGITS JSON_REAL_PRECISION(15)
/* Rounds to seven digits, which is finer than any measurement repeats. NAN unless `number` is finite. */
double round_figure(double number);
/* The same as JSON, with NULL for NAN. */
json_t *json_rounded(double number);
/* Leaves the key out when `number` is NAN. */
void json_put_real(json_t *object, const char *key, double number);
void json_put_integer(json_t *object, const char *key, int64_t number);
void json_put_flag(json_t *object, const char *key, bool flag);

/* The object or array at `key`, added if it is not there. */
json_t *json_object_at(json_t *object, const char *key);
json_t *json_array_at(json_t *object, const char *key);
json_t *json_append_object(json_t *array);

/* Turns every whole real within `value` into an integer, since some tools write all numbers with a point. */
void json_restore_integers(json_t *value);

/* These give "" and 0 for a value that is missing or of another type. */
const char *json_text_of(const json_t *value);
const char *json_get_text(const json_t *object, const char *key);
int64_t json_get_integer(const json_t *object, const char *key);
