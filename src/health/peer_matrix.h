/* The judged copy of each pair of GPUs, with like pairs grouped and sorted once so that each can be held
 * against the others quickly. */
#pragma once

#include "health/check.h"

typedef enum {
    DISTANCE_UNKNOWN,
    DISTANCE_NVLINK,
    DISTANCE_SWITCH,
    DISTANCE_NODE,
    DISTANCE_SOCKET, /* other NUMA nodes of one socket */
    DISTANCE_SOCKETS
} PeerDistance;

typedef struct PeerPair PeerPair;
struct PeerPair {
    TransferResult *copy; /* NULL if there is nothing to judge */
    PeerDistance distance;
    double allowance; /* the share of a sound rate that the findings about its ends leave it; 0 excuses it */
    size_t models[2]; /* of each end: the index of the first GPU with its name */
    PeerPair *const *like;   /* the like pairs, this one among them, from the slowest up */
    size_t like_count, rank; /* `rank` is its own place in `like` */

    bool to_blame; /* in the running pass of report_slow_pairs */
    bool is_slow;  /* then the rest say how */
    FindingCode code;
    Label measure;
};

typedef struct {
    Report *report;
    size_t count; /* of GPUs */
    PeerPair *pairs;
    PeerPair **sorted;
} PeerMatrix;

PeerMatrix peer_matrix_new(CheckContext *context);
void peer_matrix_free(PeerMatrix *matrix);

/* The pair from `gpu` to `other` if `outward`, and otherwise its way back. */
static inline PeerPair *peer_pair(const PeerMatrix *matrix, size_t gpu, size_t other, bool outward) {
    return &matrix->pairs[outward ? gpu * matrix->count + other : other * matrix->count + gpu];
}

static inline bool pair_has_failed(const PeerPair *pair) {
    return pair->is_slow && finding_kinds[pair->code].severity == SEVERITY_FAIL;
}

/* The median and p95 of the like pairs, or NAN. They leave out the pair itself and its way back, which the
 * check on symmetry covers, and every pair of `avoided` if that is a GPU. */
Summary rates_of_like_pairs(const PeerMatrix *matrix, const PeerPair *pair, Endpoint avoided);

/* Adds findings for the slow pairs of that severity, blaming as few GPUs as explain them. */
void report_slow_pairs(const PeerMatrix *matrix, Severity severity);
