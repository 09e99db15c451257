/* Tells from a few bytes which of some phrases may start at a place, so that a search costs about the same
 * however many phrases there are. */
#pragma once

#include "util/util.h"

#include <limits.h>

#define SIEVE_PHRASES_MAX 64
/* Tells nearly all of the tools' headings apart. */
#define SIEVE_DEPTH 6

typedef struct {
    uint64_t allowed[SIEVE_DEPTH][UCHAR_MAX + 1]; /* a bit for each phrase, by place and byte */
    size_t count;
} Sieve;

/* Only its first word counts, since spacing varies. Returns its index. */
size_t sieve_add(Sieve *sieve, const char *phrase);

/* A bit for each phrase that may start here. */
static inline uint64_t sieve_candidates(const Sieve *sieve, const char *at) {
    uint64_t candidates = sieve->allowed[0][(unsigned char)at[0]];
    for (size_t i = 1; candidates != 0 && i < SIEVE_DEPTH && at[i] != '\0'; i++) {
        candidates &= sieve->allowed[i][(unsigned char)at[i]];
    }
    return candidates;
}

/* Removes the lowest, and returns its index. */
static inline size_t sieve_next(uint64_t *candidates) {
    const size_t index = (size_t)__builtin_ctzll(*candidates);
    *candidates &= *candidates - 1;
    return index;
}
