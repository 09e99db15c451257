/* Typed reads from a JSON object that may be damaged. The first wrong value sets the error, and every read
 * still gives something safe to use, so callers need look only once, at the end. */
#pragma once

#include "model/path.h"
#include "util/error.h"
#include "util/json.h"

/* Beyond any rate or time, and near enough to one that sums and ratios stay finite. Every reader keeps to
 * these bounds, so that what was read can be saved and read again. */
static inline bool figure_is_plausible(double figure) {
    return figure >= 1e-12 && figure <= 1e15;
}

typedef struct {
    json_t *object; /* may be NULL, which has no keys */
    Label place;    /* such as "results[3]." */
    Error *error;   /* CAUSE_NONE until something is wrong */
} Fields;

void fields_reject(const Fields *fields, const char *key, const char *problem);

/* A key that is null counts as missing. */
bool fields_have(const Fields *fields, const char *key);
void fields_require(const Fields *fields, const char *key);

Fields fields_within(const Fields *fields, const char *key);

/* The length of the array at `key`, and one of the objects in it. */
size_t fields_count(const Fields *fields, const char *key, size_t most);
Fields fields_item(const Fields *fields, const char *key, size_t index);

/* For a missing key these give "", false, NAN, and `missing`. */
const char *fields_text(const Fields *fields, const char *key);
/* A text of ASCII letters, digits and ".+-", which stays valid wherever it is cut. */
const char *fields_word(const Fields *fields, const char *key);
/* A name such as "pcie-width", which may be a later version's. Any other spelling would pass for one. */
const char *fields_code(const Fields *fields, const char *key);
bool fields_flag(const Fields *fields, const char *key);
double fields_positive(const Fields *fields, const char *key);
int64_t fields_integer(const Fields *fields, const char *key, int64_t most, int64_t missing);

/* The index of its value among `names`; 0 for a missing key. */
uint32_t fields_choice(const Fields *fields, const char *key, const char *const *names, uint32_t count);

/* The host, or one of `device_count` GPUs, that `value` names; `key` is only for the message. */
End fields_end(const Fields *fields, const char *key, const json_t *value, size_t device_count);
