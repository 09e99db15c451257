/* Sorts a job's tasks into nodes, shares each node's GPUs among its tasks, and names what is missing. */
#include "cluster/node_limits.h"
#include "cluster/world.h"
#include "os/system.h"
#include "util/units.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A job that lacks more has gone wrong as a whole, and the rest of the numbers say nothing. */
#define MISSING_TASKS_LISTED 16

typedef struct {
    JobTask **tasks;
    size_t count;
} NodeTasks;

JobFailure *world_add_failure(const World *world, JobFailure **failures, size_t *count, const JobTask *task,
                              int32_t gpu, Cause cause, const char *reason) {
    JobFailure *const failure = APPEND_RECORD(*failures, *count, job_failure_fields);
    failure->cause = cause;
    text_assign(&failure->reason, "%s", reason);
    if (task != NULL) {
        text_assign(&failure->host, "%s", world->report->job.nodes[task->node].name);
    }
    if (task != NULL && gpu >= 0 && (size_t)gpu < task->gpu_count) {
        record_merge(&job_gpu_fields, &failure->gpu, &task->offer.gpus[task->gpus[gpu]].names);
        failure->gpu.rank = (int32_t)task->first_rank + gpu;
        failure->ranks = 1;
    }
    return failure;
}

static JobFailure *add_failure(const World *world, const JobTask *task, FindingCode code, Cause cause,
                               const char *reason) {
    CollectiveJob *const job = &world->report->job;
    JobFailure *const failure =
        world_add_failure(world, &job->failures, &job->failure_count, task, -1, cause, reason);
    text_assign(&failure->finding, "%s", code != FINDING_UNKNOWN ? finding_kinds[code].name : "");
    return failure;
}

static void wait_for_offers(World *world) {
    const double deadline = os_now() + world->timeout;
    Error error = {0};
    for (bool is_waiting = true; is_waiting;) {
        const bool has_time = pool_may_continue(world->local.pool, INFINITY, &error) && os_now() < deadline;
        is_waiting = false;
        FOR_EACH(task, world->tasks, world->task_count) {
            const bool is_due = task->has_joined && !task->has_offered && task->loss == CAUSE_NONE;
            is_waiting = is_waiting || is_due;
            if (is_due && !has_time) {
                world_lose(
                    task, error.cause != CAUSE_NONE ? error.cause : CAUSE_HUNG, "%s",
                    error.cause != CAUSE_NONE
                        ? error.text
                        : label("its driver did not start within %s", format_time(world->timeout).text).text);
            }
        }
        world_listen(world, is_waiting ? WORLD_TICK_SECONDS : 0);
    }
}

/* A node is named for its host, and also for NCCL_HOSTID where that divides the host. The caller frees the
 * list. */
static NodeTasks *list_nodes(const World *world) {
    CollectiveJob *const job = &world->report->job;
    NodeTasks *const nodes = allocate(world->task_count, sizeof *nodes);
    json_t *const hosts = json_object(); /* for each, the place of each id's node, from 1 */
    FOR_EACH(task, world->tasks, world->task_count) {
        if (!task->has_joined) {
            continue;
        }
        json_t *const ids = json_object_get(hosts, task->identity.host) != NULL
                                ? json_object_get(hosts, task->identity.host)
                                : json_object();
        if (json_object_size(ids) == 0) {
            json_object_set_new_nocheck(hosts, task->identity.host, ids);
        }
        if (json_object_get(ids, task->identity.host_id) == NULL) {
            APPEND_RECORD(job->nodes, job->node_count, job_node_fields);
            json_object_set_new_nocheck(ids, task->identity.host_id,
                                        json_integer((json_int_t)job->node_count));
        }
        task->node = (int32_t)json_get_integer(ids, task->identity.host_id) - 1;
        *APPEND(nodes[task->node].tasks, nodes[task->node].count) = task;
    }
    for (size_t i = 0; i < job->node_count && nodes[i].count > 0; i++) {
        const TaskIdentity *const first = &nodes[i].tasks[0]->identity;
        const bool is_divided = json_object_size(json_object_get(hosts, first->host)) > 1;
        text_assign(&job->nodes[i].name, "%s%s%s", first->host, is_divided ? "/" : "",
                    is_divided ? first->host_id : "");
    }
    json_decref(hosts);
    return nodes;
}

static bool same_gpu(const OfferedGpu *a, const OfferedGpu *b) {
    return strcmp(a->uuid, b->uuid) == 0 && strcmp(a->names.pci.text, b->names.pci.text) == 0;
}

/* Whether another task of the node offers the GPU or, with `in_use`, has been given it. */
static bool is_shared(NodeTasks node, const JobTask *task, const OfferedGpu *gpu, bool in_use) {
    FOR_EACH(other, node.tasks, node.count) {
        const JobTask *const rival = *other;
        for (size_t i = 0; rival != task && i < (in_use ? rival->gpu_count : rival->offer.gpu_count); i++) {
            if (same_gpu(gpu, &rival->offer.gpus[in_use ? rival->gpus[i] : i])) {
                return true;
            }
        }
    }
    return false;
}

/* A task takes all the GPUs that it alone sees. Tasks that see the same ones take one each, while any is
 * left. */
static void share_gpus(NodeTasks node) {
    FOR_EACH(each, node.tasks, node.count) {
        JobTask *const task = *each;
        const TaskOffer *const offer = &task->offer;
        bool takes_all = true;
        FOR_EACH(gpu, offer->gpus, offer->is_exact ? 0 : offer->gpu_count) {
            takes_all = takes_all && !is_shared(node, task, gpu, false);
        }
        for (uint32_t i = 0; i < offer->gpu_count && (takes_all || task->gpu_count == 0); i++) {
            if (takes_all || !is_shared(node, task, &offer->gpus[i], true)) {
                *APPEND(task->gpus, task->gpu_count) = i;
            }
        }
    }
}

static void describe_node(JobNode *node, NodeTasks tasks) {
    const OfferedGpu **gpus = NULL;
    size_t count = 0;
    FOR_EACH(each, tasks.tasks, tasks.count) {
        const JobTask *const task = *each;
        for (size_t i = 0; i < task->gpu_count; i++) {
            const OfferedGpu *const gpu = *APPEND(gpus, count) = &task->offer.gpus[task->gpus[i]];
            JobGpu *const listed = APPEND_RECORD(node->gpus, node->gpu_count, job_gpu_fields);
            record_merge(&job_gpu_fields, listed, &gpu->names);
            listed->rank = (int32_t)(task->first_rank + i);
        }
        node->lacks_cpus |= task->offer.bound_cpus > 0 && task->offer.bound_cpus < task->gpu_count;
        /* Tasks may each see all of the node's GPUs, so their counts cannot be added. */
        node->lost_gpus = MAX(node->lost_gpus, task->offer.lost_gpus);
    }
    const TaskOffer *const first = &tasks.tasks[0]->offer;
    node->lacks_cpus |= first->node_cpus > 0 && first->node_cpus < count;
    node->unused_gpus = (uint32_t)(MAX(first->gpu_count, count) - count);
    if (count > 0) {
        set_node_limits(node, gpus, count, first);
    }
    free(gpus);
}

/* CAUSE_NONE for a task that can take part. */
static Cause why_unusable(const JobTask *task) {
    return task->has_offered ? task->offer.cause : task->loss;
}

/* One failure for each node that cannot take part: that of its first task with a fault, or else its first. */
static void note_unusable(const World *world, NodeTasks node) {
    const JobTask *task = NULL;
    FOR_EACH(each, node.tasks, node.count) {
        const Cause cause = why_unusable(*each);
        if (cause != CAUSE_NONE &&
            (task == NULL || (cause_is_fault(cause) && !cause_is_fault(why_unusable(task))))) {
            task = *each;
        }
    }
    if (task == NULL) {
        return;
    }
    const Cause cause = why_unusable(task);
    add_failure(world, task,
                !task->has_offered           ? FINDING_UNKNOWN
                : cause_is_fault(cause)      ? FINDING_DRIVER_BROKEN
                : cause == CAUSE_UNSUPPORTED ? FINDING_NO_GPU
                                             : FINDING_UNKNOWN,
                cause, task->has_offered ? task->offer.reason : task->loss_reason);
}

/* Returns how many tasks the node lacks, by what its own tasks say that it should have. */
static size_t note_incomplete(const World *world, NodeTasks node, const char *late) {
    const JobTask *const first = node.tasks[0];
    const uint32_t due = first->identity.host_id[0] == '\0' ? first->identity.local_tasks : 0;
    if (node.count >= due) {
        return 0;
    }
    int32_t absent = 0;
    for (size_t i = 0; i < node.count;) {
        const bool is_there = node.tasks[i]->identity.local_task == absent;
        absent += is_there;
        i = is_there ? 0 : i + 1;
    }
    const size_t lacking = due - node.count;
    add_failure(world, first, FINDING_RANK_MISSING, CAUSE_HUNG,
                label("its task of local rank %d%s %s", absent,
                      lacking > 1 ? label(" and %zu more", lacking - 1).text : "", late)
                    .text);
    return lacking;
}

/* Returns whether the launcher named any host of which no task came. */
static bool note_absent_hosts(const World *world, const char *late) {
    const TextList *const hosts = &world->launch.hosts;
    bool *const has_come = allocate(hosts->count + 1, sizeof *has_come);
    bool is_known = true;
    FOR_EACH(task, world->tasks, world->task_count) {
        is_known = is_known && (!task->has_joined || task->identity.node_index >= 0);
        has_come[MIN((size_t)task->identity.node_index, hosts->count)] = true;
    }
    bool any = false;
    for (size_t i = 0; is_known && i < hosts->count; i++) {
        if (!has_come[i]) {
            text_assign(
                &add_failure(world, NULL, FINDING_RANK_MISSING, CAUSE_HUNG, label("its tasks %s", late).text)
                     ->host,
                "%s", hosts->items[i]);
            any = true;
        }
    }
    free(has_come);
    return any;
}

static void note_missing(const World *world, const NodeTasks *nodes) {
    Error stop = {0};
    if (!pool_may_continue(world->local.pool, INFINITY, &stop)) {
        add_failure(world, NULL, FINDING_UNKNOWN, CAUSE_STOPPED, stop.text);
        return;
    }
    const Label late = label("did not join within %s", format_time(world->timeout).text);
    size_t placed = 0;
    FOR_EACH(node, nodes, world->report->job.node_count) {
        placed += node->count > 0 ? note_incomplete(world, *node, late.text) : 0;
    }
    LongLabel numbers = {{0}};
    size_t missing = 0;
    for (size_t i = 0; i < world->task_count; i++) {
        if (!world->tasks[i].has_joined && missing++ < MISSING_TASKS_LISTED) {
            TEXT_APPEND(numbers.text, "%s%zu", missing > 1 ? ", " : "", i);
        }
    }
    if (!note_absent_hosts(world, late.text) && placed < missing) {
        text_assign(
            &add_failure(world, NULL, FINDING_RANK_MISSING, CAUSE_HUNG, "")->reason,
            "the launcher's rank%s %s%s of %zu %s, and it does not say where %s", plural(missing),
            numbers.text,
            missing > MISSING_TASKS_LISTED ? label(" and %zu more", missing - MISSING_TASKS_LISTED).text : "",
            world->task_count, late.text, missing > 1 ? "they run" : "that runs");
    }
    CollectiveJob *const job = &world->report->job;
    if (world->refused > 0 && job->failure_count > 0) {
        text_extend(&job->failures[job->failure_count - 1].reason,
                    "; a task with another job's token was refused");
    }
}

void world_assign(World *world) {
    CollectiveJob *const job = &world->report->job;
    text_assign(&job->launcher, "%s", world->launch.name);
    wait_for_offers(world);
    NodeTasks *const nodes = list_nodes(world);
    FOR_EACH(node, nodes, job->node_count) {
        share_gpus(*node);
    }
    uint32_t ranks = 0;
    FOR_EACH(task, world->tasks, world->task_count) {
        task->first_rank = ranks;
        ranks += (uint32_t)task->gpu_count;
    }
    for (size_t i = 0; i < job->node_count; i++) {
        describe_node(&job->nodes[i], nodes[i]);
        note_unusable(world, nodes[i]);
    }
    if (!world_is_whole(world)) {
        note_missing(world, nodes);
    }
    FOR_EACH(node, nodes, job->node_count) {
        free(node->tasks);
    }
    free(nodes);
}
