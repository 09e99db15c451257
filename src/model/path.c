#include "model/path.h"

const char *const method_names[METHOD_COUNT] = {"engine", "kernel", "tma"};
const char *const memory_names[MEMORY_COUNT] = {"pinned", "pageable", "pipelined", "write-combined",
                                                "aliased"};
const char *const operation_names[OPERATION_COUNT] = {"copy", "read", "write"};
const char *const route_names[ROUTE_COUNT] = {"direct", "staged"};
const char *const traffic_names[TRAFFIC_COUNT] = {"alone",      "duplex",     "all",  "all-duplex",
                                                  "all-to-one", "one-to-all", "pairs"};
const char *const metric_names[METRIC_COUNT] = {"rate", "copy", "copy-queueing", "pointer-chase"};

#define RECORD Flow
FIELD_TABLE(flow_fields, "flow",
    {FIELD(from), .flags = FIELD_IDENTITY | FIELD_REQUIRED, .column = 6},
    {FIELD(to), .flags = FIELD_IDENTITY | FIELD_REQUIRED, .column = 7},
    {FIELD(route), CHOICES(route_names), .flags = FIELD_IDENTITY | FIELD_ALWAYS, .column = 12},
    {FIELD(initiator), .flags = FIELD_IDENTITY | FIELD_REQUIRED, .column = 13},
    {FIELD(numa_node), .flags = FIELD_IDENTITY | FIELD_ALWAYS, .column = 14, .most = NODE_MAX - 1});
#undef RECORD

static bool is_latency(const void *mode) {
    return ((const TransferMode *)mode)->metric != METRIC_RATE;
}

#define RECORD TransferMode
FIELD_TABLE(transfer_mode_fields, "transfer_mode",
    {FIELD_AS("name", metric), CHOICES(metric_names), .flags = FIELD_IDENTITY, .column = 4,
     .applies = is_latency},
    {FIELD(api), CHOICES(api_names), .flags = FIELD_IDENTITY | FIELD_REQUIRED, .column = 5},
    {FIELD(method), CHOICES(method_names), .flags = FIELD_IDENTITY | FIELD_ALWAYS, .column = 8},
    {FIELD(memory), CHOICES(memory_names), .flags = FIELD_IDENTITY | FIELD_ALWAYS, .column = 9},
    {FIELD(operation), CHOICES(operation_names), .flags = FIELD_IDENTITY | FIELD_ALWAYS, .column = 10},
    {FIELD(traffic), CHOICES(traffic_names), .flags = FIELD_IDENTITY | FIELD_ALWAYS, .column = 11});

PathKind flow_kind(const Flow *flow) {
    if (is_host(flow->from)) {
        return is_host(flow->to) ? PATH_WITHIN_HOST : PATH_TO_GPU;
    }
    if (is_host(flow->to)) {
        return PATH_TO_HOST;
    }
    return same_endpoint(flow->from, flow->to) ? PATH_WITHIN_GPU : PATH_PEER;
}

bool flow_touches_host(const Flow *flow) {
    return is_host(flow->from) || is_host(flow->to);
}

Label flow_name(const Flow *flow) {
    return label("%s -> %s", endpoint_name(flow->from).text, endpoint_name(flow->to).text);
}

bool path_is_plain_copy(const Path *path) {
    return path->mode.metric == METRIC_RATE && path->mode.operation == OPERATION_COPY &&
           path->mode.traffic == TRAFFIC_ALONE && path->mode.memory != MEMORY_ALIASED;
}

int path_compare_series(const Path *a, const Path *b) {
#define DIFFERENCE(member) ((int)a->member - (int)b->member)
    const int differences[] = {DIFFERENCE(mode.api),
                               DIFFERENCE(mode.metric),
                               DIFFERENCE(mode.traffic),
                               DIFFERENCE(mode.operation),
                               endpoint_compare(a->flow.from, b->flow.from),
                               endpoint_compare(a->flow.to, b->flow.to),
                               DIFFERENCE(mode.memory),
                               DIFFERENCE(mode.method),
                               DIFFERENCE(flow.route),
                               endpoint_compare(a->flow.initiator, b->flow.initiator),
                               DIFFERENCE(flow.numa_node)};
    FOR_EACH(difference, differences, COUNT_OF(differences)) {
        if (*difference != 0) {
            return *difference;
        }
    }
    return 0;
}
