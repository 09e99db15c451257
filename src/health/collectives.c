/* Checks a collective's bus bandwidth against the NVLinks or PCIe within a host, and the NICs between hosts.
 */
#include "health/check.h"
#include "model/result_lookup.h"
#include "util/units.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Below the first size a collective is bound by latency; from the second on it has its full rate. */
#define LEAST_BYTES (128 * MIB)
#define FULL_RATE_BYTES GIB
/* A part of an older mesh has only some of its links. */
#define WHOLE_MESH_RANKS 8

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
        (model->nvlinks < SWITCHED_NVLINKS && ranks < WHOLE_MESH_RANKS)) {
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

/* Each rank of a host can use one NIC. 0 if none is known. */
static double network_rate(const Report *report, const CollectiveResult *result) {
    double fastest = 0;
    uint32_t count = 0;
    FOR_EACH(nic, report->nics, report->nic_count) {
        if (nic->state == PORT_ACTIVE && nic->rate >= fastest) {
            count = nic->rate > fastest ? 1 : count + 1;
            fastest = nic->rate;
        }
    }
    return fastest / 8 * MIN(count, result->ranks / result->hosts);
}

static CollectiveBars bars_of(const Report *report, const CollectiveResult *result) {
    const bool is_ring = strcmp(result->name, "all-reduce") == 0 || strcmp(result->name, "all-gather") == 0 ||
                         strcmp(result->name, "reduce-scatter") == 0;
    const double share = (is_ring ? 1 : 0.5) * (result->bytes >= FULL_RATE_BYTES ? 1 : 0.5);
    const double nvlink = nvlink_rate(report, result);
    const GpuModel *const model = model_of(result);
    const double pcie =
        pcie_rate(model != NULL && model->link.generation > 0 ? model->link : (PcieLink){3, 16});
    if (result->hosts == 1) {
        return nvlink > 0 ? (CollectiveBars){nvlink * share * COLLECTIVE_FAIL_SHARE,
                                             nvlink * share * COLLECTIVE_WARN_SHARE, nvlink,
                                             "their NVLinks carry", true}
                          : (CollectiveBars){
                                0, pcie * share * COLLECTIVE_PCIE_SHARE, pcie, "their PCIe links carry",
                                !may_have_better_links(report, result) || result->base.summary.median > pcie};
    }
    /* The other collectives send each rank's data through one NIC, and cards without NVLinks are held by
     * PCIe. */
    const double nics = network_rate(report, result);
    const double network = is_ring ? nics : nics * result->hosts / result->ranks;
    const double inside = result->ranks == result->hosts ? pcie
                          : nvlink > 0                   ? nvlink
                                                         : pcie * COLLECTIVE_PCIE_SHARE * 2;
    if (network > 0) {
        return (CollectiveBars){0, fmin(network, inside) * share * COLLECTIVE_NETWORK_SHARE, network,
                                "each host's NICs carry", true};
    }
    const bool keeps_up = nvlink > 0 && result->base.summary.median >= nvlink * COLLECTIVE_WARN_SHARE;
    return (CollectiveBars){0, fmin(COLLECTIVE_NETWORK_RATE, inside) * share, 100.0 / 8,
                            "one RDMA port of 100 Gb/s carries", keeps_up};
}

static void add_causes(Finding *finding, const Report *report) {
    FOR_EACH(message, report->tool_messages, report->tool_message_count) {
        const FindingCode code = finding_code_named(message->finding);
        if (code == FINDING_NCCL_PATH || code == FINDING_NCCL_SOCKETS || code == FINDING_ACS) {
            text_extend(&finding->message, " %s", message->text);
            text_assign(&finding->advice, "Remove that cause, and run the test again.");
        }
    }
}

/* Returns NULL if the run was judged, and otherwise why not. */
static const char *judge_run(Report *report, const CollectiveResult *result) {
    if (result->ranks < 2 || result->hosts == 0 || result->hosts > result->ranks) {
        return "the output does not list two or more ranks";
    }
    if (result->bytes < LEAST_BYTES) {
        return "it ends below 128 MiB, where latency sets the rate";
    }
    const CollectiveBars bars = bars_of(report, result);
    const double rate = result->base.summary.median;
    if (rate >= bars.warn) {
        return bars.proves_sound ? NULL
               : result->hosts == 1
                   ? "it is no faster than PCIe, and the rate of its GPUs' own links is not known"
                   : "the NICs between its hosts are not known";
    }
    Finding *const finding = report_add_finding(
        report, rate < bars.fail ? FINDING_COLLECTIVE_SLOW : FINDING_COLLECTIVE_LOW, HOST, HOST,
        "The %s of %u GPUs%s has a bus bandwidth of %.1f GB/s at %s, where %s %.1f.", result->name,
        result->ranks, result->hosts > 1 ? label(" on %u hosts", result->hosts).text : "", rate,
        format_size(result->bytes).text, bars.links, bars.limit);
    finding->source = &result->source;
    add_causes(finding, report);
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
    return skipped;
}
