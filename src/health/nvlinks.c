/* Checks that a GPU has all the NVLinks that its model and its siblings have. */
#include "health/check.h"
#include "model/gpu_models.h"

#include <string.h>

static bool reaches_switch(const Device *device) {
    FOR_EACH(link, device->links.nvlinks, device->links.nvlink_count) {
        if (link->active && link->far_end != FAR_END_GPU) {
            return true;
        }
    }
    return false;
}

/* How many should be active. `on_switch` tells whether this GPU or a sibling reaches a switch. */
static uint32_t nvlinks_due(const Report *report, const Device *device, bool *on_switch) {
    const GpuModel *const model = gpu_model_of(device);
    const uint32_t listed = (uint32_t)device->links.nvlink_count;
    const uint32_t active = active_nvlinks(&device->links);
    uint32_t due = 0;
    uint32_t siblings = 0;
    *on_switch = reaches_switch(device);
    FOR_EACH_DEVICE(other, report) {
        if (strcmp(other->name, device->name) == 0 && strcmp(other->pci.text, device->pci.text) != 0) {
            *on_switch = *on_switch || reaches_switch(other);
            due = MAX(due, active_nvlinks(&other->links));
            siblings++;
        }
    }
    /* Bridges are optional, and one card may have more of them than another; but each comes whole. */
    if (model != NULL && model->bridged) {
        return MIN((uint32_t)round_up(active, model->nvlinks), listed);
    }
    if (active == 0 && !*on_switch) {
        return model != NULL && siblings > 0 ? MIN(model->nvlinks, listed) : 0;
    }
    return MAX(due, model != NULL && model->nvlinks > 0 ? MIN(model->nvlinks, listed) : listed);
}

const char *check_nvlinks(CheckContext *context) {
    const Device *const device = context->device;
    /* MIG turns a card's NVLinks off. */
    if (device->status.mig.value || !device->nvidia) {
        return NOT_APPLICABLE;
    }
    if (device->status.index.state == FACT_UNREAD) {
        return "NVML did not describe the GPU";
    }
    bool on_switch = false;
    const uint32_t due = nvlinks_due(context->report, device, &on_switch);
    const uint32_t active = active_nvlinks(&device->links);
    if (active >= due) {
        return due > 0 ? NULL : NOT_APPLICABLE;
    }
    const bool may_be_meant = !on_switch && device->links.pcie.slot.generation == 0;
    Finding *const finding =
        add_gpu_finding(context, may_be_meant ? FINDING_NVLINK_DOUBT : FINDING_NVLINK_DOWN,
                        " has %u active NVLinks where %u are expected", active, due);
    const char *separator = "; inactive: ";
    FOR_EACH(link, device->links.nvlinks, device->links.nvlink_count) {
        if (!link->active) {
            text_extend(&finding->message, "%s%u", separator, link->index);
            separator = ", ";
        }
    }
    text_extend(&finding->message, ".");
    context->gpus[device->id.index].peers_explained = !may_be_meant;
    return NULL;
}
