/* Findings from copies between GPUs. Slow paths are first marked, then blamed on as few GPUs as explain them.
 */
#include "health/health.h"
#include "model/gpu_models.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* With the topology unknown, a slow pair is an outlier only if it is rare, and far slower: whole classes of
 * pairs are slow by design in a mesh, or across sockets. */
#define RARE_SHARE_OF_PAIRS 0.2
#define RARE_PAIR_SHARE 0.3

typedef enum { DISTANCE_UNKNOWN, DISTANCE_NVLINK, DISTANCE_SWITCH, DISTANCE_NODE, DISTANCE_SOCKETS } Distance;

typedef struct {
    Result *result; /* NULL if there is nothing to judge */
    Distance distance;
    bool is_slow;
    FindingCode code;
    Label measure;
} Pair;

typedef struct {
    Case *trial;
    End count;
    Pair *pairs;
} Mesh;

static Pair *pair_at(const Mesh *mesh, End from, End to) {
    return &mesh->pairs[from * mesh->count + to];
}

static const char *root_port(const Device *device) {
    const json_t *const bridges = json_object_get(device->details, "bridges");
    return json_get_text(json_array_get(bridges, json_array_size(bridges) - 1), "pci");
}

static Distance distance_between(const Report *report, const Flow *flow) {
    const Device *const from = &report->devices[flow->from];
    const Device *const to = &report->devices[flow->to];
    if (flow->route == ROUTE_DIRECT && nvlink_limit(report, flow->from, flow->to) > 0) {
        return DISTANCE_NVLINK;
    }
    if (root_port(from)[0] == '\0' || root_port(to)[0] == '\0' || isnan(pcie_rate(from->links.loaded))) {
        return DISTANCE_UNKNOWN;
    }
    if (strcmp(root_port(from), root_port(to)) == 0) {
        return DISTANCE_SWITCH;
    }
    return from->numa_node == to->numa_node ? DISTANCE_NODE : DISTANCE_SOCKETS;
}

/* A path over PCIe is as slow as either GPU's link, which may have its finding already. */
static bool is_explained(const Case *trial, const Pair *pair, End end) {
    const bool avoids_trouble = pair->distance == DISTANCE_NVLINK ||
                                (trial->link_is_sound[end] && pair->result->path.flow.route == ROUTE_DIRECT);
    return trial->peers_explained[end] || (trial->host_explained[end] && !avoids_trouble);
}

static void gather_pairs(const Mesh *mesh) {
    const Report *const report = mesh->trial->report;
    for (End i = 0; i < mesh->count * mesh->count; i++) {
        const End from = i / mesh->count;
        const End to = i % mesh->count;
        const Device *const ends[] = {&report->devices[from], &report->devices[to]};
        Pair pair = {0};
        if (from != to && gpu_is_judged(ends[0]) && gpu_is_judged(ends[1]) && !gpu_is_slice(ends[0]) &&
            !gpu_is_slice(ends[1])) {
            pair.result = judged_figure(report, from, to);
        }
        if (pair.result != NULL) {
            pair.distance = distance_between(report, &pair.result->path.flow);
        }
        if (pair.result != NULL && !is_explained(mesh->trial, &pair, from) &&
            !is_explained(mesh->trial, &pair, to)) {
            mesh->pairs[i] = pair;
        }
    }
}

static bool are_alike(const Report *report, const Pair *a, const Pair *b) {
    if (b->result == NULL || a->distance != b->distance) {
        return false;
    }
    const Flow *const flows[] = {&a->result->path.flow, &b->result->path.flow};
    return flows[0]->route == flows[1]->route && same_limit(a->result->limit, b->result->limit) &&
           gpus_are_alike(&report->devices[flows[0]->from], &report->devices[flows[1]->from]) &&
           gpus_are_alike(&report->devices[flows[0]->to], &report->devices[flows[1]->to]);
}

static bool touches(const Pair *pair, End end) {
    return pair->result->path.flow.from == end || pair->result->path.flow.to == end;
}

/* Of the like pairs that keep clear of `avoided`. The reverse path is left to the check on symmetry. */
static Summary rates_of_like_pairs(const Mesh *mesh, const Pair *pair, End avoided) {
    const Flow *const flow = &pair->result->path.flow;
    double *const rates = allocate((size_t)mesh->count * (size_t)mesh->count, sizeof *rates);
    size_t count = 0;
    for (const Pair *other = mesh->pairs; other < mesh->pairs + (ptrdiff_t)mesh->count * mesh->count;
         other++) {
        if (are_alike(mesh->trial->report, pair, other) &&
            !(touches(other, flow->from) && touches(other, flow->to)) && !touches(other, avoided)) {
            rates[count++] = other->result->summary.median;
        }
    }
    const Summary summary = summarise(rates, count);
    free(rates);
    return summary;
}

static void mark(Pair *pair, FindingCode code, Label measure) {
    pair->is_slow = true;
    pair->code = code;
    pair->measure = measure;
}

static void mark_by_physics(const Mesh *mesh, Pair *pair) {
    const Report *const report = mesh->trial->report;
    const Flow *const flow = &pair->result->path.flow;
    const double rate = pair->result->summary.median;
    const bool is_encrypted = report->confidential && pair->distance != DISTANCE_NVLINK;
    const double share = is_encrypted ? NAN : rate / pair->result->limit;
    const Result *const staged = evidence_for(report, flow->from, flow->to, METHOD_ENGINE, ROUTE_STAGED);
    const Label of_limit = label("%.0f%% of the limit of %.1f", 100 * share, pair->result->limit);
    const bool is_near = pair->distance == DISTANCE_SWITCH || pair->distance == DISTANCE_NODE;
    /* In a switch's absence, PCIe peers go through the root complex, and those differ from port to port. */
    const bool has_twins = pair->distance == DISTANCE_NVLINK ||
                           (pair->distance == DISTANCE_SWITCH && flow->route == ROUTE_DIRECT);
    const double best = pair->distance != DISTANCE_UNKNOWN ? rates_of_like_pairs(mesh, pair, HOST).p95 : NAN;
    if (staged != NULL && flow->route == ROUTE_DIRECT &&
        rate < staged->summary.median * DIRECT_TO_STAGED_SHARE) {
        mark(pair, FINDING_DIRECT_BELOW_STAGED,
             label("but %.1f when staged through the host", staged->summary.median));
    } else if (flow->route == ROUTE_DIRECT && share < (pair->distance == DISTANCE_NVLINK ? FAIL_SHARE
                                                       : is_near ? PCIE_PEER_FAIL_SHARE
                                                                 : 0)) {
        mark(pair, FINDING_PEER_SLOW, of_limit);
    } else if (rate < best * (has_twins ? ODD_SHARE : ODD_SHARE_ACROSS_TOPOLOGY)) {
        mark(pair, FINDING_ODD_ONE_OUT, label("where a like pair gives %.1f", best));
    } else if (share < (pair->distance == DISTANCE_NVLINK ? LINK_WARN_SHARE : PCIE_PEER_FAIL_SHARE)) {
        mark(pair, FINDING_PEER_LOW, of_limit);
    }
}

static Pair *line_at(const Mesh *mesh, End end, End other, bool outward) {
    return outward ? pair_at(mesh, end, other) : pair_at(mesh, other, end);
}

/* With the topology unknown: a row or column that is slow throughout, against the pairs without that GPU. */
static void mark_line(const Mesh *mesh, End end, bool outward) {
    const GpuModel *const model = gpu_model_of(&mesh->trial->report->devices[end]);
    double typical = NAN;
    End slow = 0;
    for (End other = 0; other < mesh->count; other++) {
        const Pair *const pair = line_at(mesh, end, other, outward);
        if (pair->result == NULL) {
            continue;
        }
        typical = pair->distance == DISTANCE_UNKNOWN ? rates_of_like_pairs(mesh, pair, end).median : NAN;
        /* A card that lacks its neighbours' bridge is not slow. */
        const bool lacks_bridge = model != NULL && model->bridged && typical > pcie_rate(model->link);
        if (!(pair->result->summary.median < typical * ODD_SHARE_ACROSS_TOPOLOGY) || lacks_bridge) {
            return;
        }
        slow++;
    }
    for (End other = 0; other < mesh->count && slow > 1; other++) {
        Pair *const pair = line_at(mesh, end, other, outward);
        if (pair->result != NULL && !pair->is_slow) {
            mark(pair, FINDING_ODD_ONE_OUT, label("where other pairs give %.1f", typical));
        }
    }
}

static void mark_rare_pairs(const Mesh *mesh) {
    const End cells = mesh->count * mesh->count;
    double *const typical = allocate((size_t)cells, sizeof *typical); /* for the outliers only */
    End judged = 0;
    End outliers = 0;
    for (End i = 0; i < cells; i++) {
        const Pair *const pair = &mesh->pairs[i];
        if (pair->result != NULL && pair->distance == DISTANCE_UNKNOWN && !pair->is_slow) {
            const double median = rates_of_like_pairs(mesh, pair, HOST).median;
            typical[i] = pair->result->summary.median < median * RARE_PAIR_SHARE ? median : 0;
            outliers += typical[i] > 0;
            judged++;
        }
    }
    for (End i = 0; i < cells && outliers <= judged * RARE_SHARE_OF_PAIRS; i++) {
        if (typical[i] > 0) {
            mark(&mesh->pairs[i], FINDING_ODD_ONE_OUT, label("where other pairs give %.1f", typical[i]));
        }
    }
    free(typical);
}

static bool is_worse(const Pair *a, const Pair *b) {
    const Severity severities[] = {finding_kinds[a->code].severity, finding_kinds[b->code].severity};
    return severities[0] != severities[1] ? severities[0] > severities[1]
                                          : a->result->summary.median < b->result->summary.median;
}

/* One finding for the slow paths that touch both GPUs, where HOST stands for any; and takes them out. */
static void blame(const Mesh *mesh, End one, End other) {
    Report *const report = mesh->trial->report;
    const Pair *worst = NULL;
    End count = 0;
    for (Pair *pair = mesh->pairs; pair < mesh->pairs + (ptrdiff_t)mesh->count * mesh->count; pair++) {
        if (pair->is_slow && (one == HOST || touches(pair, one)) && (other == HOST || touches(pair, other))) {
            worst = worst == NULL || is_worse(pair, worst) ? pair : worst;
            pair->result->suspect = finding_kinds[pair->code].severity == SEVERITY_FAIL;
            pair->is_slow = false;
            count++;
        }
    }
    if (worst == NULL) {
        return;
    }
    const Flow *const flow = &worst->result->path.flow;
    char lead[160] = "";
    if (other == HOST) {
        TEXT_SET(lead,
                 one == HOST ? "%sAll %d paths between GPUs are slow; at worst, "
                             : "%s is slow on %d paths with its peers; at worst, ",
                 one == HOST ? "" : gpu_title(report, one).text, count);
    }
    report_add_finding(report, worst->code, one, other, "%s%s -> %s gets %.1f GB/s %s, %s%s.%s", lead,
                       gpu_title(report, flow->from).text, gpu_title(report, flow->to).text,
                       worst->result->summary.median, route_names[flow->route], worst->measure.text,
                       other != HOST && count > 1 ? "; the way back is slow too" : "",
                       causes_between(report, flow->from, flow->to).text);
}

/* Whether all of a GPU's paths one way, or with HOST all paths, are slow. A single pair points at neither
 * end. */
static bool is_slow_throughout(const Mesh *mesh, End end, bool outward) {
    End slow = 0;
    for (End i = 0; i < mesh->count * mesh->count; i++) {
        if (mesh->pairs[i].result != NULL &&
            (end == HOST || end == (outward ? i / mesh->count : i % mesh->count))) {
            if (!mesh->pairs[i].is_slow) {
                return false;
            }
            slow++;
        }
    }
    return slow > (end == HOST ? 2 : 1);
}

static bool is_slow_between(const Mesh *mesh, End one, End other) {
    return pair_at(mesh, one, other)->is_slow || pair_at(mesh, other, one)->is_slow;
}

/* Whether it is slow with several peers that are slow with no other. Its remaining pairs may have had nothing
 * to be compared with. */
static bool is_common_end(const Mesh *mesh, End end) {
    End peers = 0;
    for (End peer = 0; peer < mesh->count; peer++) {
        if (!is_slow_between(mesh, end, peer)) {
            continue;
        }
        for (End third = 0; third < mesh->count; third++) {
            if (third != end && is_slow_between(mesh, peer, third)) {
                return false;
            }
        }
        peers++;
    }
    return peers > 1;
}

static void share_out_blame(const Mesh *mesh) {
    if (is_slow_throughout(mesh, HOST, true)) {
        blame(mesh, HOST, HOST);
    }
    bool is_culprit[DEVICE_MAX];
    for (End end = 0; end < mesh->count; end++) {
        is_culprit[end] = is_slow_throughout(mesh, end, true) || is_slow_throughout(mesh, end, false) ||
                          is_common_end(mesh, end);
    }
    for (End end = 0; end < mesh->count; end++) {
        if (is_culprit[end]) {
            blame(mesh, end, HOST);
        }
    }
    for (End from = 0; from < mesh->count; from++) {
        for (End to = 0; to < mesh->count; to++) {
            if (pair_at(mesh, from, to)->is_slow) {
                blame(mesh, from, to);
            }
        }
    }
}

void judge_peers(Case *trial) {
    Mesh mesh = {trial, (End)trial->report->device_count, NULL};
    const End cells = mesh.count * mesh.count;
    mesh.pairs = allocate((size_t)cells, sizeof *mesh.pairs);
    gather_pairs(&mesh);
    for (End i = 0; i < cells; i++) {
        if (mesh.pairs[i].result != NULL) {
            mark_by_physics(&mesh, &mesh.pairs[i]);
        }
    }
    for (End end = 0; end < mesh.count; end++) {
        mark_line(&mesh, end, true);
        mark_line(&mesh, end, false);
    }
    mark_rare_pairs(&mesh);
    share_out_blame(&mesh);
    free(mesh.pairs);
}
