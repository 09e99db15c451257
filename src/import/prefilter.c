#include "import/prefilter.h"

#include <stdlib.h>
#include <string.h>

size_t prefilter_add(Prefilter *prefilter, const char *phrase) {
    if (prefilter->count == PREFILTER_PHRASES_MAX) {
        abort(); /* the phrases are constants, so any test would show this */
    }
    const uint64_t bit = UINT64_C(1) << prefilter->count;
    const size_t length = MIN(strcspn(phrase, " "), PREFILTER_DEPTH);
    for (size_t i = 0; i < length; i++) {
        prefilter->allowed[i][(unsigned char)phrase[i]] |= bit;
    }
    for (size_t i = length; i < PREFILTER_DEPTH; i++) {
        for (size_t byte = 0; byte <= UCHAR_MAX; byte++) {
            prefilter->allowed[i][byte] |= bit;
        }
    }
    return prefilter->count++;
}
