/* Checks a collective's bus bandwidth against the NVLinks or PCIe within a host, and the NICs between hosts.
 */
#include "health/job.h"
#include "model/result_lookup.h"
#include "util/units.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* From this size on a collective has its full rate. */
#define FULL_RATE_BYTES GIB

/* The latency allowed for each rank. A ring takes one step a rank, and a step takes a few microseconds. */
#define STEP_SECONDS 10e-6

/* GB/s, and 0 where there is no such bar. */
typedef struct {
    double fail, warn;
    double limit;
    const char *links;
    bool proves_sound; /* reaching `warn` does */
} CollectiveBars;

static const GpuModel *model_of(const CollectiveResult *result) {
    return gpu_model_of(&(Device){.name = result->gpu_name});
}

/* What each rank's NVLinks carry at the least; 0 if its model has none, or they are not known. */
static double nvlink_rate(const Report *report, const CollectiveResult *result) {
    const GpuModel *const model = model_of(result);
    const uint32_t ranks = result->ranks / result->hosts;
    if (model == NULL || model->form != FORM_MODULE ||
        (model->nvlinks < SWITCHED_NVLINKS && ranks < WHOLE_MESH_GPUS)) {
        return 0;
    }
    bool has_switch = false;
    FOR_EACH_DEVICE(device, report) {
        has_switch |= ranks > 1 && device->status.nvlinks_to_best_peer.value == model->nvlinks;
    }
    return model->nvlinks * model->nvlink_rate * (has_switch ? 1 : fmin(1, (ranks - 1.0) / MESH_PEERS));
}

/* Whether its GPUs may be joined by links of an unknown rate, so that what PCIe gives proves nothing. */
static bool may_have_better_links(const Report *report, const CollectiveResult *result) {
    const GpuModel *const model = model_of(result);
    bool all_linked = result->ranks == 2 && report->device_count == 2;
    FOR_EACH_DEVICE(device, report) {
        all_linked &= active_nvlinks(&device->links) > 0 || device->status.nvlinks_to_best_peer.value > 0;
    }
    return all_linked || (model != NULL && model->form == FORM_MODULE) ||
           strstr(result->gpu_name, "MI3") != NULL || strstr(result->gpu_name, "MI25") != NULL;
}

/* GB/s for each rank within a host, and for all of a host's ranks between hosts. 0 where there is none. */
typedef struct {
    double nvlink, pcie;
    double network, least_network; /* of the usual host, and of the poorest if that is known */
    bool may_be_better;            /* than PCIe, within a host */
    bool has_ports_down;           /* which `network` counts */
} CollectiveLinks;

static double pcie_of_model(const CollectiveResult *result) {
    const GpuModel *const model = model_of(result);
    return pcie_rate(model != NULL && model->link.generation > 0 ? model->link : (PcieLink){3, 16});
}

static CollectiveLinks links_in_output(const Report *report, const CollectiveResult *result) {
    uint32_t nics = 0;
    const double gigabits = fastest_nics(report, &nics);
    /* Each rank of a host can use one NIC. */
    return (CollectiveLinks){nvlink_rate(report, result),
                             pcie_of_model(result),
                             gigabits / 8 * MIN(nics, result->ranks / result->hosts),
                             0,
                             may_have_better_links(report, result),
                             false};
}

/* A port that is down still counts towards the bar for a warning. It counts towards the bar for a failure
 * only if some node has that many up, since otherwise it may be down by design. */
static CollectiveLinks links_of_job(const CollectiveJob *job, const CollectiveResult *result) {
    CollectiveLinks links = {INFINITY, NAN, fmax(usual_network_limit(job), 0), NAN, false, false};
    double best_active = 0;
    double least_fitted = NAN;
    FOR_EACH(node, job->nodes, job->node_count) {
        if (!node->left_out) {
            links.nvlink =
                node->gpu_count > 1 ? fmin(links.nvlink, fmax(node->nvlink_limit, 0)) : links.nvlink;
            links.pcie = fmin(links.pcie, node->pcie_limit);
            best_active = fmax(best_active, node->network_limit);
            least_fitted = fmin(least_fitted, fmax(node->network_limit, node->network_fitted));
        }
    }
    links.has_ports_down = least_fitted > links.network;
    links.network = fmax(links.network, least_fitted);
    links.nvlink = isinf(links.nvlink) ? 0 : links.nvlink;
    links.pcie = links.pcie > 0 ? links.pcie : pcie_of_model(result);
    links.least_network = fmin(fmax(least_fitted, 0), best_active);
    return links;
}

static CollectiveBars bars_of(CollectiveLinks links, const CollectiveResult *result, bool is_full_size) {
    const bool is_ring = strcmp(result->name, "all-reduce") == 0 || strcmp(result->name, "all-gather") == 0 ||
                         strcmp(result->name, "reduce-scatter") == 0;
    const double share = (is_ring ? 1 : 0.5) * (is_full_size ? 1 : 0.5);
    const double nvlink = links.nvlink;
    const double pcie = links.pcie;
    if (result->hosts == 1) {
        return nvlink > 0
                   ? (CollectiveBars){nvlink * share * COLLECTIVE_FAIL_SHARE,
                                      nvlink * share * COLLECTIVE_WARN_SHARE, nvlink, "their NVLinks carry",
                                      true}
                   : (CollectiveBars){0, pcie * share * COLLECTIVE_PCIE_SHARE, pcie, "their PCIe links carry",
                                      !links.may_be_better || result->base.summary.median > pcie};
    }
    /* The other collectives send each rank's data through one NIC, and cards without NVLinks are held by
     * PCIe. */
    const double nics_used = is_ring ? 1 : (double)result->hosts / result->ranks;
    const double network = links.network * nics_used;
    const double inside = result->ranks == result->hosts ? pcie
                          : nvlink > 0                   ? nvlink
                                                         : pcie * COLLECTIVE_PCIE_SHARE * 2;
    if (network > 0) {
        return (CollectiveBars){fmin(links.least_network * nics_used, inside) * share *
                                    COLLECTIVE_NETWORK_FAIL_SHARE,
                                fmin(network, inside) * share * COLLECTIVE_NETWORK_SHARE, network,
                                links.has_ports_down ? "each host's NICs, with all ports up, would carry"
                                                     : "each host's NICs carry",
                                true};
    }
    const bool keeps_up = nvlink > 0 && result->base.summary.median >= nvlink * COLLECTIVE_WARN_SHARE;
    return (CollectiveBars){0, fmin(COLLECTIVE_NETWORK_RATE, inside) * share, 100.0 / 8,
                            "one RDMA port of 100 Gb/s carries", keeps_up};
}

/* Over thousands of ranks, latency is much of the time even at the largest size. */
static double rate_without_latency(const CollectiveResult *result) {
    const double latency = fmin(result->latency_seconds, result->ranks * STEP_SECONDS);
    const bool is_known = result->hosts > 1 && result->latency_seconds > 0 && result->seconds > latency;
    return result->base.summary.median * (is_known ? result->seconds / (result->seconds - latency) : 1);
}

static bool lacks_cpus(const CollectiveJob *job, const JobNode *node, const void *context) {
    (void)job, (void)context;
    return !node->left_out && node->lacks_cpus;
}

static bool lacks_room(const CollectiveJob *job, const JobNode *node, const void *context) {
    (void)job, (void)context;
    return !node->left_out && node->lacks_room;
}

/* A sweep that memory cut short has lower bars or none, which must not let a slow machine pass. */
static void note_lack_of_room(Report *report, const CollectiveResult *result) {
    char *const nodes = list_job_nodes(&report->job, lacks_room, NULL);
    if (nodes[0] != '\0' && (report->job.is_whole_run || report->request.collectives)) {
        text_assign(
            &report_add_finding(
                 report, FINDING_NO_ROOM, HOST, HOST,
                 "The %s ends at %s, too small to show its full rate, for want of free GPU memory on %s.",
                 result->name, format_size(result->bytes).text, nodes)
                 ->advice,
            "Free that memory, or choose a size with busmeter collectives --size.");
    }
    free(nodes);
}

static bool has_fewer_nics(const CollectiveJob *job, const JobNode *node, const void *usual) {
    (void)job;
    return !node->left_out && !(node->network_limit >= *(const double *)usual);
}

static bool was_busy(const CollectiveJob *job, const JobNode *node, const void *context) {
    (void)job;
    (void)context;
    return !node->left_out && node->is_busy;
}

static void add_causes(Finding *finding, const Report *report, const CollectiveResult *result,
                       double network) {
    bool any = add_nccl_causes(finding, &report->job, NULL);
    FOR_EACH(message, report->tool_messages, report->tool_message_count) {
        const FindingCode code = finding_code_named(message->finding);
        if (code == FINDING_NCCL_PATH || code == FINDING_NCCL_SOCKETS || code == FINDING_ACS) {
            text_extend(&finding->message, " %s", message->text);
            any = true;
        }
    }
    char *const poorer = list_job_nodes(&report->job, has_fewer_nics, &network);
    if (result->hosts > 1 && network > 0 && poorer[0] != '\0') {
        text_extend(&finding->message, " The active NICs of %s carry less.", poorer);
    }
    free(poorer);
    if (any) {
        text_assign(&finding->advice, "Remove that cause, and run the test again.");
    } else if (report_is_imported(report)) {
        text_assign(&finding->advice, "Run it again with NCCL_DEBUG=INFO to see which way NCCL chose, and "
                                      "run busmeter check for the links.");
    }
}

/* Returns NULL if the run was judged, and otherwise why not. */
static const char *judge_run(Report *report, const CollectiveResult *result) {
    if (result->ranks < 2 || result->hosts == 0 || result->hosts > result->ranks) {
        return report_is_imported(report) ? "the output does not list two or more ranks"
                                          : "one rank crosses no link";
    }
    const CollectiveLinks links =
        report->job.node_count > 0 ? links_of_job(&report->job, result) : links_in_output(report, result);
    const CollectiveBars bars = bars_of(links, result, result->bytes >= FULL_RATE_BYTES);
    const double rate = rate_without_latency(result);
    const bool is_small = result->bytes < COLLECTIVE_STEADY_BYTES;
    if (result->bytes < FULL_RATE_BYTES && (is_small || rate < bars_of(links, result, true).warn)) {
        note_lack_of_room(report, result);
    }
    if (is_small) {
        return "it ends below 128 MiB, where latency sets the rate";
    }
    if (rate >= bars.warn) {
        return bars.proves_sound ? NULL
               : result->hosts == 1
                   ? "it is no faster than PCIe, and the rate of its GPUs' own links is not known"
                   : "the NICs between its hosts are not known";
    }
    char *const busy = list_job_nodes(&report->job, was_busy, NULL);
    char *const bound = list_job_nodes(&report->job, lacks_cpus, NULL);
    Finding *const finding = report_add_finding(
        report,
        busy[0] != '\0'    ? FINDING_GPU_IN_USE
        : bound[0] != '\0' ? FINDING_CPUS_BOUND
        : rate < bars.fail ? FINDING_COLLECTIVE_SLOW
                           : FINDING_COLLECTIVE_LOW,
        HOST, HOST, "The %s of %u GPUs%s has a bus bandwidth of %.1f GB/s at %s, where %s %.1f.",
        result->name, result->ranks, result->hosts > 1 ? label(" on %u hosts", result->hosts).text : "",
        result->base.summary.median, format_size(result->bytes).text, bars.links, bars.limit);
    finding->source = &result->source;
    if (busy[0] != '\0') {
        text_extend(&finding->message, " GPUs of %s were busy with other work.", busy);
    } else if (bound[0] != '\0') {
        text_extend(&finding->message, " Tasks on %s are bound to fewer CPUs than they have GPUs.", bound);
    } else {
        add_causes(finding, report, result, links.network);
    }
    free(bound);
    free(busy);
    return NULL;
}

const char *check_collective_rates(CheckContext *context) {
    size_t count = 0;
    const CollectiveResult **const runs = best_collectives(context->report, &count);
    const char *skipped = count > 0 ? NULL : NOT_APPLICABLE;
    FOR_EACH(run, runs, count) {
        const char *const reason = judge_run(context->report, *run);
        skipped = skipped != NULL ? skipped : reason;
    }
    free(runs);
    /* Its rate is all that the command `collectives` judges, so it must not pass without that. */
    if (count > 0 && skipped != NULL && context->report->job.is_whole_run &&
        report_verdict(context->report) == VERDICT_PASS) {
        report_add_finding(context->report, FINDING_COLLECTIVE_UNJUDGED, HOST, HOST,
                           "The rate was not judged: %s.", skipped);
    }
    return skipped;
}
