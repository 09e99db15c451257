/* Saved reports. Changed bytes would seldom get past Jansson, so this changes values in the parsed tree. */
#include "fuzz.h"
#include "util/json.h"

#include <stdlib.h>
#include <string.h>

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed);

/* Longer than any Label or other fixed buffer that a name passes through. */
#define LONG_TEXT_BYTES 1200

static const char odd_values[] =
    "[null, true, false, 0, 1, -1, 2, 127, 128, 1024, 2147483647, 4294967296, 1125899906842624,"
    " 9223372036854775807, -9223372036854775808, 0.0, -0.5, 1e-300, 1e-12, 1e15, 1e300, [], {}, [0], [{}], "
    "\"\","
    " \"host\", \"gpu0\", \"gpu1\", \"cpu\", \"vulkan\", \"staged\", \"duplex\", \"all\", \"pageable\","
    " \"skipped\", \"corrupt\", \"hung\", \"failed\", \"check\", \"info\", \"%s%n\","
    " \"\\u001b[31m\\u009b\\u007f\\r\\n\", \"<script>\\\"'|\\\\\"]";

/* A value, and where it hangs. */
typedef struct {
    json_t *parent, *value;
    const char *key; /* NULL in an array */
    size_t index;
} Place;

typedef struct {
    Place *items;
    size_t count;
} Places;

static void add_children(json_t *parent, Places *places) {
    for (size_t i = 0; i < json_array_size(parent); i++) {
        *APPEND(places->items, places->count) = (Place){parent, json_array_get(parent, i), NULL, i};
    }
    for (void *at = json_object_iter(parent); at != NULL; at = json_object_iter_next(parent, at)) {
        *APPEND(places->items, places->count) =
            (Place){parent, json_object_iter_value(at), json_object_iter_key(at), 0};
    }
}

static size_t below(size_t count, unsigned *seed) {
    return (size_t)rand_r(seed) % count;
}

/* Characters of three bytes, so that most cuts fall inside one. */
static json_t *long_text(unsigned *seed) {
    char text[LONG_TEXT_BYTES] = "";
    memset(text, 'a', below(3, seed));
    for (size_t count = below(LONG_TEXT_BYTES / 3 - 1, seed); count > 0; count--) {
        TEXT_APPEND(text, "€");
    }
    return json_string(text);
}

/* A value like the present one. */
static json_t *nearby(const json_t *value, unsigned *seed) {
    static const double factors[] = {0.001, 0.1, 0.5, 0.9, 1.1, 2, 1000};
    const double number = json_number_value(value) * factors[below(COUNT_OF(factors), seed)];
    if (json_is_string(value)) {
        Label text = label("%s", json_string_value(value));
        text.text[LLVMFuzzerMutate((uint8_t *)text.text, strlen(text.text), sizeof text.text - 1)] = '\0';
        return below(2, seed) == 0 ? json_text(text.text) : long_text(seed);
    }
    if (json_is_integer(value)) {
        return json_integer((json_int_t)CLAMP(number, -1e18, 1e18));
    }
    return json_is_real(value) ? json_real(number) : json_boolean(!json_is_true(value));
}

/* Takes `value` over; NULL removes what is there. */
static void replace(const Place *place, json_t *value) {
    if (place->key == NULL) {
        json_array_insert_new(place->parent, place->index + 1, value);
        json_array_remove(place->parent, place->index);
    } else if (value != NULL) {
        json_object_set_new(place->parent, place->key, value);
    } else {
        json_object_del(place->parent, place->key);
    }
}

static void change(const Place *place, const Place *other, unsigned *seed) {
    enum { REMOVE, GRAFT, ODD, NEARBY, CHANGE_COUNT };
    json_t *const odd = json_loads(odd_values, 0, NULL);
    REQUIRE(odd != NULL);
    switch (below(CHANGE_COUNT, seed)) {
    case REMOVE:
        replace(place, NULL);
        break;
    case GRAFT:
        if (place->key == NULL) {
            json_array_append_new(place->parent, json_deep_copy(place->value));
        } else {
            json_object_set_new(place->parent, other->key != NULL ? other->key : place->key,
                                json_deep_copy(other->value));
        }
        break;
    case ODD:
        replace(place, json_incref(json_array_get(odd, below(json_array_size(odd), seed))));
        break;
    default:
        replace(place, nearby(place->value, seed));
    }
    json_decref(odd);
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed) {
    json_t *const root = json_loadb((const char *)data, size, 0, NULL);
    Places places = {0};
    add_children(root, &places);
    for (size_t i = 0; i < places.count; i++) {
        add_children(places.items[i].value, &places);
    }
    char *text = NULL;
    if (places.count > 0) {
        const Place *const place = &places.items[below(places.count, &seed)];
        change(place, &places.items[below(places.count, &seed)], &seed);
        text = json_dumps(root, JSON_COMPACT);
    }
    if (text != NULL && strlen(text) <= room) {
        size = strlen(text);
        memcpy(data, text, size);
    } else {
        size = LLVMFuzzerMutate(data, size, room);
    }
    free(text);
    free(places.items);
    json_decref(root);
    return size;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    exercise_report(data, size, size % 2 == 0);
    return 0;
}
