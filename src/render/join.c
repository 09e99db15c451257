#include "render/join.h"

#include <stdlib.h>
#include <string.h>

/* grow() zeroes the byte that it adds, which ends the text. */
static void add_bytes(Joined *joined, const char *text) {
    joined->bytes = joined->bytes != NULL ? joined->bytes : grow(NULL, 0, 1);
    for (; *text != '\0'; text++) {
        joined->bytes[joined->length++] = *text;
        joined->bytes = grow(joined->bytes, joined->length, 1);
    }
}

void join(Joined *joined, const char *separator, const char *format, ...) {
    char *item = NULL;
    WITH_ARGUMENTS(format, item = text_vformat(format, arguments));
    add_bytes(joined, joined->length > 0 && item[0] != '\0' ? separator : "");
    add_bytes(joined, item);
    free(item);
}

void join_value(Joined *joined, const char *separator, const json_t *value) {
    for (size_t i = 0; i < (json_is_array(value) ? json_array_size(value) : 1); i++) {
        const json_t *const item = json_is_array(value) ? json_array_get(value, i) : value;
        char *const dump = json_is_string(item) || json_is_null(item)
                               ? NULL
                               : json_dumps(item, JSON_ENCODE_ANY | JSON_COMPACT | JSON_DIGITS);
        join(joined, separator, "%s", dump != NULL ? dump : json_text_of(item));
        free(dump);
    }
}

void join_into(char *text, size_t size, const char *separator, const char *item) {
    text_append(text, size, "%s%s", text[0] != '\0' && item[0] != '\0' ? separator : "", item);
}

json_t *group_at(json_t *groups, const char *key) {
    if (json_object_get(groups, key) == NULL) {
        json_object_set_new_nocheck(groups, key, json_object());
    }
    return json_object_get(groups, key);
}

void join_keys(Joined *joined, const char *separator, json_t *object) {
    FOR_EACH_ENTRY(entry, object) {
        join(joined, separator, "%s", json_object_iter_key(entry));
    }
}
