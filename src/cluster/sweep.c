#include "cluster/collectives.h"

#include <math.h>
#include <stdlib.h>

#define SMALLEST_BYTES 8
/* Within 3% of the full rate on eight H100s, where 256 MiB is not. */
#define LARGEST_BYTES GIB
/* Nothing that a GPU times is shorter. It keeps a rate finite where NCCL has nothing to do. */
#define SHORTEST_SECONDS 1e-9

static int compare_nodes(const void *a, const void *b) {
    const JobTask *const left = *(JobTask *const *)a;
    const JobTask *const right = *(JobTask *const *)b;
    return left->node != right->node ? left->node - right->node : left < right ? -1 : left > right;
}

/* Returns whether it has any rank. A launcher may deal tasks round the nodes, so they are sorted. */
static bool gather_group(const World *world, RankGroup *group) {
    JobTask **const tasks = allocate(world->task_count, sizeof(JobTask *));
    size_t count = 0;
    FOR_EACH(task, world->tasks, world->task_count) {
        tasks[count] = task;
        count += task->has_joined && !world->report->job.nodes[task->node].left_out;
    }
    qsort(tasks, count, sizeof(JobTask *), compare_nodes);
    FOR_EACH(task, tasks, count) {
        group_add(group, *task);
    }
    free(tasks);
    return group->ranks > 0;
}

static void add_result(const World *world, const RankGroup *group, double latency) {
    const CollectiveOperation *const operation = &group->step.operation;
    const JobTask *const first = group->tasks[0];
    CollectiveResult *const result = report_add_result(world->report, result_new(&collective_kind));
    text_assign(&result->name, "%s", collective_names[operation->collective]);
    text_assign(&result->data_type, "%s %s", element_types[operation->type].name,
                reduce_operation_names[operation->reduction]);
    text_assign(&result->gpu_name, "%s", first->offer.gpus[first->gpus[0]].names.name);
    result->ranks = group->ranks;
    result->hosts = group->hosts;
    result->bytes = operation_bytes(operation, group->ranks);
    if (!group_is_sound(group)) {
        Error error;
        error_set(&error, group->failures->cause, "%s: %s", job_failure_place(group->failures).text,
                  group->failures->reason);
        result_fail(&result->base, &error);
        return;
    }
    const double gigabytes = (double)result->bytes / GIGA;
    const double factor = collective_bus_factor(operation->collective, group->ranks);
    FOR_EACH(times, group->times, group->step.samples) {
        result_add_sample(&result->base, gigabytes / fmax(times->mean, SHORTEST_SECONDS) * factor);
    }
    result_summarise(&result->base);
    /* The time must be that of the median rate. A lone rank has no bus bandwidth. */
    const double rate = result->base.summary.median;
    result->seconds = rate > 0 ? gigabytes * factor / rate : fmax(group_seconds(group), SHORTEST_SECONDS);
    result->algorithm_bandwidth = gigabytes / result->seconds;
    result->latency_seconds = latency;
    result->verified = group->verified;
}

static void measure(World *world, RankGroup *group, CollectiveOperation operation, uint64_t bytes) {
    groups_measure(world, group, 1, operation, bytes, (Effort){0});
    if (group_is_sound(group) && group->wrong > 0) {
        group_blame_wrong_data(world, group);
    }
}

static void sweep_one(World *world, RankGroup *group, Collective collective, const Sizes *sizes,
                      double share) {
    const CollectiveOperation operation = {.collective = collective,
                                           .type = ncclFloat32,
                                           .reduction =
                                               collective_reduces(collective) ? REDUCE_SUM : REDUCE_NONE};
    measure(world, group, operation, 0);
    if (!group_is_sound(group)) {
        add_result(world, group, NAN);
    }
    const double latency = fmax(group_seconds(group), SHORTEST_SECONDS);
    uint64_t last_count = 0;
    for (size_t i = 0; i < sizes->count && group_is_sound(group); i++) {
        /* Sizes that are too small to give each rank a part all come to the same. */
        const uint64_t count = MAX(operation_count_for(&operation, sizes->items[i], group->ranks), 1);
        if (count != last_count) {
            measure(world, group, operation, sizes->items[i]);
            add_result(world, group, latency);
        }
        last_count = count;
        world->local.pool->done += share / (double)sizes->count;
    }
}

static void sweep(World *world, uint32_t collectives, const Sizes *given, bool only_largest) {
    RankGroup group = {0};
    const uint64_t asked = given->count > 0 ? given->items[given->count - 1] : 0;
    /* Buffers beyond the largest size let a sample have several operations of it. */
    if (gather_group(world, &group)) {
        /* Only between two hosts of several GPUs can a tree beat the network's rate. */
        const bool prefers_ring = group.hosts == 2 && group.ranks > 2;
        groups_connect(world, &group, 1, MAX(asked, LARGEST_BYTES), asked, prefers_ring);
    }
    FOR_EACH(node, world->report->job.nodes, asked > 0 ? world->report->job.node_count : 0) {
        node->lacks_room = false; /* a size that was asked for never shrinks */
    }
    Sizes doubling = {0};
    for (uint64_t bytes = SMALLEST_BYTES; bytes <= group.buffer_bytes; bytes *= 2) {
        if (!only_largest || 2 * bytes > group.buffer_bytes) {
            *APPEND(doubling.items, doubling.count) = bytes;
        }
    }
    for (Collective collective = 0; collective < COLLECTIVE_COUNT && group.ranks > 0; collective++) {
        if ((collectives & BIT(collective)) != 0 && group_is_sound(&group)) {
            sweep_one(world, &group, collective, asked > 0 ? given : &doubling,
                      1.0 / __builtin_popcount(collectives));
        }
    }
    free(doubling.items);
    group_report_failures(world, &group);
    group_free(&group);
}

void run_sweep(World *world, uint32_t collectives, const Sizes *sizes) {
    sweep(world, collectives != 0 ? collectives : BIT(COLLECTIVE_ALL_REDUCE), sizes, false);
}

void run_largest_all_reduce(World *world) {
    sweep(world, BIT(COLLECTIVE_ALL_REDUCE), &(Sizes){0}, true);
}
