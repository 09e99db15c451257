/* Which failures a group of ranks on one node is left with. */
#include "unit.h"

#include "cluster/group.h"

#include <stdlib.h>

#define RANKS 3

/* The group's failures after its ranks have each met an error of their own. The caller frees the group. */
static RankGroup blame(const Cause causes[RANKS]) {
    static Report report;
    report_init(&report, "collectives");
    text_assign(&APPEND_RECORD(report.job.nodes, report.job.node_count, job_node_fields)->name, "n1");
    RankReply replies[RANKS];
    uint32_t places[RANKS];
    JobTask task = {.gpus = places, .gpu_count = RANKS, .reply = {.replies = replies, .reply_count = RANKS}};
    record_init(&task_offer_fields, &task.offer);
    for (uint32_t i = 0; i < RANKS; i++) {
        replies[i] = (RankReply){.cause = causes[i], .reason = cause_names[causes[i]]};
        places[i] = i;
        APPEND_RECORD(task.offer.gpus, task.offer.gpu_count, offered_gpu_fields);
    }
    RankGroup group = {0};
    group_add(&group, &task);
    group_blame_failure(&(World){.report = &report}, &group, &(Error){0});
    record_free(&task_offer_fields, &task.offer);
    report_free(&report);
    return group;
}

TEST(a_fault_comes_before_what_an_earlier_rank_could_not_do) {
    RankGroup group = blame((Cause[]){CAUSE_UNSUPPORTED, CAUSE_NO_ROOM, CAUSE_FAILED});
    assert_int_equal(group.failures->cause, CAUSE_FAILED);
    assert_int_equal(group.failures->gpu.rank, 2);
    assert_int_equal(group.failures->ranks, 1);
    assert_int_equal(group.failure_count, 3);
    group_free(&group);
}

TEST(ranks_with_one_cause_share_a_failure) {
    RankGroup group = blame((Cause[]){CAUSE_FAILED, CAUSE_NONE, CAUSE_FAILED});
    assert_int_equal(group.failure_count, 1);
    assert_int_equal(group.failures->ranks, 2);
    group_free(&group);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_fault_comes_before_what_an_earlier_rank_could_not_do),
        cmocka_unit_test(ranks_with_one_cause_share_a_failure),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
