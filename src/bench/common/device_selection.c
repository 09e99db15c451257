/* Chooses the devices that a request is about. */
#include "bench/common/run_request.h"

#include <stdlib.h>
#include <string.h>

/* Vulkan ignores CUDA_VISIBLE_DEVICES, but a GPU that a scheduler hid with it is someone else's. */
static bool is_hidden(const Report *report, const Device *device) {
    return device->nvidia && !device_has_api(device, API_CUDA) && report->sources[API_CUDA].tried &&
           getenv("CUDA_VISIBLE_DEVICES") != NULL;
}

/* A second Vulkan driver may list a card again. Measured twice, it would compete with itself for its link. */
static bool is_repeat(const Report *report, const Device *device) {
    FOR_EACH_DEVICE(other, report) {
        if (device_has_api(other, API_VULKAN) &&
            other->ordinal.of[API_VULKAN] < device->ordinal.of[API_VULKAN] && device->pci.text[0] != '\0' &&
            strcmp(other->pci.text, device->pci.text) == 0) {
            return !device_has_api(device, API_CUDA);
        }
    }
    return false;
}

static void select_by_default(Report *report) {
    bool has_hardware = false;
    FOR_EACH_DEVICE(device, report) {
        /* Software devices come last, and are measured only when there is nothing else. */
        device->selected =
            device->software ? !has_hardware : !is_hidden(report, device) && !is_repeat(report, device);
        has_hardware = has_hardware || (device->selected && !device->software);
    }
}

static void select_named(const Selectors *selectors, Report *report) {
    FOR_EACH(selector, selectors->items, selectors->count) {
        bool found = selector->kind == SELECT_HOST;
        FOR_EACH_DEVICE(device, report) {
            if (selector_matches(selector, report, device->id)) {
                found = device->selected = true;
            }
        }
        if (!found) {
            report_add_finding(report, FINDING_NO_DEVICE, NO_ENDPOINT, NO_ENDPOINT,
                               "No device matches '%s'; %zu %s listed.", selector->typed,
                               report->device_count, report->device_count == 1 ? "is" : "are");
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
    }
    select_named(&request->devices, report);
    select_named(&request->from, report);
    select_named(&request->to, report);
}
