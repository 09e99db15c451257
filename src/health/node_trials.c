/* Names the nodes that the trials of --find-slow show to be slow or broken, and none of their partners. */
#include "health/job.h"
#include "model/node_search.h"

#include <stdlib.h>

static void report_node(Report *report, const SearchState *state, size_t index, double usual_network) {
    const JobNode *const node = &report->job.nodes[index];
    const NodeStanding *const standing = &state->nodes[index];
    const NodeTrial *const trial = standing->evidence;
    const bool is_alone = standing->state == NODE_BAD_ALONE;
    const Label company =
        is_alone ? label("over its own GPUs")
                 : label("with a sound node, in %u trial%s", standing->strikes, plural(standing->strikes));
    const char *verb = NULL;
    Finding *finding = NULL;
    if (trial->cause != CAUSE_NONE) {
        const FindingCode code = code_for_cause(trial->cause, &verb);
        finding = report_add_finding(report, code, HOST, HOST, "The all-reduce of %s %s %s: %s.", node->name,
                                     verb, company.text, trial->reason);
    } else {
        finding = report_add_finding(
            report,
            node->is_busy      ? FINDING_GPU_IN_USE
            : node->lacks_cpus ? FINDING_CPUS_BOUND
                               : FINDING_NODE_SLOW,
            HOST, HOST, "The all-reduce of %s reaches %.1f GB/s %s, where sound %s reach %.1f.%s", node->name,
            trial->value, company.text, is_alone ? "nodes" : "pairs",
            is_alone ? state->sound_alone : state->sound_paired,
            node->is_busy ? " A GPU of it was busy with other work." : "");
    }
    text_assign(&finding->host, "%s", node->name);
    if (!is_alone && usual_network > 0 && !(node->network_limit >= usual_network)) {
        text_extend(&finding->message, " Its active NICs carry %.1f GB/s, and the others' %.1f.",
                    node->network_limit > 0 ? node->network_limit : 0, usual_network);
    }
    add_nccl_causes(finding, &report->job, node);
}

static bool is_blamed(const SearchState *state, int32_t node) {
    return node != NO_JOB_NODE && state->nodes[node].state > NODE_CLEARED;
}

/* A pair that failed is a fault even where neither node did so again. Each cause gets one finding. */
static void report_pairs(Report *report, const SearchState *state) {
    const CollectiveJob *const job = &report->job;
    const NodeTrial *firsts[CAUSE_COUNT] = {NULL};
    size_t counts[CAUSE_COUNT] = {0};
    FOR_EACH(trial, job->trials, job->trial_count) {
        if (trial_is_valid(job, trial) && trial->second != NO_JOB_NODE && !is_blamed(state, trial->first) &&
            !is_blamed(state, trial->second) && counts[trial->cause]++ == 0) {
            firsts[trial->cause] = trial;
        }
    }
    for (Cause cause = CAUSE_NONE + 1; cause < CAUSE_COUNT; cause++) {
        const NodeTrial *const trial = firsts[cause];
        const char *verb = NULL;
        const FindingCode code = code_for_cause(cause, &verb);
        if (trial != NULL) {
            text_assign(&report_add_finding(
                             report, code, HOST, HOST, "The pair of %s and %s %s%s: %s.",
                             job->nodes[trial->first].name, job->nodes[trial->second].name, verb,
                             counts[cause] > 1 ? label(", as did %zu more", counts[cause] - 1).text : "",
                             trial->reason)
                             ->advice,
                        "The trials single out neither node. Look at the network between them, and at NCCL's "
                        "settings.");
        }
    }
}

static bool is_undecided(const CollectiveJob *job, const JobNode *node, const void *context) {
    return node->left_out && ((const SearchState *)context)->nodes[node - job->nodes].state == NODE_UNDECIDED;
}

const char *check_node_trials(CheckContext *context) {
    Report *const report = context->report;
    const CollectiveJob *const job = &report->job;
    if (job->trial_count == 0) {
        return NOT_APPLICABLE;
    }
    const SearchState state = search_assess(job);
    const double usual_network = usual_network_limit(job);
    for (size_t i = 0; i < job->node_count; i++) {
        if (state.nodes[i].state == NODE_BAD_ALONE || state.nodes[i].state == NODE_BAD_IN_PAIRS) {
            report_node(report, &state, i, usual_network);
        }
    }
    report_pairs(report, &state);
    char *const undecided = list_job_nodes(job, is_undecided, &state);
    if (undecided[0] != '\0') {
        text_assign(&report_add_finding(report, FINDING_UNCHECKED, HOST, HOST,
                                        "The trials neither clear nor blame %s.", undecided)
                         ->advice,
                    "Run them again beside nodes that are known to be sound.");
    }
    free(undecided);
    free(state.nodes);
    return NULL;
}
