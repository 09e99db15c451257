#include "health/check.h"

#include "model/selector.h"

#include <math.h>
#include <string.h>

/* Limits that differ only by a clock's rounding are the same. */
#define SAME_LIMIT_SHARE 0.02
/* Eight GPUs both ways. A longer list would bury the message. */
#define NAMED_FLOWS_MAX 16

const char NOT_APPLICABLE[] = "it does not apply here";

const char *const excuses[EXCUSE_COUNT] = {"it is an integrated GPU", "it is a share of a card",
                                           "its copies are encrypted", "its peers were busy",
                                           "--passive moves no data"};

const char *why_unread(const CheckContext *context) {
    const Device *const device = context->device;
    return report_is_imported(context->report)                           ? NOT_SHOWN
           : device->nvidia && device->status.index.state == FACT_UNREAD ? "NVML did not describe the GPU"
                                                                         : "the driver does not give it";
}

uint64_t link_error_allowance(const Report *report, PcieLink link) {
    const double bits = 8 * GIGA * pcie_rate(link) * report->watched_seconds;
    return (uint64_t)fmin(fmax(RISING_LINK_ERRORS - 1, bits * PCIE_BIT_ERROR_RATE), GIGA);
}

const char *unmet_gpu_need(const Device *device, uint32_t needs) {
    return (needs & NEEDS_SELECTED) != 0 && !device->selected    ? NOT_APPLICABLE
           : (needs & NEEDS_DISCRETE) != 0 && device->software   ? NOT_APPLICABLE
           : (needs & NEEDS_DISCRETE) != 0 && device->integrated ? excuses[EXCUSE_INTEGRATED]
           : (needs & NEEDS_IDLE) != 0 && gpu_is_busy(device)    ? "the GPU was busy"
                                                                 : NULL;
}

bool endpoint_is_judged(const Report *report, Endpoint endpoint) {
    return !is_gpu(endpoint) || unmet_gpu_need(report_device(report, endpoint), NEEDS_JUDGED_GPU) == NULL;
}

bool gpus_are_alike(const Device *a, const Device *b) {
    return strcmp(a->name, b->name) == 0 && unmet_gpu_need(a, NEEDS_JUDGED_GPU) == NULL &&
           unmet_gpu_need(b, NEEDS_JUDGED_GPU) == NULL && !gpu_is_slice(a) && !gpu_is_slice(b);
}

bool is_ignored(const Report *report, const Finding *finding) {
    const size_t length = strlen(finding->name);
    FOR_EACH(entry, report->request.ignored, report->request.ignored_count) {
        if (strncmp(*entry, finding->name, length) != 0) {
            continue;
        }
        bool matches = (*entry)[length] == '\0';
        FOR_EACH(gpu, finding->devices, (*entry)[length] == ':' ? finding->device_count : 0) {
            matches = matches || selector_text_matches(*entry + length + 1, report, *gpu);
        }
        matches = matches || ((*entry)[length] == ':' && finding->nic[0] != '\0' &&
                              strcmp(*entry + length + 1, finding->nic) == 0);
        if (matches) {
            return true;
        }
    }
    return false;
}

const char *root_port(const Device *device) {
    return device->links.bridge_count > 0 ? device->links.bridges[device->links.bridge_count - 1].pci.text
                                          : "";
}

const Device *gpu_of(const Report *report, const TransferResult *copy) {
    return report_device(report, is_gpu(copy->path.flow.from) ? copy->path.flow.from : copy->path.flow.to);
}

/* The report lists the nodes whose memory the job may use. */
bool is_far_from_memory(const Report *report, const TransferResult *copy) {
    const int32_t near = gpu_of(report, copy)->numa_node;
    const int32_t landed = copy->details.landed_node;
    bool out_of_reach = report->host.numa_node_count > 0;
    FOR_EACH(node, report->host.numa_nodes, report->host.numa_node_count) {
        out_of_reach = out_of_reach && (int32_t)node->id != near;
    }
    return transfer_is_misplaced(copy) ||
           (near != NO_NODE && (landed != NO_NODE ? landed != near : out_of_reach));
}

bool has_finding(const Report *report, FindingCode code) {
    FOR_EACH(finding, report->findings, report->finding_count) {
        if (finding->code == code) {
            return true;
        }
    }
    return false;
}

bool same_limit(double a, double b) {
    return (isnan(a) && isnan(b)) || fabs(a - b) <= SAME_LIMIT_SHARE * a;
}

double rate_of(const TransferResult *transfer) {
    return transfer != NULL ? transfer->base.summary.median : NAN;
}

size_t group_end(const CheckContext *context, size_t first) {
    const uint32_t group = context->transfers[first]->group;
    size_t end = first + 1;
    while (group != 0 && end < context->transfer_count && context->transfers[end]->group == group) {
        end++;
    }
    return end;
}

void list_flows(const CheckContext *context, Finding *finding, size_t first, size_t end,
                bool with_addresses) {
    const size_t named = MIN(end - first, NAMED_FLOWS_MAX);
    for (size_t i = 0; i < named; i++) {
        const Flow *const flow = &context->transfers[first + i]->path.flow;
        const Label titled = label("%s -> %s", endpoint_title(context->report, flow->from).text,
                                   endpoint_title(context->report, flow->to).text);
        text_extend(&finding->message, "%s%s", i > 0 ? ", " : "",
                    with_addresses ? titled.text : flow_name(flow).text);
    }
    text_extend(&finding->message, "%s.",
                first + named < end ? label(" and %zu more", end - first - named).text : "");
}

Finding *add_gpu_finding(CheckContext *context, FindingCode code, const char *format, ...) {
    const Endpoint gpu = context->device->id;
    char *text = NULL;
    WITH_ARGUMENTS(format, text = text_vformat(format, arguments));
    Finding *const finding = report_add_finding(context->report, code, gpu, NO_ENDPOINT, "%s%s",
                                                endpoint_title(context->report, gpu).text, text);
    text_free(text);
    return finding;
}

Finding *add_path_finding(Report *report, FindingCode code, const Flow *flow, const char *format, ...) {
    char *text = NULL;
    WITH_ARGUMENTS(format, text = text_vformat(format, arguments));
    Finding *const finding = report_add_finding(report, code, flow->from, flow->to, "%s -> %s%s",
                                                endpoint_title(report, flow->from).text,
                                                endpoint_title(report, flow->to).text, text);
    text_free(text);
    return finding;
}
