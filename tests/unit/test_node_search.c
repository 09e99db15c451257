/* --find-slow on modelled clusters: a pair is as fast as its slower node, give or take a few percent. */
#include "health/judge.h"
#include "model/node_search.h"
#include "unit.h"

#include <stdlib.h>
#include <string.h>

typedef enum { SOUND, SLOW_NETWORK, SLOW_INSIDE, CORRUPTS, HANGS } Ailment;

static void add_nodes(CollectiveJob *job, size_t count, size_t gpus) {
    for (size_t i = 0; i < count; i++) {
        JobNode *const node = APPEND_RECORD(job->nodes, job->node_count, job_node_fields);
        text_assign(&node->name, "n%zu", i);
        while (node->gpu_count < gpus) {
            APPEND_RECORD(node->gpus, node->gpu_count, job_gpu_fields);
        }
    }
}

static void run_trial(NodeTrial *trial, const Ailment *ailments, uint64_t *seed) {
    const bool is_pair = trial->second != NO_JOB_NODE;
    const Ailment ends[] = {ailments[trial->first], is_pair ? ailments[trial->second] : SOUND};
    trial->value = (is_pair ? 380 : 470) * (0.94 + (double)random_below(seed, 100) / 1000);
    FOR_EACH(end, ends, COUNT_OF(ends)) {
        if (*end == SLOW_INSIDE || (*end == SLOW_NETWORK && is_pair)) {
            trial->value = fmin(trial->value, 40 + (double)random_below(seed, 200));
        }
        if (is_pair && *end >= CORRUPTS) {
            trial->cause = *end == CORRUPTS ? CAUSE_CORRUPT : CAUSE_HUNG;
        }
    }
}

/* Requires one finding for each sick node and no other, and returns the rounds that it took. */
static uint32_t search(const Ailment *ailments, size_t count, size_t gpus, uint64_t *seed) {
    Report *const report = allocate(1, sizeof *report);
    report_init(report, "collectives");
    CollectiveJob *const job = &report->job;
    job->is_whole_run = true;
    add_nodes(job, count, gpus);
    uint32_t *const last_round = allocate(count, sizeof *last_round);
    uint32_t rounds = 0;
    for (size_t added = search_plan_round(job); added > 0; added = search_plan_round(job)) {
        rounds++;
        FOR_EACH(trial, job->trials + job->trial_count - added, added) {
            const int32_t ends[] = {trial->first, trial->second};
            FOR_EACH(end, ends, trial->second != NO_JOB_NODE ? 2 : 1) {
                assert_int_not_equal(last_round[*end], rounds);
                last_round[*end] = rounds;
            }
            run_trial(trial, ailments, seed);
        }
    }
    judge(report);
    uint32_t *const findings = allocate(count, sizeof *findings);
    FOR_EACH(finding, report->findings, report->finding_count) {
        if (finding->code != FINDING_NOTHING_MEASURED) {
            assert_int_equal(finding->host[0], 'n');
            findings[strtoul(finding->host + 1, NULL, 10)]++;
        }
    }
    for (size_t i = 0; i < count; i++) {
        assert_int_not_equal(last_round[i], 0);
        assert_int_equal(findings[i], ailments[i] != SOUND);
    }
    free(findings);
    free(last_round);
    report_free(report);
    free(report);
    return rounds;
}

static uint32_t search_random(size_t count, size_t sick, size_t gpus, Ailment worst, uint64_t *seed) {
    Ailment *const ailments = allocate(count, sizeof *ailments);
    for (size_t made = 0; made < sick;) {
        Ailment *const node = &ailments[random_below(seed, count)];
        made += *node == SOUND;
        *node = (Ailment)(1 + random_below(seed, worst));
    }
    const uint32_t rounds = search(ailments, count, gpus, seed);
    free(ailments);
    return rounds;
}

TEST(one_percent_of_1024_nodes_is_found_in_four_rounds) {
    for (uint64_t run = 0, seed = 1; run < 30; run++) {
        assert_in_range(search_random(1024, 10, 8, SLOW_NETWORK, &seed), 3, 4);
    }
}

TEST(the_rounds_stay_within_the_logarithm_with_any_mix_of_faults) {
    uint64_t seed = 2;
    for (size_t count = 9; count < 5000; count = count * 3 / 2) {
        for (size_t percent = 0; percent <= 20; percent += 5) {
            const uint32_t rounds =
                search_random(count, count * percent / 100, 1 + percent % 2 * 7, HANGS, &seed);
            assert_in_range(rounds, 1, 3 + (uint32_t)log2((double)count));
        }
    }
}

TEST(in_a_small_job_any_one_or_two_slow_nodes_are_found) {
    uint64_t seed = 3;
    for (size_t count = 3; count <= 8; count++) {
        for (size_t first = 0; first < count; first++) {
            for (size_t second = first; second < (count > 3 ? count : first + 1); second++) {
                Ailment ailments[8] = {SOUND};
                ailments[first] = ailments[second] = SLOW_NETWORK;
                search(ailments, count, 1, &seed);
            }
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_percent_of_1024_nodes_is_found_in_four_rounds),
        cmocka_unit_test(the_rounds_stay_within_the_logarithm_with_any_mix_of_faults),
        cmocka_unit_test(in_a_small_job_any_one_or_two_slow_nodes_are_found)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
