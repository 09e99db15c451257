/* Tells from a few bytes which of some phrases may start at a place, so that a search costs about the same
 * however many phrases there are. */
#pragma once

#include "util/util.h"

#include <limits.h>

#define PREFILTER_PHRASES_MAX 64
/* Tells nearly all of the tools' headings apart. */
#define PREFILTER_DEPTH 6

typedef struct {
    uint64_t allowed[PREFILTER_DEPTH][UCHAR_MAX + 1]; /* a bit for each phrase, by place and byte */
    size_t count;
} Prefilter;

/* Only its first word counts, since spacing varies. Returns its index. */
size_t prefilter_add(Prefilter *prefilter, const char *phrase);

/* A bit for each phrase that may start here. */
static inline uint64_t prefilter_candidates(const Prefilter *prefilter, const char *at) {
    uint64_t candidates = prefilter->allowed[0][(unsigned char)at[0]];
    for (size_t i = 1; candidates != 0 && i < PREFILTER_DEPTH && at[i] != '\0'; i++) {
        candidates &= prefilter->allowed[i][(unsigned char)at[i]];
    }
    return candidates;
}

/* Removes the lowest, and returns its index. */
static inline size_t prefilter_next(uint64_t *candidates) {
    const size_t index = (size_t)__builtin_ctzll(*candidates);
    *candidates &= *candidates - 1;
    return index;
}
