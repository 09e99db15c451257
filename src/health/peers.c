/* Checks the copies between GPUs. It marks the slow pairs, and peer_blame.c turns the marks into findings. */
#include "health/peer_matrix.h"
#include "model/gpu_models.h"

#include <math.h>

/* With the topology unknown, a slow pair is an outlier only if it is rare, and far slower: whole classes of
 * pairs are slow by design in a mesh, or across sockets. */
#define RARE_SHARE_OF_PAIRS 0.2
#define RARE_PAIR_SHARE 0.3

static void mark(PeerPair *pair, FindingCode code, Label measure) {
    pair->is_slow = true;
    pair->code = code;
    pair->measure = measure;
}

static void mark_by_topology(const PeerMatrix *matrix, PeerPair *pair) {
    const Report *const report = matrix->report;
    const Flow *const flow = &pair->copy->path.flow;
    const double rate = rate_of(pair->copy);
    const bool direct = flow->route == ROUTE_DIRECT;
    const bool by_nvlink = pair->distance == DISTANCE_NVLINK;
    const double share = report->host.confidential && !by_nvlink ? NAN : rate / pair->copy->limit;
    const double staged = rate_of(best_copy(report, flow->from, flow->to, METHOD_ENGINE, ROUTE_STAGED));
    const Label of_limit = label("%.0f%% of the limit of %.1f", 100 * share, pair->copy->limit);
    const bool is_near = pair->distance == DISTANCE_SWITCH || pair->distance == DISTANCE_NODE;
    /* Without a switch, PCIe peers go through the root complex, which differs from port to port. */
    const bool has_twins = by_nvlink || (pair->distance == DISTANCE_SWITCH && direct);
    const double best =
        pair->distance != DISTANCE_UNKNOWN ? rates_of_like_pairs(matrix, pair, NO_ENDPOINT).p95 : NAN;
    if (direct && rate < staged * DIRECT_TO_STAGED_SHARE) {
        mark(pair, FINDING_DIRECT_BELOW_STAGED, label("but %.1f when staged through the host", staged));
    } else if (direct && share < (by_nvlink ? FAIL_SHARE : is_near ? PCIE_PEER_SOUND_SHARE : 0)) {
        mark(pair, FINDING_PEER_SLOW, of_limit);
    } else if (rate < best * (has_twins ? ODD_SHARE : ODD_SHARE_ACROSS_TOPOLOGY)) {
        mark(pair, FINDING_ODD_ONE_OUT, label("where a like pair gives %.1f", best));
    } else if (share < (by_nvlink ? LINK_SOUND_SHARE : PCIE_PEER_SOUND_SHARE)) {
        mark(pair, FINDING_PEER_LOW, of_limit);
    }
}

/* With the topology unknown, marks a row or column that is slow throughout against the pairs without that
 * GPU. */
static void mark_line(const PeerMatrix *matrix, size_t gpu, bool outward) {
    const GpuModel *const model = gpu_model_of(&matrix->report->devices[gpu]);
    double typical = NAN;
    size_t slow = 0;
    for (size_t other = 0; other < matrix->count; other++) {
        const PeerPair *const pair = peer_pair(matrix, gpu, other, outward);
        if (pair->copy == NULL) {
            continue;
        }
        typical = pair->distance == DISTANCE_UNKNOWN
                      ? rates_of_like_pairs(matrix, pair, gpu_endpoint(gpu)).median
                      : NAN;
        /* A card that lacks its neighbours' bridge is not slow. */
        const bool lacks_bridge = model != NULL && model->bridged && typical > pcie_rate(model->link);
        if (!(rate_of(pair->copy) < typical * ODD_SHARE_ACROSS_TOPOLOGY) || lacks_bridge) {
            return;
        }
        slow++;
    }
    for (size_t other = 0; other < matrix->count && slow > 1; other++) {
        PeerPair *const pair = peer_pair(matrix, gpu, other, outward);
        if (pair->copy != NULL && !pair->is_slow) {
            mark(pair, FINDING_ODD_ONE_OUT, label("where other pairs give %.1f", typical));
        }
    }
}

/* The median of the like pairs, for a pair of unknown distance that is not yet marked; otherwise 0. */
static double typical_rate(const PeerMatrix *matrix, const PeerPair *pair) {
    return pair->copy != NULL && pair->distance == DISTANCE_UNKNOWN && !pair->is_slow
               ? rates_of_like_pairs(matrix, pair, NO_ENDPOINT).median
               : 0;
}

static void mark_rare_pairs(const PeerMatrix *matrix) {
    uint32_t judged = 0;
    uint32_t outliers = 0;
    FOR_EACH(pair, matrix->pairs, matrix->count * matrix->count) {
        const double typical = typical_rate(matrix, pair);
        judged += typical != 0;
        outliers += rate_of(pair->copy) < typical * RARE_PAIR_SHARE;
    }
    FOR_EACH(pair, matrix->pairs,
             outliers <= judged * RARE_SHARE_OF_PAIRS ? matrix->count * matrix->count : 0) {
        const double typical = typical_rate(matrix, pair);
        if (rate_of(pair->copy) < typical * RARE_PAIR_SHARE) {
            mark(pair, FINDING_ODD_ONE_OUT, label("where other pairs give %.1f", typical));
        }
    }
}

const char *check_peer_rates(CheckContext *context) {
    PeerMatrix matrix = peer_matrix_new(context);
    FOR_EACH(pair, matrix.pairs, matrix.count * matrix.count) {
        if (pair->copy != NULL) {
            mark_by_topology(&matrix, pair);
        }
    }
    size_t selected = 0;
    for (size_t gpu = 0; gpu < matrix.count; gpu++) {
        mark_line(&matrix, gpu, true);
        mark_line(&matrix, gpu, false);
        selected += unmet_gpu_need(&matrix.report->devices[gpu], NEEDS_SELECTED | NEEDS_DISCRETE) == NULL;
    }
    mark_rare_pairs(&matrix);
    report_slow_pairs(&matrix);
    peer_matrix_free(&matrix);
    return selected < 2 ? NOT_APPLICABLE : "no copy to another GPU could be judged";
}
