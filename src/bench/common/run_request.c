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
    free(request->sums.elements.items);
    text_list_free(&request->ladder.only);
    text_list_free(&request->ladder.directories);
    text_list_free(&request->ladder.servers);
    text_list_free(&request->ladder.dax_paths);
}

uint32_t request_apis(const RunRequest *request) {
    uint32_t apis = request->apis;
    for (Api api = 0; api < MEASURING_API_COUNT && request->apis == 0; api++) {
        apis |= backends[api]->only_on_request ? 0 : BIT(api);
    }
    return apis & ~request->excluded_apis;
}

/* Whether the set is not empty, and has nothing outside `allowed`. */
static bool only(uint32_t set, uint32_t allowed) {
    return set != 0 && (set & ~allowed) == 0;
}

typedef enum { ENDS_UNKNOWN, ENDS_SAME, ENDS_DIFFER } EndsMatch;

/* Whether --from and --to name one device. Without the machine, gpu0 and cuda:1 may or may not be. */
static EndsMatch compare_ends(const RunRequest *request) {
    const Selector *const from = request->from.items;
    const Selector *const to = request->to.items;
    if (request->from.count != 1 || request->to.count != 1 || from->kind != to->kind ||
        from->api != to->api || strlen(from->id) != strlen(to->id)) {
        return ENDS_UNKNOWN;
    }
    return from->number == to->number && strcmp(from->id, to->id) == 0 ? ENDS_SAME : ENDS_DIFFER;
}

bool request_makes_sense(const RunRequest *request, Error *error) {
    const uint32_t apis = request_apis(request);
    const bool gpus = (apis & ~BIT(API_CPU)) != 0 && selectors_allow_a_gpu(&request->devices);
    const bool from_gpu = gpus && selectors_allow_a_gpu(&request->from);
    const bool to_gpu = gpus && selectors_allow_a_gpu(&request->to);
    const bool from_host = selectors_allow_host(&request->from);
    const bool to_host = selectors_allow_host(&request->to);
    const bool on_cpu = from_host && to_host && (apis & BIT(API_CPU)) != 0 &&
                        !only(request->traffics, ~(BIT(TRAFFIC_ALONE) | BIT(TRAFFIC_ALL)));
    const uint32_t among_peers = BIT(TRAFFIC_ALL_TO_ONE) | BIT(TRAFFIC_ONE_TO_ALL) | BIT(TRAFFIC_PAIRS);
    const EndsMatch ends = compare_ends(request);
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
        {request->vulkan_group != NO_GROUP && (apis & BIT(API_VULKAN)) == 0,
         "--vulkan-device-group needs Vulkan, which is turned off"},
        {request->dxgi_adapter != NO_GROUP && (apis & BIT(API_D3D12)) == 0,
         "--dxgi-adapter needs D3D12, which is turned off; outside Windows, --api d3d12 turns it on"},
        {request->dxgi_adapter != NO_GROUP && request->vulkan_group != NO_GROUP,
         "--dxgi-adapter and --vulkan-device-group both choose the GPUs; give one"},
        {apis == BIT(API_CPU) && request->devices.count > 0 && selectors_allow_a_gpu(&request->devices),
         "--device names a GPU, but no GPU API is chosen"},
        {!gpus && !on_cpu,
         "with no GPU chosen, the one path is host to host, by --api cpu, with --traffic alone or all"},
        {no_copies && only(request->methods, BIT(METHOD_ENGINE)),
         "a copy engine only copies: read and write need --method kernel"},
        {no_copies && only(request->methods, ~BIT(METHOD_KERNEL)),
         "TMA only copies: read and write need --method kernel"},
        {no_copies && !on_cpu && (!from_gpu || !to_gpu || ends == ENDS_DIFFER),
         "read and write are measured within one GPU, or within the host by --api cpu, so --from and --to "
         "must agree"},
        {no_copies && only_together && !all_cores,
         "read and write run alone, or on all the CPU's cores with --traffic all"},
        {gpus && only(request->memories, BIT(MEMORY_PAGEABLE) | BIT(MEMORY_PIPELINED)) &&
             only(request->methods, ~BIT(METHOD_ENGINE)),
         "a kernel cannot reach pageable memory: --memory pageable and pipelined need --method engine"},
        {only(request->memories, ~BIT(MEMORY_PINNED)) && (!host_link || no_copies) &&
             !(on_cpu && request->memories == BIT(MEMORY_PAGEABLE)),
         "--memory applies to copies between the host and a GPU, and none is chosen"},
        {(request->memories & BIT(MEMORY_ALIASED)) != 0 &&
             (!from_gpu || !to_host || only_together || request->latency ||
              only(request->methods, ~BIT(METHOD_ENGINE))),
         "--memory aliased applies to the rate of a lone copy from a GPU to the host, by --method engine"},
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
