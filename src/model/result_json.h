/* A result of any kind as JSON, and in words. */
#pragma once

#include "model/result.h"

json_t *result_to_json(const Result *result);
/* Always gives a result, which is of unknown_kind if it holds a name that this version does not know. */
Result *result_from_json(json_t *object, const JsonPlace *place);

/* The keys that tell the result from all others in its report, starting with "test". */
json_t *result_identity(const Result *result);

typedef struct {
    char text[2048];
} Title;

/* The identity in words, such as "storage-read-4k /scratch" or "one-pass on gpu0 f32 harmonic elements=1000".
 */
Title result_title(const Result *result);
/* The same of an identity from which the caller has removed some keys. */
Title identity_title(const ResultKind *kind, json_t *identity);
