/* Field tables. One table describes a struct, called a record, and drives its initialising, freeing and
 * merging, its JSON in reports and in workers' messages, the schema, CSV columns and the matching of results.
 */
#pragma once

#include "model/endpoint.h"
#include "model/fact.h"
#include "util/error.h"
#include "util/json.h"

/* Each type has an unknown value, which record_init sets and JSON leaves out. */
typedef enum {
    FIELD_FLAG,      /* bool; always written */
    FIELD_INDEX,     /* int32_t; unknown is -1 */
    FIELD_COUNT,     /* uint32_t, uint64_t or an enum; unknown is 0 */
    FIELD_INTEGER,   /* int64_t, of either sign; unknown is 0 */
    FIELD_REAL,      /* double; unknown is NAN */
    FIELD_TEXT,      /* an owned text; unknown is empty */
    FIELD_CHARS,     /* a char array; unknown is empty */
    FIELD_ENDPOINT,  /* unknown is NO_ENDPOINT */
    FIELD_FLAG_FACT, /* see fact.h for these three */
    FIELD_COUNT_FACT,
    FIELD_REAL_FACT,
    FIELD_JSON,    /* an owned json_t of any shape; unknown is NULL */
    FIELD_RECORD,  /* a struct with a `table`; unknown if nothing in it is known, or a required part is not */
    FIELD_COMPUTED /* no member: `write` and `read` do the work */
} FieldType;

typedef enum {
    FIELD_REQUIRED = 1 << 0,  /* a report without it is damaged */
    FIELD_ALWAYS = 1 << 1,    /* written even if zero or empty; an unknown index is written as null */
    FIELD_IF_TRUE = 1 << 2,   /* a flag that is left out when false */
    FIELD_OPTIONAL = 1 << 3,  /* a choice whose unknown value is its enum's count */
    FIELD_POSITIVE = 1 << 4,  /* a real that cannot be zero */
    FIELD_UNBOUNDED = 1 << 5, /* a real that need not pass figure_is_plausible, and may be negative */
    FIELD_WHOLE = 1 << 6,     /* a real that is written as an integer */
    FIELD_NAME = 1 << 7,      /* a text such as "pcie-width", in lower case */
    FIELD_DERIVED = 1 << 8,   /* worked out anew from the rest of a report, and so never read */
    FIELD_INTERNAL = 1 << 9,  /* in workers' messages only */
    FIELD_IDENTITY = 1 << 10, /* tells a result from the others of its kind */
    FIELD_IMPLIED = 1 << 11,  /* follows from the rest of the identity, so titles leave it out */
} FieldFlag;

typedef struct FieldTable FieldTable;
typedef struct JsonPlace JsonPlace;

typedef struct {
    const char *key; /* NULL for a record whose keys lie in its parent's object */
    FieldType type;
    size_t offset, size; /* of the member; for a list, the size is that of an element */
    size_t count_offset; /* makes it a list: a pointer, with a size_t at this offset, which is never 0 */
    size_t state_offset; /* optional for a list: a FactState, to tell an empty list from an unknown one */
    uint32_t flags;
    uint32_t column;            /* its place in the CSV, from 1; 0 for none */
    uint64_t most;              /* the largest value, or the most elements; 0 for what the type holds */
    const char *const *choices; /* the names of an enum's or a flag's values */
    uint32_t choice_count;
    const FieldTable *table;

    /* All optional. Each is given the record that the table describes. */
    bool (*applies)(const void *record);  /* if not, a report leaves the field out */
    json_t *(*write)(const void *record); /* NULL leaves the key out */
    void (*read)(void *record, json_t *value, const JsonPlace *place);
    const char *schema; /* as JSON text, for a computed or a JSON field */
} Field;

struct FieldTable {
    const char *name; /* in the schema */
    size_t size;      /* of the record */
    const Field *fields;
    size_t count;
};

/* clang-format off */
#define FIELD_TYPE_OF(member) _Generic(member, \
    bool: FIELD_FLAG, int32_t: FIELD_INDEX, uint32_t: FIELD_COUNT, uint64_t: FIELD_COUNT, int64_t: FIELD_INTEGER, \
    double: FIELD_REAL, const char *: FIELD_TEXT, char *: FIELD_CHARS, Endpoint: FIELD_ENDPOINT, \
    FlagFact: FIELD_FLAG_FACT, CountFact: FIELD_COUNT_FACT, RealFact: FIELD_REAL_FACT, json_t *: FIELD_JSON, \
    default: FIELD_RECORD)

/* The start of a row. A file defines RECORD as the struct's type before each table, and the member's own type
 * decides the field's. */
#define MEMBER(member) (((RECORD *)0)->member)
#define FIELD(member) FIELD_AS(#member, member)
#define FIELD_AS(name, member) \
    .key = (name), .type = FIELD_TYPE_OF(MEMBER(member)), .offset = offsetof(RECORD, member), .size = sizeof MEMBER(member)
#define LIST(member, count) LIST_AS(#member, member, count)
#define LIST_AS(name, member, count) \
    .key = (name), .type = FIELD_TYPE_OF(*MEMBER(member)), .offset = offsetof(RECORD, member), \
    .size = sizeof *MEMBER(member), .count_offset = offsetof(RECORD, count)
#define INLINE(member, fields) FIELD_AS(NULL, member), .table = &(fields)
#define COMPUTED(name) .key = (name), .type = FIELD_COMPUTED
#define CHOICES(names) .choices = (names), .choice_count = COUNT_OF(names)

/* Defines a FieldTable for RECORD. */
#define FIELD_TABLE(variable, name, ...) const FieldTable variable = \
    {name, sizeof(RECORD), (const Field[]){__VA_ARGS__}, sizeof((const Field[]){__VA_ARGS__}) / sizeof(Field)}
/* clang-format on */

/* Zeroes the record, and makes every field unknown. Returns the record. */
void *record_init(const FieldTable *table, void *record);
/* Frees what the fields own, and not the record itself. */
void record_free(const FieldTable *table, void *record);

/* The same for a record on the heap. A NULL table stands for no record. */
void *record_new(const FieldTable *table);
void record_delete(const FieldTable *table, void *record);

/* Adds an initialised record to a list, and gives its address. */
#define APPEND_RECORD(items, count, table) ((__typeof__(items))record_init(&(table), APPEND(items, count)))
/* Frees a list of records, and leaves it empty. */
#define CLEAR_RECORDS(items, count, table) ((items) = records_free(&(table), items, count), (count) = 0)
void *records_free(const FieldTable *table, void *items, size_t count);

/* For the files that walk tables. A field's `value` is its member, or one element of its list. */
static inline bool field_is(const Field *field, uint32_t flags) {
    return (field->flags & flags) != 0;
}

#define FIELD_MEMBER(Type, record, offset) (*(Type *)((char *)(record) + (offset)))

void field_init_value(const Field *field, void *value);
/* Frees the member, and makes it unknown. */
void field_clear(const Field *field, void *record);
uint64_t field_get_number(const Field *field, const void *value);
void field_set_number(const Field *field, void *value, uint64_t number);
/* Looks in inline records too. NULL if there is no such key. */
const Field *field_find(const FieldTable *table, const char *key);
