/* Records to JSON and back, by their field tables. */
#pragma once

#include "model/field.h"

typedef enum {
    WRITE_REPORT,   /* all but internal fields, with reals rounded */
    WRITE_IDENTITY, /* of those, the fields that identify a result */
    WRITE_DETAILS,  /* of those, the others */
    WRITE_MESSAGE   /* every known field, exactly */
} WriteMode;

/* Adds the record's keys to `object`. False if a required field is unknown. */
bool record_write(const FieldTable *table, const void *record, WriteMode mode, json_t *object);
json_t *record_to_json(const FieldTable *table, const void *record, WriteMode mode);

/* Copies to `object`, at any depth, the keys of `saved` that a later version added. */
void record_carry_unknown_keys(const FieldTable *table, json_t *object, json_t *saved);

/* Beyond any rate or time, and near enough to one that sums and ratios stay finite. Every importer keeps to
 * these bounds, so that what it reads can be saved and read again. */
static inline bool figure_is_plausible(double figure) {
    return figure >= 1e-12 && figure <= 1e15;
}

/* One document that is being read. */
typedef struct {
    Error *error;          /* the first damage that was found; CAUSE_NONE until then */
    size_t device_count;   /* the GPUs that endpoints may name */
    bool is_message;       /* from a worker, so only types are checked */
    bool met_unknown_name; /* a choice had a value that a later version added */
} JsonSource;

/* Where a value lies in its document, for naming it in a message. */
struct JsonPlace {
    JsonSource *source;
    const JsonPlace *parent; /* NULL at the root */
    const char *key;         /* NULL for an element of a list */
    size_t index;
};

#define PLACE_OF_KEY(parent, key) (&(JsonPlace){(parent)->source, parent, key, 0})
#define PLACE_OF_ITEM(parent, index) (&(JsonPlace){(parent)->source, parent, NULL, index})

/* Unless `is_right`, records that the value there has that problem. Returns `is_right`. */
bool json_expect(const JsonPlace *place, bool is_right, const char *problem);
/* Expects a name such as "pcie-width". Another spelling, such as "CUDA", must not pass for a later version's.
 */
bool json_expect_name(const JsonPlace *place, const char *text);
/* The length of a list that may have `most` elements, or 0 if the value is no such list. */
size_t json_list_length(const json_t *value, size_t most, const JsonPlace *place);

/* Sets the fields that `object` has, and leaves the others as they are. Whatever damage there is, the record
 * stays safe to use and to free. */
void record_read(const FieldTable *table, void *record, json_t *object, const JsonPlace *place);
bool record_read_message(const FieldTable *table, void *record, json_t *object, Error *error);

/* Copies the known fields of `from` over those of `to`. Flags and plain choices always count as known. */
void record_merge(const FieldTable *table, void *to, const void *from);
