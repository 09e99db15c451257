#include "model/collective_job.h"

/* Each node takes part in a few, and a suspect in one a round. */
#define TRIALS_MAX (4 * JOB_TASKS_MAX)
/* Several times what nccl_choices.h knows. */
#define NODE_NOTES_MAX 64

#define RECORD JobGpu
FIELD_TABLE(job_gpu_fields, "job_gpu",
    {FIELD(rank)},
    {FIELD(id)},
    {FIELD_AS("pci", pci.text)},
    {FIELD(name)});
#undef RECORD

#define RECORD JobNode
FIELD_TABLE(job_node_fields, "job_node",
    {FIELD(name), .flags = FIELD_REQUIRED},
    {LIST(gpus, gpu_count), .table = &job_gpu_fields, .flags = FIELD_ALWAYS, .most = JOB_TASKS_MAX},
    {FIELD(nvlink_limit)},
    {FIELD(pcie_limit)},
    {FIELD(network_limit)},
    {FIELD(network_fitted)},
    {FIELD(lost_gpus)},
    {FIELD(unused_gpus)},
    {FIELD(lacks_cpus), .flags = FIELD_IF_TRUE},
    {FIELD(lacks_room), .flags = FIELD_IF_TRUE},
    {FIELD_AS("nvlink_switch", has_switch), .flags = FIELD_IF_TRUE},
    {FIELD_AS("busy", is_busy), .flags = FIELD_IF_TRUE},
    {FIELD(left_out), .flags = FIELD_IF_TRUE},
    {FIELD_AS("log_unread", is_log_unread), .flags = FIELD_IF_TRUE},
    {FIELD(nccl_version)},
    {FIELD(nccl_library)},
    {LIST(choices, choice_count), CHOICES(nccl_choice_names), .flags = FIELD_OPTIONAL, .most = NODE_NOTES_MAX},
    {LIST(settings, setting_count), .most = NODE_NOTES_MAX});
#undef RECORD

#define RECORD JobFailure
FIELD_TABLE(job_failure_fields, "job_failure",
    {FIELD(host)},
    {FIELD(gpu), .table = &job_gpu_fields},
    {FIELD(ranks)},
    {FIELD(finding)},
    {FIELD(cause), CHOICES(cause_names), .flags = FIELD_REQUIRED},
    {FIELD(reason)});
#undef RECORD

static bool has_failed(const void *trial) {
    return ((const NodeTrial *)trial)->cause != CAUSE_NONE;
}

#define RECORD NodeTrial
FIELD_TABLE(node_trial_fields, "node_trial",
    {FIELD(round)},
    {FIELD(first), .flags = FIELD_REQUIRED},
    {FIELD(second)},
    {FIELD(value)},
    {FIELD(cause), CHOICES(cause_names), .applies = has_failed},
    {FIELD(reason)});
#undef RECORD

#define RECORD CollectiveJob
FIELD_TABLE(collective_job_fields, "job",
    {FIELD(launcher)},
    {FIELD_AS("whole_run", is_whole_run), .flags = FIELD_IF_TRUE},
    {FIELD(skipped)},
    {LIST(nodes, node_count), .table = &job_node_fields, .most = JOB_TASKS_MAX},
    {LIST(failures, failure_count), .table = &job_failure_fields, .most = 2 * JOB_TASKS_MAX},
    {FIELD(trial_bytes)},
    {LIST(trials, trial_count), .table = &node_trial_fields, .most = TRIALS_MAX});

bool node_chose(const JobNode *node, NcclChoice choice) {
    FOR_EACH(made, node->choices, node->choice_count) {
        if (*made == choice) {
            return true;
        }
    }
    return false;
}

bool job_spans_hosts(const CollectiveJob *job) {
    bool lacks_tasks = false;
    FOR_EACH(failure, job->failures, job->node_count == 1 ? job->failure_count : 0) {
        lacks_tasks = lacks_tasks || finding_code_named(failure->finding) == FINDING_RANK_MISSING;
    }
    return job->node_count > 1 || lacks_tasks;
}

LongLabel job_failure_place(const JobFailure *failure) {
    const JobGpu *const gpu = &failure->gpu;
    LongLabel place;
    if (gpu->id[0] == '\0') {
        TEXT_SET(place.text, "%s", failure->host[0] != '\0' ? failure->host : "the job");
        return place;
    }
    TEXT_SET(place.text, "rank %d (%s%s%s)%s on %s", gpu->rank, gpu->id, gpu->pci.text[0] != '\0' ? ", " : "",
             gpu->pci.text, failure->ranks > 1 ? label(" and %u more", failure->ranks - 1).text : "",
             failure->host);
    return place;
}
