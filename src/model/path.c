#include "model/path.h"

const char *const api_names[API_COUNT] = {"cuda", "vulkan", "d3d12", "cpu"};
const char *const api_titles[API_COUNT] = {"CUDA", "Vulkan", "D3D12", "CPU"};
const char *const method_names[METHOD_COUNT] = {"engine", "kernel"};
const char *const memory_names[MEMORY_COUNT] = {"pinned", "pageable", "pipelined", "write-combined"};
const char *const operation_names[OPERATION_COUNT] = {"copy", "read", "write"};
const char *const route_names[ROUTE_COUNT] = {"direct", "staged"};
const char *const traffic_names[TRAFFIC_COUNT] = {"alone",      "duplex",     "all",  "all-duplex",
                                                  "all-to-one", "one-to-all", "pairs"};
const char *const metric_names[METRIC_COUNT] = {"rate", "copy", "copy-queueing", "pointer-chase"};

PathKind flow_kind(const Flow *flow) {
    if (flow->from == HOST) {
        return flow->to == HOST ? PATH_WITHIN_HOST : PATH_TO_GPU;
    }
    if (flow->to == HOST) {
        return PATH_TO_HOST;
    }
    return flow->from == flow->to ? PATH_WITHIN_GPU : PATH_PEER;
}

bool flow_touches_host(const Flow *flow) {
    return flow->from == HOST || flow->to == HOST;
}

bool path_is_plain_copy(const Path *path) {
    return path->mode.figure == METRIC_RATE && path->mode.operation == OPERATION_COPY &&
           path->mode.traffic == TRAFFIC_ALONE;
}

int path_compare_series(const Path *a, const Path *b) {
#define KEYS(path)                                                                                           \
    {                                                                                                        \
        (int32_t)(path)->mode.api, (int32_t)(path)->mode.figure, (int32_t)(path)->mode.traffic,              \
            (int32_t)(path)->mode.operation, (path)->flow.from, (path)->flow.to,                             \
            (int32_t)(path)->mode.memory, (int32_t)(path)->mode.method, (int32_t)(path)->flow.route,         \
            (path)->flow.initiator, (path)->flow.numa_node                                                   \
    }
    const int32_t left[] = KEYS(a);
    const int32_t right[] = KEYS(b);
#undef KEYS
    for (size_t i = 0; i < COUNT_OF(left); i++) {
        if (left[i] != right[i]) {
            return left[i] < right[i] ? -1 : 1;
        }
    }
    return 0;
}

Label end_name(End end) {
    return end == HOST ? label("host") : label("gpu%d", end);
}

Label flow_name(const Flow *flow) {
    return label("%s -> %s", end_name(flow->from).text, end_name(flow->to).text);
}
