/* Checks the copies between GPUs. It marks the slow pairs, and peer_blame.c turns the marks into findings. */
#include "health/peer_matrix.h"
#include "model/limits.h"

#include <math.h>
#include <string.h>

/* With the topology unknown, a slow pair is an outlier only if it is rare, and far slower: whole classes of
 * pairs are slow by design in a mesh, or across sockets. */
#define RARE_SHARE_OF_PAIRS 0.2
#define RARE_PAIR_SHARE 0.3

static void mark(PeerPair *pair, FindingCode code, Label measure) {
    pair->is_slow = true;
    pair->code = code;
    pair->measure = measure;
}

/* Whether NVLinks are seen to join the two modules. A link whose far end is hidden proves nothing. */
static bool are_joined_modules(const Device *from, const Device *to) {
    bool joined = reaches_nvlink_switch(&from->links) && reaches_nvlink_switch(&to->links);
    FOR_EACH(link, from->links.nvlinks, gpu_is_module(from) ? from->links.nvlink_count : 0) {
        joined = joined ||
                 (link->active && to->pci.text[0] != '\0' && strcmp(link->far_pci.text, to->pci.text) == 0);
    }
    return joined;
}

static bool has_lost_access(const Report *report, const Path *path) {
    const Device *const from = report_device(report, path->flow.from);
    const Device *const to = report_device(report, path->flow.to);
    return path->flow.route == ROUTE_STAGED && api_can(path->mode.api, API_USES_NVLINK) &&
           !report->host.confidential && !device_reaches(from, to, path->mode.api) &&
           are_joined_modules(from, to) && nvlink_limit(report, from->id, to->id) > 0;
}

/* Where no limit is known, a module's model still says what its NVLinks carry, and any link beats part of
 * Gen3 x16. */
static void mark_by_model(const Report *report, PeerPair *pair, double rate) {
    const Device *const from = report_device(report, pair->copy->path.flow.from);
    const GpuModel *const model = gpu_model_of(from);
    /* Older modules are joined in meshes, where a pair has only some of the links. */
    const bool by_nvlink = gpu_is_module(from) && model->nvlinks >= SWITCHED_NVLINKS &&
                           pair->models[0] == pair->models[1] && pair->copy->path.flow.route == ROUTE_DIRECT;
    /* An output with few GPUs may come from a board without a switch. */
    const uint32_t peers =
        report_is_imported(report) && report->device_count <= 1 + MESH_PEERS ? MESH_PEERS : 1;
    const double link = fmin(host_link_limit(from), model != NULL ? pcie_rate(model->link) : NAN);
    const double full = by_nvlink ? (double)(model->nvlinks * model->nvlink_rate) / peers
                                  : fmin(link, pcie_rate((PcieLink){3, 16}));
    if (rate < full * (by_nvlink ? LINK_SOUND_SHARE : PCIE_PEER_SOUND_SHARE)) {
        mark(pair, FINDING_PEER_LOW,
             label("%.0f%% of the %.1f that %s", 100 * rate_of(pair->copy) / full, full,
                   by_nvlink ? "its model's NVLinks should carry" : "its link should carry at least"));
    }
}

static void mark_by_topology(const PeerMatrix *matrix, PeerPair *pair) {
    const Report *const report = matrix->report;
    const Flow *const flow = &pair->copy->path.flow;
    const double rate = rate_of(pair->copy) / pair->allowance;
    const bool direct = flow->route == ROUTE_DIRECT;
    const bool by_nvlink = pair->distance == DISTANCE_NVLINK;
    const bool is_encrypted = report->host.confidential && !by_nvlink;
    const double share = is_encrypted ? NAN : rate / pair->copy->limit;
    const double staged =
        direct ? rate_of(best_copy(report, flow->from, flow->to, METHOD_ENGINE, ROUTE_STAGED)) : NAN;
    const bool loses_to_staged = rate < staged * DIRECT_TO_STAGED_SHARE;
    const Label of_staged = label("but %.1f when staged through the host", staged);
    const Label of_limit = label("%.0f%% of the limit of %.1f", 100 * rate_of(pair->copy) / pair->copy->limit,
                                 pair->copy->limit);
    /* Other direct paths go through a CPU. Sound CPUs carry them badly, and differently from port to port. */
    const bool avoids_cpu = by_nvlink || (pair->distance == DISTANCE_SWITCH && direct);
    const double best =
        pair->distance != DISTANCE_UNKNOWN ? rates_of_like_pairs(matrix, pair, NO_ENDPOINT).p95 : NAN;
    if (has_lost_access(report, &pair->copy->path)) {
        mark(pair, FINDING_PEER_ACCESS_LOST, label("with no peer access although NVLinks join them"));
    } else if (loses_to_staged && (avoids_cpu || report_is_imported(report))) {
        mark(pair, FINDING_DIRECT_BELOW_STAGED, of_staged);
    } else if (avoids_cpu && share < (by_nvlink ? FAIL_SHARE : PCIE_PEER_SOUND_SHARE)) {
        mark(pair, FINDING_PEER_SLOW, of_limit);
    } else if (rate < best * (avoids_cpu ? ODD_SHARE : ODD_SHARE_ACROSS_TOPOLOGY)) {
        mark(pair, FINDING_ODD_ONE_OUT, label("where a like pair gives %.1f", best));
    } else if (loses_to_staged) {
        mark(pair, FINDING_PEER_LOW, of_staged);
    } else if (share < (by_nvlink ? LINK_SOUND_SHARE : PCIE_PEER_SOUND_SHARE)) {
        mark(pair, FINDING_PEER_LOW, of_limit);
    } else if (isnan(share) && !is_encrypted) {
        mark_by_model(report, pair, rate);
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
        const bool lacks_bridge =
            model != NULL && model->form == FORM_BRIDGED && typical > pcie_rate(model->link);
        if (!(rate_of(pair->copy) < typical * ODD_SHARE_ACROSS_TOPOLOGY * pair->allowance) || lacks_bridge) {
            return;
        }
        slow++;
    }
    for (size_t other = 0; other < matrix->count && slow > 1; other++) {
        PeerPair *const pair = peer_pair(matrix, gpu, other, outward);
        if (pair->copy != NULL && !pair_has_failed(pair)) {
            mark(pair, FINDING_ODD_ONE_OUT, label("where other pairs give %.1f", typical));
        }
    }
}

/* The median of the like pairs, for a pair of unknown distance that has not yet failed; otherwise 0. */
static double typical_rate(const PeerMatrix *matrix, const PeerPair *pair) {
    return pair->copy != NULL && pair->distance == DISTANCE_UNKNOWN && !pair_has_failed(pair)
               ? rates_of_like_pairs(matrix, pair, NO_ENDPOINT).median
               : 0;
}

static void mark_rare_pairs(const PeerMatrix *matrix) {
    uint32_t judged = 0;
    uint32_t outliers = 0;
    FOR_EACH(pair, matrix->pairs, matrix->count * matrix->count) {
        const double typical = typical_rate(matrix, pair);
        judged += typical != 0;
        outliers += rate_of(pair->copy) < typical * RARE_PAIR_SHARE * pair->allowance;
    }
    FOR_EACH(pair, matrix->pairs,
             outliers <= judged * RARE_SHARE_OF_PAIRS ? matrix->count * matrix->count : 0) {
        const double typical = typical_rate(matrix, pair);
        if (rate_of(pair->copy) < typical * RARE_PAIR_SHARE * pair->allowance) {
            mark(pair, FINDING_ODD_ONE_OUT, label("where other pairs give %.1f", typical));
        }
    }
}

/* Why none of this GPU's pairs would be judged. GPUs are copied between only within one API. */
static const char *reason_to_skip(const Report *report, const Device *device) {
    const char *reason = NOT_APPLICABLE;
    FOR_EACH_DEVICE(peer, report) {
        if (peer != device && unmet_gpu_need(peer, NEEDS_CARD) == NULL &&
            device_first_api(peer) == device_first_api(device) &&
            (reason == NOT_APPLICABLE || (!gpu_is_busy(peer) && !gpu_is_slice(peer)))) {
            reason = gpu_is_slice(device) || gpu_is_slice(peer) ? excuses[EXCUSE_SLICE]
                     : gpu_is_busy(peer)                        ? excuses[EXCUSE_PEERS_BUSY]
                                         : "no copy to another GPU was large enough to judge";
        }
    }
    const char *const unmet = unmet_gpu_need(device, NEEDS_JUDGED_GPU);
    return reason != NOT_APPLICABLE && unmet != NULL ? unmet : reason;
}

const char *check_peer_rates(CheckContext *context) {
    FOR_EACH_DEVICE(device, context->report) {
        context->gpus[device->id.index].pairs_skipped = reason_to_skip(context->report, device);
    }
    PeerMatrix matrix = peer_matrix_new(context);
    FOR_EACH(pair, matrix.pairs, matrix.count * matrix.count) {
        if (pair->copy != NULL) {
            mark_by_topology(&matrix, pair);
        }
    }
    for (size_t gpu = 0; gpu < matrix.count; gpu++) {
        mark_line(&matrix, gpu, true);
        mark_line(&matrix, gpu, false);
    }
    mark_rare_pairs(&matrix);
    /* Failures are blamed first and alone, so that warnings all around cannot hide whose they are. */
    report_slow_pairs(&matrix, SEVERITY_FAIL);
    report_slow_pairs(&matrix, SEVERITY_WARN);
    peer_matrix_free(&matrix);
    return NULL;
}
