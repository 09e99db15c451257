/* Which of the devices the wishes are about. */
#include "bench/common/run_request.h"

#include <stdlib.h>
#include <string.h>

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

static int32_t vulkan_group_of(const Device *device) {
    return device->vulkan_group;
}

static int32_t dxgi_adapter_of(const Device *device) {
    const json_t *const d3d12 = json_object_get(device->details, "d3d12");
    return d3d12 != NULL ? (int32_t)json_get_integer(d3d12, "adapter") : NOT_LISTED;
}

static void select_group(const char *kind, int32_t (*group_of)(const Device *), int32_t group,
                         Report *report) {
    bool found = false;
    for (size_t i = 0; i < report->device_count; i++) {
        if (group_of(&report->devices[i]) == group) {
            found = report->devices[i].selected = true;
        }
    }
    if (!found) {
        report_add_finding(report, FINDING_NO_DEVICE, HOST, HOST, "There is no %s %d.", kind, group);
    }
}

void request_select_devices(const RunRequest *request, Report *report) {
    if (request->vulkan_group != NOT_LISTED) {
        select_group("Vulkan device group", vulkan_group_of, request->vulkan_group, report);
    } else if (request->dxgi_adapter != NOT_LISTED) {
        select_group("D3D12 adapter", dxgi_adapter_of, request->dxgi_adapter, report);
    } else if (request->devices.count == 0) {
        select_by_default(report);
    }
    select_named(&request->devices, report);
    select_named(&request->from, report);
    select_named(&request->to, report);
}
