/* Chooses the devices that a request is about. */
#include "bench/common/run_request.h"

#include <stdlib.h>
#include <string.h>

/* Vulkan ignores CUDA_VISIBLE_DEVICES, but a GPU that a scheduler hid with it is someone else's. */
static bool is_hidden(const Report *report, const Device *device) {
    return device->nvidia && !device_has_api(device, API_CUDA) && report->sources[API_CUDA].tried &&
           getenv("CUDA_VISIBLE_DEVICES") != NULL;
}

/* These hide GPUs from a vendor's own runtime, in an order that Vulkan does not tell. */
typedef struct {
    const char *variable;
    uint32_t vendor;
} VendorMask;

static const VendorMask vendor_masks[] = {{"ROCR_VISIBLE_DEVICES", VENDOR_AMD},
                                          {"HIP_VISIBLE_DEVICES", VENDOR_AMD},
                                          {"ZE_AFFINITY_MASK", VENDOR_INTEL}};

/* An entry such as "0.1" is a tile of card 0. */
static size_t count_named_cards(const char *mask) {
    TextList cards = {0};
    for (const char *entry = mask; *entry != '\0'; entry += strcspn(entry, ",")) {
        entry += strspn(entry, ", ");
        if (*entry != '\0' && *entry != '-') {
            text_list_add(&cards, label("%.*s", (int)strcspn(entry, ".,"), entry).text);
        }
    }
    const size_t count = cards.count;
    text_list_free(&cards);
    return count;
}

static int64_t vendor_of(const Device *device) {
    const Api api = device_first_api(device);
    return json_get_integer(device->properties[api], "vendor_id");
}

/* Under a device cgroup the job sees only its own cards, and then there is nothing to warn of. */
static void warn_of_ignored_masks(Report *report) {
    FOR_EACH(mask, vendor_masks, COUNT_OF(vendor_masks)) {
        const char *const value = getenv(mask->variable);
        size_t cards = 0;
        FOR_EACH_DEVICE(device, report) {
            cards += device->selected && !device->integrated && vendor_of(device) == mask->vendor;
        }
        if (value != NULL && count_named_cards(value) < cards) {
            report_add_finding(report, FINDING_MASK_IGNORED, NO_ENDPOINT, NO_ENDPOINT,
                               "%s is '%s', which was ignored: %zu card%s of that vendor %s selected.",
                               mask->variable, value, cards, plural(cards), cards == 1 ? "is" : "are");
        }
    }
}

static void select_by_default(Report *report) {
    bool has_hardware = false;
    FOR_EACH_DEVICE(device, report) {
        /* Software devices come last, and are measured only when there is nothing else. A card that was
         * measured twice would compete with itself for its link. */
        device->selected = device->software ? !has_hardware : !is_hidden(report, device) && !device->repeat;
        has_hardware = has_hardware || (device->selected && !device->software);
    }
}

/* `info` starts every API, so it may list a GPU that a number cannot reach here; see gpu_choice_apis. */
static bool counts_only_cuda(const RunRequest *request, const Report *report) {
    return (request->command == RUN_SUM || request->command == RUN_LATENCY) && request->apis == 0 &&
           (request_apis(request) & BIT(API_VULKAN)) != 0 && !report->sources[API_VULKAN].tried;
}

static void report_no_match(const RunRequest *request, const Selector *selector, Report *report) {
    Finding *const finding = report_add_finding(
        report, FINDING_NO_DEVICE, NO_ENDPOINT, NO_ENDPOINT, "No device matches '%s'; %zu %s listed.",
        selector->typed, report->device_count, report->device_count == 1 ? "is" : "are");
    if (selector->kind == SELECT_NUMBER && counts_only_cuda(request, report)) {
        text_extend(&finding->message, " Without --api, a number counts only CUDA's GPUs here.");
        text_assign(
            &finding->advice,
            "For another GPU add --api vulkan, or name it as busmeter info does, such as --device vulkan:0.");
    }
}

static void select_named(const RunRequest *request, const Selectors *selectors, Report *report) {
    FOR_EACH(selector, selectors->items, selectors->count) {
        bool found = selector->kind == SELECT_HOST;
        FOR_EACH_DEVICE(device, report) {
            if (selector_matches(selector, report, device->id)) {
                found = device->selected = true;
            }
        }
        if (!found) {
            report_no_match(request, selector, report);
        }
    }
}

static int32_t vulkan_group_of(const Device *device) {
    return device->vulkan_group;
}

static int32_t dxgi_adapter_of(const Device *device) {
    const json_t *const d3d12 = device->properties[API_D3D12];
    return d3d12 != NULL ? (int32_t)json_get_integer(d3d12, "adapter") : NO_GROUP;
}

static void select_group(const char *kind, int32_t (*group_of)(const Device *), int32_t group,
                         Report *report) {
    bool found = false;
    FOR_EACH_DEVICE(device, report) {
        if (group_of(device) == group) {
            found = device->selected = true;
        }
    }
    if (!found) {
        report_add_finding(report, FINDING_NO_DEVICE, NO_ENDPOINT, NO_ENDPOINT, "There is no %s %d.", kind,
                           group);
    }
}

void request_select_devices(const RunRequest *request, Report *report) {
    if (request->vulkan_group != NO_GROUP) {
        select_group("Vulkan device group", vulkan_group_of, request->vulkan_group, report);
    } else if (request->dxgi_adapter != NO_GROUP) {
        select_group("D3D12 adapter", dxgi_adapter_of, request->dxgi_adapter, report);
    } else if (request->devices.count == 0) {
        select_by_default(report);
        warn_of_ignored_masks(report);
    }
    select_named(request, &request->devices, report);
    select_named(request, &request->from, report);
    select_named(request, &request->to, report);
}
