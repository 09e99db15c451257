#include "bench/common/run_request.h"

#include "backend/backend.h"

#include <stdlib.h>
#include <string.h>

const char *const initiator_names[INITIATOR_COUNT] = {"source", "destination"};

void request_free(RunRequest *request) {
    free(request->devices.items);
    free(request->from.items);
    free(request->to.items);
    free(request->sizes.items);
}

uint32_t request_apis(const RunRequest *request) {
    uint32_t apis = request->apis;
    for (Api api = 0; api < API_COUNT && request->apis == 0; api++) {
        apis |= backends[api]->only_on_request ? 0 : BIT(api);
    }
    return apis & ~request->excluded_apis;
}

/* Whether the user chose, and chose nothing outside `allowed`. */
static bool only(uint32_t set, uint32_t allowed) {
    return set != 0 && (set & ~allowed) == 0;
}

typedef enum { ENDS_UNKNOWN, ENDS_SAME, ENDS_DIFFER } Ends;

/* As far as can be told without the machine: gpu0 and cuda:1 may be one device. */
static Ends compare_ends(const RunRequest *request) {
    const Selector *const from = request->from.items;
    const Selector *const to = request->to.items;
    if (request->from.count != 1 || request->to.count != 1 || from->kind != to->kind ||
        from->api != to->api || strlen(from->id) != strlen(to->id)) {
        return ENDS_UNKNOWN;
    }
    return from->number == to->number && strcmp(from->id, to->id) == 0 ? ENDS_SAME : ENDS_DIFFER;
}

bool request_make_sense(const RunRequest *request, Error *error) {
    const uint32_t apis = request_apis(request);
    const bool gpus = (apis & ~BIT(API_CPU)) != 0 && selectors_allow_a_gpu(&request->devices);
    const bool from_gpu = gpus && selectors_allow_a_gpu(&request->from);
    const bool to_gpu = gpus && selectors_allow_a_gpu(&request->to);
    const bool from_host = selectors_allow_host(&request->from);
    const bool to_host = selectors_allow_host(&request->to);
    const bool on_cpu = from_host && to_host && (apis & BIT(API_CPU)) != 0 &&
                        !only(request->traffics, ~(BIT(TRAFFIC_ALONE) | BIT(TRAFFIC_ALL)));
    const uint32_t among_peers = BIT(TRAFFIC_ALL_TO_ONE) | BIT(TRAFFIC_ONE_TO_ALL) | BIT(TRAFFIC_PAIRS);
    const Ends ends = compare_ends(request);
    const bool peers =
        from_gpu && to_gpu && ends != ENDS_SAME && !only(request->traffics, BIT(TRAFFIC_ALL_DUPLEX));
    const bool host_link =
        ((from_host && to_gpu) || (from_gpu && to_host)) && !only(request->traffics, among_peers);
    const bool no_copies = only(request->operations, BIT(OPERATION_READ) | BIT(OPERATION_WRITE));
    const bool only_together = only(request->traffics, ~BIT(TRAFFIC_ALONE));
    const bool all_cores = on_cpu && (request->traffics & BIT(TRAFFIC_ALL)) != 0;
    const struct {
        bool applies;
        const char *reason;
    } rules[] = {
        {apis == 0 || (request->apis & request->excluded_apis) != 0,
         "an API is both chosen with --api and turned off"},
        {request->vulkan_group != NOT_LISTED && (apis & BIT(API_VULKAN)) == 0,
         "--vulkan-device-group needs Vulkan, which is turned off"},
        {request->dxgi_adapter != NOT_LISTED && (apis & BIT(API_D3D12)) == 0,
         "--dxgi-adapter needs D3D12, which is turned off; outside Windows, --api d3d12 turns it on"},
        {request->dxgi_adapter != NOT_LISTED && request->vulkan_group != NOT_LISTED,
         "--dxgi-adapter and --vulkan-device-group both choose the GPUs; give one"},
        {apis == BIT(API_CPU) && request->devices.count > 0 && selectors_allow_a_gpu(&request->devices),
         "--device names a GPU, but no GPU API is chosen"},
        {!gpus && !on_cpu,
         "with no GPU chosen, the one path is host to host, by --api cpu, with --traffic alone or all"},
        {no_copies && only(request->methods, BIT(METHOD_ENGINE)),
         "a copy engine only copies: read and write need --method kernel"},
        {no_copies && !on_cpu && (!from_gpu || !to_gpu || ends == ENDS_DIFFER),
         "read and write are measured within one GPU, or within the host by --api cpu, so --from and --to "
         "must agree"},
        {no_copies && only_together && !all_cores,
         "read and write run alone, or on all the CPU's cores with --traffic all"},
        {gpus && only(request->memories, BIT(MEMORY_PAGEABLE) | BIT(MEMORY_PIPELINED)) &&
             only(request->methods, BIT(METHOD_KERNEL)),
         "a kernel cannot reach pageable memory: --memory pageable and pipelined need --method engine"},
        {only(request->memories, ~BIT(MEMORY_PINNED)) && (!host_link || no_copies) &&
             !(on_cpu && request->memories == BIT(MEMORY_PAGEABLE)),
         "--memory applies to copies between the host and a GPU, and none is chosen"},
        {request->numa && (!host_link || no_copies),
         "--numa applies to copies between the host and a GPU, and none is chosen"},
        {(only(request->routes, BIT(ROUTE_STAGED)) || request->initiators != 0 ||
          only(request->traffics, among_peers)) &&
             (!peers || no_copies),
         "--route staged, --initiator and traffic among peers apply to copies between two GPUs, and none is "
         "chosen"},
        {only_together && !peers && !host_link && !all_cores,
         "this --traffic has no copies between the ends that --from and --to allow"},
        {request->latency &&
             (no_copies || (request->traffics & ~BIT(TRAFFIC_ALONE)) != 0 || request->sizes.count > 1),
         "--latency times single copies of one size, alone"},
        {request->latency && !from_gpu && !to_gpu, "--latency needs a GPU at one end"},
    };
    for (size_t i = 0; i < COUNT_OF(rules); i++) {
        if (rules[i].applies) {
            return FAIL(error, CAUSE_INVALID, "%s", rules[i].reason);
        }
    }
    return true;
}

/* The first of the results in which an option has a say, unless one of them came to more than a refusal. */
static const Result *first_if_all_refused(const Report *report, bool (*concerns)(const Path *path)) {
    const Result *first = NULL;
    for (const Result *result = report->results; result < report->results + report->result_count; result++) {
        if (concerns(&result->path)) {
            if (result->cause != CAUSE_UNSUPPORTED) {
                return NULL;
            }
            first = first != NULL ? first : result;
        }
    }
    return first;
}

static bool is_between_gpus(const Path *path) {
    return flow_kind(&path->flow) == PATH_PEER;
}

static bool crosses_host_link(const Path *path) {
    return flow_kind(&path->flow) == PATH_TO_GPU || flow_kind(&path->flow) == PATH_TO_HOST;
}

static bool is_any_path(const Path *path) {
    (void)path;
    return true;
}

void request_report_unmet(const RunRequest *request, Report *report) {
    const struct {
        const char *name;
        bool given;
        bool (*concerns)(const Path *path);
    } options[] = {{"route", request->routes != 0, is_between_gpus},
                   {"initiator", request->initiators != 0, is_between_gpus},
                   {"memory", request->memories != 0, crosses_host_link}};
    /* Where nothing at all was measured, the judge says so. */
    for (size_t i = 0; i < COUNT_OF(options) && first_if_all_refused(report, is_any_path) == NULL; i++) {
        const Result *const refused =
            options[i].given ? first_if_all_refused(report, options[i].concerns) : NULL;
        if (refused != NULL) {
            report_add_finding(report, FINDING_NOT_POSSIBLE, HOST, HOST,
                               "Nothing that --%s asked for could be measured: %s.", options[i].name,
                               refused->reason);
        }
    }
}
