#include "health/peer_matrix.h"

#include "model/limits.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static PeerDistance distance_between(const Report *report, const Flow *flow) {
    const Device *const from = report_device(report, flow->from);
    const Device *const to = report_device(report, flow->to);
    if (flow->route == ROUTE_DIRECT && nvlink_limit(report, flow->from, flow->to) > 0) {
        return DISTANCE_NVLINK;
    }
    if (root_port(from)[0] == '\0' || root_port(to)[0] == '\0' || isnan(pcie_rate(from->links.pcie.loaded))) {
        return DISTANCE_UNKNOWN;
    }
    if (strcmp(root_port(from), root_port(to)) == 0) {
        return DISTANCE_SWITCH;
    }
    return from->numa_node == to->numa_node                  ? DISTANCE_NODE
           : from->socket >= 0 && from->socket == to->socket ? DISTANCE_SOCKET
                                                             : DISTANCE_SOCKETS;
}

/* A path over PCIe is as slow as either GPU's link, which may have its finding already. */
static double allowance_for(const GpuState *gpu, const PeerPair *pair) {
    const bool avoids_cause = pair->distance == DISTANCE_NVLINK ||
                              (gpu->host_is_cause && pair->copy->path.flow.route == ROUTE_DIRECT);
    return gpu->peers_explained ? 0 : avoids_cause ? 1 : gpu->host_link_share;
}

static int compare_numbers(double a, double b) {
    return isnan(a) || isnan(b) ? !isnan(a) - !isnan(b) : (a > b) - (a < b);
}

/* Zero for pairs that are alike in all but their limits. */
static int compare_kinds(const PeerPair *a, const PeerPair *b) {
    const int differences[] = {(int)a->distance - (int)b->distance,
                               (int)a->copy->path.flow.route - (int)b->copy->path.flow.route,
                               (int)a->models[0] - (int)b->models[0], (int)a->models[1] - (int)b->models[1]};
    FOR_EACH(difference, differences, COUNT_OF(differences)) {
        if (*difference != 0) {
            return *difference;
        }
    }
    return 0;
}

static int compare_by_kind_and_limit(const void *a, const void *b) {
    const PeerPair *const left = *(PeerPair *const *)a;
    const PeerPair *const right = *(PeerPair *const *)b;
    const int order = compare_kinds(left, right);
    return order != 0 ? order : compare_numbers(left->copy->limit, right->copy->limit);
}

static int compare_by_rate(const void *a, const void *b) {
    return compare_numbers(rate_of((*(PeerPair *const *)a)->copy), rate_of((*(PeerPair *const *)b)->copy));
}

static void group_like_pairs(PeerPair **sorted, size_t count) {
    qsort(sorted, count, sizeof(PeerPair *), compare_by_kind_and_limit);
    for (size_t first = 0, end = 0; first < count; first = end) {
        end = first + 1;
        while (end < count && compare_kinds(sorted[first], sorted[end]) == 0 &&
               same_limit(sorted[first]->copy->limit, sorted[end]->copy->limit)) {
            end++;
        }
        qsort(sorted + first, end - first, sizeof(PeerPair *), compare_by_rate);
        for (size_t i = first; i < end; i++) {
            sorted[i]->like = sorted + first;
            sorted[i]->like_count = end - first;
            sorted[i]->rank = i - first;
        }
    }
}

/* An output may hold only copies that ran both ways at once. Each way then gets about what it would alone. */
static TransferResult *copy_of_pair(const Report *report, Endpoint from, Endpoint to) {
    TransferResult *best = judged_copy(report, from, to);
    if (best != NULL || !report_is_imported(report)) {
        return best;
    }
    FOR_EACH_ON_PATH(copy, report, from, to) {
        const Path *const path = &copy->path;
        if (result_is_ok(copy) && path->mode.metric == METRIC_RATE &&
            transfer_is_large_enough(report, copy) &&
            (best == NULL || (path->flow.route != best->path.flow.route ? path->flow.route == ROUTE_DIRECT
                                                                        : rate_of(copy) > rate_of(best)))) {
            best = copy;
        }
    }
    return best;
}

PeerMatrix peer_matrix_new(CheckContext *context) {
    Report *const report = context->report;
    const size_t count = report->device_count;
    const PeerMatrix matrix = {report, count, allocate(count * count, sizeof(PeerPair)),
                               allocate(count * count, sizeof(PeerPair *))};
    /* A GPU that is not judged is not even like itself, and so gets `count`. */
    size_t models[DEVICE_MAX] = {0};
    for (size_t i = 0; i < count; i++) {
        while (models[i] < count && !gpus_are_alike(&report->devices[i], &report->devices[models[i]])) {
            models[i]++;
        }
    }
    size_t judged = 0;
    for (size_t i = 0; i < count * count; i++) {
        const size_t from = i / count;
        const size_t to = i % count;
        PeerPair pair = {.models = {models[from], models[to]}};
        if (from == to || models[from] == count || models[to] == count ||
            (pair.copy = copy_of_pair(report, gpu_endpoint(from), gpu_endpoint(to))) == NULL) {
            continue;
        }
        pair.distance = distance_between(report, &pair.copy->path.flow);
        pair.allowance =
            fmin(allowance_for(&context->gpus[from], &pair), allowance_for(&context->gpus[to], &pair));
        context->gpus[from].pairs_skipped = context->gpus[to].pairs_skipped = NULL;
        pair.copy->base.explained |= pair.allowance < 1;
        if (pair.allowance > 0) {
            matrix.pairs[i] = pair;
            matrix.sorted[judged++] = &matrix.pairs[i];
        }
    }
    group_like_pairs(matrix.sorted, judged);
    return matrix;
}

void peer_matrix_free(PeerMatrix *matrix) {
    free(matrix->pairs);
    free(matrix->sorted);
}

/* The rate at `index` of the like pairs that remain when those at the rising ranks `left_out` are taken away.
 */
static double rate_at(const PeerPair *pair, size_t index, const double *left_out, size_t count) {
    for (size_t i = 0; i < count && left_out[i] <= (double)index; i++) {
        index++;
    }
    return rate_of(pair->like[index]->copy);
}

Summary rates_of_like_pairs(const PeerMatrix *matrix, const PeerPair *pair, Endpoint avoided) {
    const Flow *const flow = &pair->copy->path.flow;
    double left_out[2 * DEVICE_MAX];
    size_t count = 0;
    for (size_t i = 0; i < (is_gpu(avoided) ? 2 * matrix->count : 2); i++) {
        const PeerPair *const other = is_gpu(avoided)
                                          ? peer_pair(matrix, avoided.index, i / 2, i % 2 == 0)
                                          : peer_pair(matrix, flow->from.index, flow->to.index, i == 0);
        if (other->like == pair->like) {
            left_out[count++] = (double)other->rank;
        }
    }
    sort_doubles(left_out, count);
    const size_t rest = pair->like_count - count;
    Summary summary = summarise(NULL, 0);
    if (rest > 0) {
        summary.median =
            (rate_at(pair, (rest - 1) / 2, left_out, count) + rate_at(pair, rest / 2, left_out, count)) / 2;
        summary.p95 = rate_at(pair, (size_t)divide_up(rest * 95, 100) - 1, left_out, count);
    }
    return summary;
}
