/* Joining items into one text. Nothing is escaped here; each format does that as it writes. */
#pragma once

#include "util/json.h"

/* A text of any length, which starts zeroed. The owner frees `bytes`. */
typedef struct {
    char *bytes;
    size_t length;
} Joined;

/* Adds an item, after the separator unless it is the first. An empty item adds nothing. */
void join(Joined *joined, const char *separator, const char *format, ...) PRINTF_LIKE(3);
/* Adds a text as it is, a list item by item, and any other value as JSON. Null adds nothing. */
void join_value(Joined *joined, const char *separator, const json_t *value);

static inline const char *joined_text(const Joined *joined) {
    return joined->length > 0 ? joined->bytes : "";
}

/* Like join, for a char array. */
#define JOIN_INTO(array, separator, item) join_into(array, sizeof(array), separator, item)
void join_into(char *text, size_t size, const char *separator, const char *item);

/* The object at `key`, which may hold any bytes, added if it is not there. Objects keep their keys in order
 * of arrival, so they serve to group things and to drop repeats. */
json_t *group_at(json_t *groups, const char *key);
void join_keys(Joined *joined, const char *separator, json_t *object);

/* NOLINTBEGIN(bugprone-macro-parentheses): `entry` is a name that the macro declares. */
#define FOR_EACH_ENTRY(entry, object)                                                                        \
    for (void *entry = json_object_iter(object); entry != NULL; entry = json_object_iter_next(object, entry))
/* NOLINTEND(bugprone-macro-parentheses) */
