/* Checks that every rank of a job did its part, and notes the routes that NCCL chose. */
#include "health/job.h"

#include "util/host_list.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* GB/s of the NVLinks of Hopper, the first whose switches can reduce. */
#define NVLS_LEAST_RATE 400
/* More than any cluster has unless its report is damaged. */
#define SETTINGS_SHOWN 16

FindingCode code_for_cause(Cause cause, const char **verb) {
    static const struct {
        FindingCode code;
        const char *verb;
    } kinds[CAUSE_COUNT] = {[CAUSE_NONE] = {FINDING_FAILED, "failed"},
                            [CAUSE_INVALID] = {FINDING_FAILED, "failed"},
                            [CAUSE_UNSUPPORTED] = {FINDING_NCCL_UNUSABLE, "could not run collectives"},
                            [CAUSE_NO_ROOM] = {FINDING_NO_ROOM, "has no room"},
                            [CAUSE_BUSY] = {FINDING_BUSY, "could not use the GPU"},
                            [CAUSE_STOPPED] = {FINDING_STOPPED, "was stopped"},
                            [CAUSE_NO_WORKER] = {FINDING_NO_WORKER, "was not started"},
                            [CAUSE_CORRUPT] = {FINDING_CORRUPT, "received wrong data"},
                            [CAUSE_HUNG] = {FINDING_HUNG, "hung"},
                            [CAUSE_CRASHED] = {FINDING_CRASHED, "died"},
                            [CAUSE_FAILED] = {FINDING_FAILED, "failed"}};
    *verb = kinds[cause].verb;
    return kinds[cause].code;
}

char *list_job_nodes(const CollectiveJob *job, NodeFilter *is_wanted, const void *context) {
    const char **const names = allocate(job->node_count, sizeof *names);
    size_t count = 0;
    FOR_EACH(node, job->nodes, job->node_count) {
        names[count] = node->name;
        count += is_wanted(job, node, context);
    }
    char *const list = host_list_compress(names, count);
    free(names);
    return list;
}

double usual_network_limit(const CollectiveJob *job) {
    double *const limits = allocate(job->node_count, sizeof *limits);
    size_t count = 0;
    FOR_EACH(node, job->nodes, job->node_count) {
        limits[count] = node->network_limit;
        count += !node->left_out && node->network_limit > 0;
    }
    sort_doubles(limits, count);
    const double usual = count > 0 ? limits[count / 2] : NAN;
    free(limits);
    return usual;
}

/* The report lists only the GPUs of the host that wrote it. */
static Endpoint local_gpu(const Report *report, const JobFailure *failure) {
    const bool is_local = report->job.node_count > 0 && strcmp(failure->host, report->job.nodes->name) == 0;
    FOR_EACH(device, report->devices, is_local && failure->ranks == 1 ? report->device_count : 0) {
        if (device->pci.text[0] != '\0' && strcmp(device->pci.text, failure->gpu.pci.text) == 0) {
            return device->id;
        }
    }
    return NO_ENDPOINT;
}

static void report_failure(Report *report, const JobFailure *failure) {
    const char *verb = NULL;
    const FindingCode by_cause = code_for_cause(failure->cause, &verb);
    const FindingCode named = finding_code_named(failure->finding);
    const FindingCode code = named != FINDING_UNKNOWN ? named : by_cause;
    /* These concern the whole node, whichever rank met them. */
    const bool is_nodes = named != FINDING_UNKNOWN && failure->host[0] != '\0';
    LongLabel place = job_failure_place(failure);
    if (failure->gpu.id[0] != '\0' || failure->host[0] == '\0') {
        place.text[0] = (char)toupper((unsigned char)place.text[0]);
    }
    Finding *const finding =
        report_add_finding(report, code, is_nodes ? NO_ENDPOINT : local_gpu(report, failure), NO_ENDPOINT,
                           "%s %s: %s.", is_nodes ? failure->host : place.text,
                           code == FINDING_RANK_MISSING ? "is not all there"
                           : named != FINDING_UNKNOWN   ? "could not run collectives"
                                                        : verb,
                           failure->reason);
    text_assign(&finding->host, "%s", failure->host);
    if (failure->host[0] == '\0' && cause_is_fault(failure->cause) && named == FINDING_UNKNOWN) {
        text_assign(
            &finding->advice,
            "No rank stands out, so a link between them may be at fault. Run it again with --find-slow.");
    }
}

static bool has_unused_gpus(const CollectiveJob *job, const JobNode *node, const void *context) {
    (void)job, (void)context;
    return node->unused_gpus > 0;
}

/* Where the launcher does not say whose task is missing, it may be any node's. */
static bool may_lack_a_task(const CollectiveJob *job, const JobNode *node) {
    FOR_EACH(failure, job->failures, job->failure_count) {
        if ((failure->host[0] == '\0' || strcmp(failure->host, node->name) == 0) &&
            finding_code_named(failure->finding) == FINDING_RANK_MISSING) {
            return true;
        }
    }
    return false;
}

/* A missing task changes how its node's GPUs are shared out, so all that the tasks see then count. */
static size_t counted_gpus(const JobNode *node, bool has_all_tasks) {
    return node->gpu_count + (has_all_tasks ? 0 : node->unused_gpus);
}

/* A node with no GPU at all has a failure of its own. So has one that lacks a task, which may be the only one
 * to see its GPU. */
static void check_gpu_counts(Report *report) {
    const CollectiveJob *const job = &report->job;
    const bool has_all_tasks = !has_finding(report, FINDING_RANK_MISSING);
    size_t most = 0;
    FOR_EACH(node, job->nodes, job->node_count) {
        most = MAX(most, counted_gpus(node, has_all_tasks));
    }
    const uint32_t expected = report->request.gpus;
    const uint32_t due = expected > 0 ? expected : (uint32_t)most;
    FOR_EACH(node, job->nodes, job->node_count) {
        const size_t count = counted_gpus(node, has_all_tasks);
        if (node->lost_gpus > 0) {
            text_assign(&report_add_finding(report, FINDING_GPU_LOST, HOST, HOST,
                                            "The driver of %s can no longer reach %u GPU%s.", node->name,
                                            node->lost_gpus, plural(node->lost_gpus))
                             ->host,
                        "%s", node->name);
        } else if (count < due && (count > 0 || expected > 0) && !may_lack_a_task(job, node)) {
            text_assign(&report_add_finding(report, expected > 0 ? FINDING_GPU_COUNT : FINDING_GPUS_UNEVEN,
                                            HOST, HOST, "%s has %zu GPU%s in the job, where %s %u.",
                                            node->name, count, plural(count),
                                            expected > 0 ? "each should have" : "another has", due)
                             ->host,
                        "%s", node->name);
        }
    }
    char *const nodes = list_job_nodes(job, has_unused_gpus, NULL);
    if (nodes[0] != '\0' && has_all_tasks) {
        report_add_finding(report, FINDING_GPUS_UNEVEN, HOST, HOST,
                           "Some GPUs of %s took no part, for want of a task.", nodes);
    }
    free(nodes);
}

const char *check_collective_ranks(CheckContext *context) {
    Report *const report = context->report;
    const CollectiveJob *const job = &report->job;
    FOR_EACH(failure, job->failures, job->failure_count) {
        report_failure(report, failure);
    }
    FOR_EACH_RESULT(result, report, as_collective) {
        result->base.explained |= job->failure_count > 0 && !result_is_ok(result);
    }
    if (job->is_whole_run && job->node_count > 0) {
        check_gpu_counts(report);
    }
    if (job->skipped[0] != '\0' && report->request.collectives) {
        report_add_finding(report, FINDING_UNCHECKED, HOST, HOST, "The all-reduce was not run: %s.",
                           job->skipped);
    }
    return job->skipped[0] != '\0' ? job->skipped : job->node_count > 0 ? NULL : NOT_APPLICABLE;
}

/* NCCL logs what a machine lacks even where it would have no use for it. */
static bool choice_matters(const CollectiveJob *job, const JobNode *node, const void *context) {
    const NcclChoice choice = *(const NcclChoice *)context;
    return node_chose(node, choice) && (choice == NCCL_NO_NVLS ? node->has_switch && node->gpu_count > 2 &&
                                                                     node->nvlink_limit >= NVLS_LEAST_RATE
                                        : choice >= NCCL_NO_RDMA ? job->node_count > 1
                                                                 : node->gpu_count > 1);
}

static bool has_setting(const CollectiveJob *job, const JobNode *node, const void *context) {
    (void)job;
    bool has = false;
    FOR_EACH(setting, node->settings, node->setting_count) {
        has = has || strcmp(*setting, context) == 0;
    }
    return has;
}

typedef struct {
    NodeFilter *has_cause;
    const void *context;
    const JobNode *only; /* or NULL for those that are not left out */
} CauseFilter;

static bool is_concerned(const CollectiveJob *job, const JobNode *node, const void *context) {
    const CauseFilter *const filter = context;
    return (filter->only != NULL ? node == filter->only : !node->left_out) &&
           filter->has_cause(job, node, filter->context);
}

/* Appends the sentence, with the nodes that it holds for. Returns false if there is none. */
static bool add_cause(const char **message, const CollectiveJob *job, CauseFilter filter,
                      const char *sentence) {
    const bool names_nodes = filter.only == NULL && job->node_count > 1;
    char *const nodes = filter.only == NULL ? list_job_nodes(job, is_concerned, &filter) : NULL;
    const bool any = filter.only == NULL ? nodes[0] != '\0' : is_concerned(job, filter.only, &filter);
    if (any) {
        text_extend(message, "%s%s%s%s.", (*message)[0] != '\0' ? " " : "", sentence,
                    names_nodes ? ", on " : "", names_nodes ? nodes : "");
    }
    free(nodes);
    return any;
}

static bool add_choice(const char **message, const CollectiveJob *job, const JobNode *node,
                       NcclChoice choice) {
    return add_cause(message, job, (CauseFilter){choice_matters, &choice, node}, nccl_choice_texts[choice]);
}

static bool add_settings(const char **message, const CollectiveJob *job, const JobNode *only) {
    TextList settings = {0};
    FOR_EACH(node, only != NULL ? only : job->nodes, only != NULL ? 1 : job->node_count) {
        FOR_EACH(setting, node->settings, settings.count < SETTINGS_SHOWN ? node->setting_count : 0) {
            text_list_add(&settings, *setting);
        }
    }
    bool any = false;
    FOR_EACH(setting, settings.items, settings.count) {
        any |= add_cause(message, job, (CauseFilter){has_setting, *setting, only},
                         label("%s is set", *setting).text);
    }
    text_list_free(&settings);
    return any;
}

bool add_nccl_causes(Finding *finding, const CollectiveJob *job, const JobNode *node) {
    bool any = false;
    for (NcclChoice choice = 0; choice < NCCL_CHOICE_COUNT; choice++) {
        any |= add_choice(&finding->message, job, node, choice);
    }
    any |= add_settings(&finding->message, job, node);
    return any;
}

const char *check_nccl_routes(CheckContext *context) {
    Report *const report = context->report;
    const CollectiveJob *const job = &report->job;
    for (NcclChoice choice = 0; choice <= NCCL_CHOICE_COUNT; choice++) {
        const char *message = no_text;
        const bool is_choice = choice < NCCL_CHOICE_COUNT;
        if (is_choice ? add_choice(&message, job, NULL, choice) : add_settings(&message, job, NULL)) {
            report_add_finding(report, is_choice ? nccl_choice_finding(choice) : FINDING_NCCL_PATH, HOST,
                               HOST, "%s", message);
        }
        text_free(message);
    }
    FOR_EACH_RESULT(result, report, as_collective) {
        if (job->node_count > 0 && result_is_ok(result) && result->ranks > 1) {
            return job->nodes->is_log_unread ? "NCCL's log went to NCCL_DEBUG_FILE" : NULL;
        }
    }
    return NOT_APPLICABLE;
}
