#include "model/node_search.h"

#include "util/statistics.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* One bad trial may have been a passing disturbance. */
#define TRIES_TO_BLAME 2
/* In a job this small, every pair of one round may hold a slow node, and all then look alike. */
#define SMALL_JOB_NODES 8
/* Different pairings that such a job begins with, and that any tries while no pair works. Four nodes have no
 * more. */
#define SURVEY_ROUNDS 3

bool trial_is_valid(const CollectiveJob *job, const NodeTrial *trial) {
    return trial->first >= 0 && (size_t)trial->first < job->node_count &&
           trial->second < (int32_t)job->node_count && trial->second != trial->first;
}

static double rate_in(const NodeTrial *trial) {
    return trial->cause == CAUSE_NONE && trial->value > 0 ? trial->value : 0;
}

/* What sound nodes reach, as long as a quarter of the nodes have had a sound trial. */
static double upper_quartile(double *rates, size_t count) {
    sort_doubles(rates, count);
    return count > 0 ? rates[count - 1 - (count - 1) / 4] : 0;
}

static bool nodes_are_alike(const JobNode *a, const JobNode *b) {
    return a->gpu_count == b->gpu_count && a->gpu_count > 0 && strcmp(a->gpus[0].name, b->gpus[0].name) == 0;
}

/* A node of the kind that most are of, if there is such a kind. */
static const JobNode *usual_node(const CollectiveJob *job) {
    const JobNode *usual = job->nodes;
    size_t lead = 0;
    FOR_EACH(node, job->nodes, job->node_count) {
        usual = lead == 0 ? node : usual;
        lead = node == usual || nodes_are_alike(node, usual) ? lead + 1 : lead - 1;
    }
    return usual;
}

/* Wrong data is gravest, then any other failure, and otherwise the best rate speaks for the node. */
static void add_evidence(NodeStanding *node, const NodeTrial *trial) {
    const NodeTrial *const old = node->evidence;
    if (old == NULL || trial->cause == CAUSE_CORRUPT ||
        (old->cause == CAUSE_NONE && (trial->cause != CAUSE_NONE || trial->value > old->value))) {
        node->evidence = trial;
    }
}

static void count_trials(const CollectiveJob *job, SearchState *state) {
    uint32_t last_pair_round = 0;
    FOR_EACH(trial, job->trials, job->trial_count) {
        if (!trial_is_valid(job, trial)) {
            continue;
        }
        state->rounds = MAX(state->rounds, trial->round);
        if (trial->second == NO_JOB_NODE) {
            NodeStanding *const node = &state->nodes[trial->first];
            node->best_alone = fmax(node->best_alone, rate_in(trial));
            node->tries_alone++;
            add_evidence(node, trial);
            continue;
        }
        state->pair_rounds += trial->round != last_pair_round;
        last_pair_round = trial->round;
        const int32_t ends[] = {trial->first, trial->second};
        for (size_t i = 0; i < COUNT_OF(ends); i++) {
            NodeStanding *const node = &state->nodes[ends[i]];
            node->best_paired = fmax(node->best_paired, rate_in(trial));
            node->tries_paired++;
            node->last_partner = ends[1 - i];
        }
    }
}

static void find_sound_rates(const CollectiveJob *job, const JobNode *usual, SearchState *state) {
    double *const alone = allocate(2 * job->node_count, sizeof *alone);
    double *const paired = alone + job->node_count;
    size_t alone_count = 0;
    size_t paired_count = 0;
    for (size_t i = 0; i < job->node_count; i++) {
        alone[alone_count] = state->nodes[i].best_alone;
        alone_count += state->nodes[i].best_alone > 0 && nodes_are_alike(&job->nodes[i], usual);
        paired[paired_count] = state->nodes[i].best_paired;
        paired_count += state->nodes[i].best_paired > 0;
    }
    state->sound_alone = upper_quartile(alone, alone_count);
    state->sound_paired = upper_quartile(paired, paired_count);
    free(alone);
}

static void count_strikes(const CollectiveJob *job, const SearchState *state) {
    FOR_EACH(trial, job->trials, job->trial_count) {
        const int32_t ends[] = {trial->first, trial->second};
        for (size_t i = 0; i < COUNT_OF(ends) && trial_is_valid(job, trial) && ends[1] != NO_JOB_NODE; i++) {
            NodeStanding *const node = &state->nodes[ends[i]];
            if ((node->state == NODE_UNDECIDED || node->state == NODE_BAD_IN_PAIRS) &&
                state->nodes[ends[1 - i]].state == NODE_CLEARED) {
                node->evidence = node->strikes++ > 0 ? node->evidence : NULL;
                node->state = NODE_BAD_IN_PAIRS;
                add_evidence(node, trial);
            }
        }
    }
}

SearchState search_assess(const CollectiveJob *job) {
    SearchState state = {.nodes = allocate(job->node_count, sizeof *state.nodes)};
    json_t *const failed = json_object();
    FOR_EACH(failure, job->failures, job->failure_count) {
        json_object_set_new_nocheck(failed, failure->host, json_true());
    }
    const JobNode *const usual = usual_node(job);
    count_trials(job, &state);
    find_sound_rates(job, usual, &state);
    for (size_t i = 0; i < job->node_count; i++) {
        NodeStanding *const node = &state.nodes[i];
        node->is_slow_alone = node->tries_alone > 0 && nodes_are_alike(&job->nodes[i], usual) &&
                              node->best_alone < TRIAL_SOUND_SHARE * state.sound_alone;
        if (job->nodes[i].gpu_count == 0 || json_object_get(failed, job->nodes[i].name) != NULL) {
            node->state = NODE_FAILED;
        } else if ((node->evidence != NULL && node->evidence->cause != CAUSE_NONE) ||
                   (node->is_slow_alone && node->tries_alone >= TRIES_TO_BLAME)) {
            node->state = NODE_BAD_ALONE;
        } else if (node->best_paired > 0 && node->best_paired >= TRIAL_SOUND_SHARE * state.sound_paired) {
            node->state = NODE_CLEARED;
        }
    }
    json_decref(failed);
    count_strikes(job, &state);
    return state;
}

typedef struct {
    int32_t *items;
    size_t count;
} NodeList;

static void add_trial(CollectiveJob *job, const SearchState *state, int32_t first, int32_t second) {
    NodeTrial *const trial = APPEND_RECORD(job->trials, job->trial_count, node_trial_fields);
    trial->round = state->rounds + 1;
    trial->first = first;
    trial->second = second;
}

/* One round of a round-robin tournament, so that no two meet again. With an odd count, one sits out. */
static void pair_among(CollectiveJob *job, const SearchState *state, NodeList nodes) {
    if (nodes.count < 2) {
        return;
    }
    const size_t circle = (nodes.count - 1) | 1;
    const size_t turn = state->pair_rounds % circle;
    if (circle < nodes.count) {
        add_trial(job, state, nodes.items[turn], nodes.items[circle]);
    }
    for (size_t step = 1; 2 * step < circle; step++) {
        add_trial(job, state, nodes.items[(turn + step) % circle],
                  nodes.items[(turn + circle - step) % circle]);
    }
}

/* Those with the fewest strikes go first. Suspects that find no cleared partner may clear each other. */
static void pair_suspects(CollectiveJob *job, const SearchState *state, NodeList suspects, NodeList cleared) {
    NodeList rest = {0};
    for (uint32_t strikes = 0; strikes < TRIES_TO_BLAME; strikes++) {
        FOR_EACH(suspect, suspects.items, suspects.count) {
            const NodeStanding *const node = &state->nodes[*suspect];
            if (node->strikes == strikes && cleared.count > 0) {
                int32_t *const last = &cleared.items[--cleared.count];
                int32_t *const partner = *last == node->last_partner && cleared.count > 0 ? last - 1 : last;
                add_trial(job, state, *suspect, *partner);
                *partner = *last;
            } else if (node->strikes == strikes && strikes == 0) {
                *APPEND(rest.items, rest.count) = *suspect;
            }
        }
    }
    pair_among(job, state, rest);
    free(rest.items);
}

size_t search_plan_round(CollectiveJob *job) {
    const SearchState state = search_assess(job);
    const size_t planned = job->trial_count;
    NodeList suspects = {0};
    NodeList cleared = {0};
    NodeList ready = {0}; /* both together */
    /* The cleared nodes can double with each round, and the last suspects then need their tries. */
    const bool has_time = state.rounds < 2 * ceil(log2((double)job->node_count)) + 2 * TRIES_TO_BLAME;
    const bool is_in_survey = job->node_count <= SMALL_JOB_NODES && state.pair_rounds < SURVEY_ROUNDS;
    for (int32_t i = 0; has_time && i < (int32_t)job->node_count; i++) {
        const NodeStanding *const node = &state.nodes[i];
        if (node->state == NODE_FAILED || node->state == NODE_BAD_ALONE ||
            (node->strikes >= TRIES_TO_BLAME && !is_in_survey)) {
            continue;
        }
        if (job->nodes[i].gpu_count > 1 && (node->tries_alone == 0 || node->is_slow_alone)) {
            add_trial(job, &state, i, NO_JOB_NODE);
        } else {
            NodeList *const list = node->state == NODE_CLEARED ? &cleared : &suspects;
            *APPEND(list->items, list->count) = i;
            *APPEND(ready.items, ready.count) = i;
        }
    }
    const bool is_surveying = state.pair_rounds < (ready.count > 2 ? SURVEY_ROUNDS : 1);
    if (is_surveying && is_in_survey) {
        pair_among(job, &state, ready);
    } else if (cleared.count > 0 || is_surveying) {
        pair_suspects(job, &state, suspects, cleared);
    }
    free(ready.items);
    free(suspects.items);
    free(cleared.items);
    free(state.nodes);
    return job->trial_count - planned;
}
