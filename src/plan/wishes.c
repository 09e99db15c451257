#include "plan/wishes.h"

#include <stdlib.h>
#include <string.h>

const char *const initiator_names[INITIATOR_COUNT] = {"source", "destination"};

void wishes_free(Wishes *wishes) {
    free(wishes->devices.items);
    free(wishes->from.items);
    free(wishes->to.items);
    free(wishes->sizes.items);
}

uint32_t wishes_apis(const Wishes *wishes) {
    return (wishes->apis != 0 ? wishes->apis : BIT(API_COUNT) - 1) & ~wishes->excluded_apis;
}

/* Whether the user chose, and chose nothing outside `allowed`. */
static bool only(uint32_t set, uint32_t allowed) {
    return set != 0 && (set & ~allowed) == 0;
}

typedef enum { ENDS_UNKNOWN, ENDS_SAME, ENDS_DIFFER } Ends;

/* As far as can be told without the machine: gpu0 and cuda:1 may be one device. */
static Ends compare_ends(const Wishes *wishes) {
    const Selector *const from = wishes->from.items;
    const Selector *const to = wishes->to.items;
    if (wishes->from.count != 1 || wishes->to.count != 1 || from->kind != to->kind || from->api != to->api ||
        strlen(from->id) != strlen(to->id)) {
        return ENDS_UNKNOWN;
    }
    return from->number == to->number && strcmp(from->id, to->id) == 0 ? ENDS_SAME : ENDS_DIFFER;
}

bool wishes_make_sense(const Wishes *wishes, Error *error) {
    const uint32_t apis = wishes_apis(wishes);
    const bool gpus = (apis & ~BIT(API_CPU)) != 0 && selectors_allow_a_gpu(&wishes->devices);
    const bool from_gpu = gpus && selectors_allow_a_gpu(&wishes->from);
    const bool to_gpu = gpus && selectors_allow_a_gpu(&wishes->to);
    const bool from_host = selectors_allow_host(&wishes->from);
    const bool to_host = selectors_allow_host(&wishes->to);
    const bool on_cpu = from_host && to_host && (apis & BIT(API_CPU)) != 0 &&
                        !only(wishes->traffics, ~(BIT(TRAFFIC_ALONE) | BIT(TRAFFIC_ALL)));
    const uint32_t among_peers = BIT(TRAFFIC_ALL_TO_ONE) | BIT(TRAFFIC_ONE_TO_ALL) | BIT(TRAFFIC_PAIRS);
    const Ends ends = compare_ends(wishes);
    const bool peers =
        from_gpu && to_gpu && ends != ENDS_SAME && !only(wishes->traffics, BIT(TRAFFIC_ALL_DUPLEX));
    const bool host_link =
        ((from_host && to_gpu) || (from_gpu && to_host)) && !only(wishes->traffics, among_peers);
    const bool no_copies = only(wishes->operations, BIT(OPERATION_READ) | BIT(OPERATION_WRITE));
    const bool only_together = only(wishes->traffics, ~BIT(TRAFFIC_ALONE));
    const bool all_cores = on_cpu && (wishes->traffics & BIT(TRAFFIC_ALL)) != 0;
    const struct {
        bool applies;
        const char *reason;
    } rules[] = {
        {apis == 0 || (wishes->apis & wishes->excluded_apis) != 0,
         "an API is both chosen with --api and turned off"},
        {wishes->vulkan_group != NOT_LISTED && (apis & BIT(API_VULKAN)) == 0,
         "--vulkan-device-group needs Vulkan, which is turned off"},
        {!gpus && !on_cpu,
         "without a GPU API the one path is host to host, by --api cpu, with --traffic alone or all"},
        {no_copies && only(wishes->methods, BIT(METHOD_ENGINE)),
         "a copy engine only copies: read and write need --method kernel"},
        {no_copies && !on_cpu && (!from_gpu || !to_gpu || ends == ENDS_DIFFER),
         "read and write are measured within one GPU, or within the host by --api cpu, so --from and --to "
         "must agree"},
        {no_copies && only_together && !all_cores,
         "read and write run alone, or on all the CPU's cores with --traffic all"},
        {gpus && only(wishes->memories, BIT(MEMORY_PAGEABLE) | BIT(MEMORY_PIPELINED)) &&
             only(wishes->methods, BIT(METHOD_KERNEL)),
         "a kernel cannot reach pageable memory: --memory pageable and pipelined need --method engine"},
        {only(wishes->memories, ~BIT(MEMORY_PINNED)) && (!host_link || no_copies) &&
             !(on_cpu && wishes->memories == BIT(MEMORY_PAGEABLE)),
         "--memory applies to copies between the host and a GPU, and none is chosen"},
        {wishes->numa && (!host_link || no_copies),
         "--numa applies to copies between the host and a GPU, and none is chosen"},
        {(only(wishes->routes, BIT(ROUTE_STAGED)) || wishes->initiators != 0 ||
          only(wishes->traffics, among_peers)) &&
             (!peers || no_copies),
         "--route staged, --initiator and traffic among peers apply to copies between two GPUs, and none is "
         "chosen"},
        {only_together && !peers && !host_link && !all_cores,
         "this --traffic has no copies between the ends that --from and --to allow"},
        {wishes->latency &&
             (no_copies || (wishes->traffics & ~BIT(TRAFFIC_ALONE)) != 0 || wishes->sizes.count > 1),
         "--latency times single copies of one size, alone"},
        {wishes->latency && !from_gpu && !to_gpu, "--latency needs a GPU at one end"},
    };
    for (size_t i = 0; i < COUNT_OF(rules); i++) {
        if (rules[i].applies) {
            return FAIL(error, CAUSE_INVALID, "%s", rules[i].reason);
        }
    }
    return true;
}

/* Vulkan ignores CUDA_VISIBLE_DEVICES, but a GPU that a scheduler hid with it is someone else's. */
static bool is_hidden(const Report *report, const Device *device) {
    return device->nvidia && device->index[API_CUDA] == NOT_LISTED && report->sources[API_CUDA].tried &&
           getenv("CUDA_VISIBLE_DEVICES") != NULL;
}

/* One card that a second Vulkan driver lists again would compete with itself for its link. */
static bool is_repeat(const Report *report, const Device *device) {
    for (const Device *other = report->devices; other < report->devices + report->device_count; other++) {
        if (other->index[API_VULKAN] != NOT_LISTED && other->index[API_VULKAN] < device->index[API_VULKAN] &&
            device->pci.text[0] != '\0' && strcmp(other->pci.text, device->pci.text) == 0) {
            return device->index[API_CUDA] == NOT_LISTED;
        }
    }
    return false;
}

static void select_by_default(Report *report) {
    bool has_hardware = false;
    for (size_t i = 0; i < report->device_count; i++) {
        Device *const device = &report->devices[i];
        /* Software devices come last, and are measured only when there is nothing else. */
        device->selected =
            device->software ? !has_hardware : !is_hidden(report, device) && !is_repeat(report, device);
        has_hardware = has_hardware || (device->selected && !device->software);
    }
}

static void select_named(const Selectors *selectors, Report *report) {
    for (size_t i = 0; i < selectors->count; i++) {
        const Selector *const selector = &selectors->items[i];
        bool found = selector->kind == SELECT_HOST;
        for (End end = 0; end < (End)report->device_count; end++) {
            if (selector_matches(selector, report, end)) {
                found = report->devices[end].selected = true;
            }
        }
        if (!found) {
            report_add_finding(report, FINDING_NO_DEVICE, HOST, HOST,
                               "No device matches '%s'; %zu %s listed.", selector->typed,
                               report->device_count, report->device_count == 1 ? "is" : "are");
        }
    }
}

static void select_group(int32_t group, Report *report) {
    bool found = false;
    for (size_t i = 0; i < report->device_count; i++) {
        if (report->devices[i].vulkan_group == group) {
            found = report->devices[i].selected = true;
        }
    }
    if (!found) {
        report_add_finding(report, FINDING_NO_DEVICE, HOST, HOST, "There is no Vulkan device group %d.",
                           group);
    }
}

void wishes_select_devices(const Wishes *wishes, Report *report) {
    if (wishes->vulkan_group != NOT_LISTED) {
        select_group(wishes->vulkan_group, report);
    } else if (wishes->devices.count == 0) {
        select_by_default(report);
    }
    select_named(&wishes->devices, report);
    select_named(&wishes->from, report);
    select_named(&wishes->to, report);
}
