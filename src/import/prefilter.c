#include "import/prefilter.h"

#include <stdlib.h>
#include <string.h>

size_t sieve_add(Sieve *sieve, const char *phrase) {
    if (sieve->count == SIEVE_PHRASES_MAX) {
        abort(); /* the phrases are constants, so any test would show this */
    }
    const uint64_t bit = UINT64_C(1) << sieve->count;
    const size_t length = MIN(strcspn(phrase, " "), SIEVE_DEPTH);
    for (size_t i = 0; i < length; i++) {
        sieve->allowed[i][(unsigned char)phrase[i]] |= bit;
    }
    for (size_t i = length; i < SIEVE_DEPTH; i++) {
        for (size_t byte = 0; byte <= UCHAR_MAX; byte++) {
            sieve->allowed[i][byte] |= bit;
        }
    }
    return sieve->count++;
}
