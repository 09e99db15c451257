/* Turns the slow pairs of a matrix into findings that blame as few GPUs as explain them. */
#include "health/causes.h"
#include "health/peer_matrix.h"

#include <math.h>

/* The slow paths that one finding covers. */
typedef struct {
    const PeerPair *worst;
    size_t count;
} SlowPaths;

/* Moves a slow pair from the matrix to `paths`. */
static void take(SlowPaths *paths, PeerPair *pair) {
    if (!pair->to_blame) {
        return;
    }
    const double rates[] = {rate_of(pair->copy), paths->count > 0 ? rate_of(paths->worst->copy) : INFINITY};
    if (paths->count++ == 0 || (rates[0] != rates[1] ? rates[0] < rates[1] : pair < paths->worst)) {
        paths->worst = pair;
    }
    pair->copy->base.explained = true;
    pair->copy->base.suspect |=
        finding_kinds[pair->code].severity == SEVERITY_FAIL && pair->code != FINDING_PEER_ACCESS_LOST;
    pair->to_blame = false;
}

/* `one` and `other` are the GPUs to blame: both, the first alone, or neither if the whole matrix is slow. */
static void blame(Report *report, SlowPaths paths, Endpoint one, Endpoint other) {
    if (paths.count == 0) {
        return;
    }
    const Flow *const flow = &paths.worst->copy->path.flow;
    const Label lead = is_gpu(other) ? label("%s", "")
                       : is_gpu(one) ? label("%s is slow on %zu paths with its peers; at worst, ",
                                             endpoint_title(report, one).text, paths.count)
                                     : label("All %zu paths between GPUs are slow; at worst, ", paths.count);
    add_peer_causes(report_add_finding(report, paths.worst->code, one, other,
                                       "%s%s -> %s gets %.1f GB/s %s, %s%s.", lead.text,
                                       endpoint_title(report, flow->from).text,
                                       endpoint_title(report, flow->to).text, rate_of(paths.worst->copy),
                                       route_names[flow->route], paths.worst->measure.text,
                                       is_gpu(other) && paths.count > 1 ? "; the way back is slow too" : ""),
                    report, flow);
}

/* Whether the pairs at every `stride`, up to `count` of them, are all slow, and more than `few`. */
static bool all_are_slow(const PeerPair *first, size_t stride, size_t count, size_t few) {
    size_t slow = 0;
    for (size_t i = 0; i < count; i++) {
        if (first[i * stride].copy != NULL && !first[i * stride].to_blame &&
            !pair_has_failed(&first[i * stride])) {
            return false;
        }
        slow += first[i * stride].to_blame;
    }
    return slow > few;
}

static bool is_slow_between(const PeerMatrix *matrix, size_t one, size_t other) {
    return peer_pair(matrix, one, other, true)->to_blame || peer_pair(matrix, one, other, false)->to_blame;
}

/* A GPU is the culprit if its whole row or column is slow, or if it is slow with several peers that are slow
 * with no other. A single pair points at neither end. */
static bool is_culprit(const PeerMatrix *matrix, size_t gpu, const size_t *slow_peers) {
    bool is_common_end = slow_peers[gpu] > 1;
    for (size_t peer = 0; peer < matrix->count; peer++) {
        is_common_end = is_common_end && (!is_slow_between(matrix, gpu, peer) || slow_peers[peer] == 1);
    }
    return is_common_end || all_are_slow(peer_pair(matrix, gpu, 0, true), 1, matrix->count, 1) ||
           all_are_slow(peer_pair(matrix, gpu, 0, false), matrix->count, matrix->count, 1);
}

void report_slow_pairs(const PeerMatrix *matrix, Severity severity) {
    const size_t count = matrix->count;
    FOR_EACH(pair, matrix->pairs, count * count) {
        pair->to_blame = pair->is_slow && finding_kinds[pair->code].severity == severity;
    }
    if (all_are_slow(matrix->pairs, 1, count * count, 2)) {
        SlowPaths paths = {0};
        FOR_EACH(pair, matrix->pairs, count * count) {
            take(&paths, pair);
        }
        blame(matrix->report, paths, NO_ENDPOINT, NO_ENDPOINT);
    }
    size_t slow_peers[DEVICE_MAX] = {0};
    for (size_t i = 0; i < count * count; i++) {
        slow_peers[i / count] += is_slow_between(matrix, i / count, i % count);
    }
    bool culprits[DEVICE_MAX] = {false};
    for (size_t gpu = 0; gpu < count; gpu++) {
        culprits[gpu] = is_culprit(matrix, gpu, slow_peers);
    }
    for (size_t gpu = 0; gpu < count; gpu++) {
        /* A GPU that is slow only with other culprits may be sound, so the pairs are named instead. */
        bool is_needed = false;
        for (size_t peer = 0; culprits[gpu] && peer < count; peer++) {
            is_needed = is_needed || (!culprits[peer] && is_slow_between(matrix, gpu, peer));
        }
        SlowPaths paths = {0};
        for (size_t i = 0; is_needed && i < 2 * count; i++) {
            take(&paths, peer_pair(matrix, gpu, i / 2, i % 2 == 0));
        }
        blame(matrix->report, paths, gpu_endpoint(gpu), NO_ENDPOINT);
    }
    for (size_t from = 0; from < count; from++) {
        for (size_t to = 0; to < count; to++) {
            SlowPaths paths = {0};
            if (peer_pair(matrix, from, to, true)->to_blame) {
                take(&paths, peer_pair(matrix, from, to, true));
                take(&paths, peer_pair(matrix, from, to, false));
            }
            blame(matrix->report, paths, gpu_endpoint(from), gpu_endpoint(to));
        }
    }
}
