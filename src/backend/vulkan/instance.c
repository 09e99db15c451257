/* Starting and stopping Vulkan, and the backend's table of functions. */
#include "backend/vulkan/vulkan.h"

#include <stdlib.h>

static void close_gpu(Driver *driver, const VulkanGpu *gpu) {
    const VulkanGroup *const group = gpu->group;
    group->call.vkDeviceWaitIdle(group->device);
    FOR_EACH(lane, gpu->lanes, LANE_MAX) {
        if (lane->fence != VK_NULL_HANDLE) {
            FOR_EACH(pool, lane->pools, QUEUE_KIND_COUNT) {
                VK_DO(vkDestroyCommandPool, *pool, NULL);
            }
            VK_DO(vkDestroyQueryPool, lane->timestamps, NULL);
            VK_DO(vkDestroyFence, lane->fence, NULL);
        }
    }
    vulkan_release(driver, gpu->tallies);
    vulkan_release(driver, gpu->tallies_on_host);
    vulkan_release(driver, gpu->results);
    vulkan_release(driver, gpu->results_on_host);
}

static void close_group(const VulkanGroup *group) {
    for (Shader shader = 0; shader < SHADER_COUNT; shader++) {
        VK_DO(vkDestroyPipeline, group->pipelines[shader], NULL);
    }
    VK_DO(vkDestroySemaphore, group->gate, NULL);
    VK_DO(vkDestroyPipelineLayout, group->pipeline_layout, NULL);
    VK_DO(vkDestroyDescriptorSetLayout, group->set_layout, NULL);
    VK_DO(vkDestroyDevice, NULL);
}

static void vulkan_stop(Driver *driver) {
    Vulkan *const vulkan = (Vulkan *)driver;
    FOR_EACH(gpu, vulkan->gpus, vulkan->gpu_count) {
        if (gpu->group->device != VK_NULL_HANDLE) {
            close_gpu(driver, gpu);
        }
    }
    FOR_EACH(group, vulkan->groups, vulkan->group_count) {
        if (group->device != VK_NULL_HANDLE) {
            close_group(group);
        }
    }
    if (vulkan->instance != VK_NULL_HANDLE) {
        vkDestroyInstance(vulkan->instance, NULL);
    }
    free(vulkan->gpus);
    free(vulkan->groups);
    free(vulkan);
}

static Driver *vulkan_start(HostContext *host, DeviceList *list, Error *error) {
    Vulkan *const vulkan = allocate(1, sizeof *vulkan);
    vulkan->driver = (Driver){.backend = &vulkan_backend, .host = host};
    if (vulkan_list(vulkan, list, error)) {
        return &vulkan->driver;
    }
    /* A driver gives this error when it is installed and its hardware is not. */
    if (error->code == VK_ERROR_INITIALIZATION_FAILED) {
        error_set(error, CAUSE_UNSUPPORTED, "no driver found a device");
    }
    vulkan_stop(&vulkan->driver);
    return NULL;
}

const Backend vulkan_backend = {
    .host_buffers_have_owners = true,
    .overcommits = true,
    .start = vulkan_start,
    .stop = vulkan_stop,
    .open = vulkan_open,
    .free_bytes = vulkan_free_bytes,
    .allocate = vulkan_allocate,
    .pin = vulkan_pin,
    .release = vulkan_release,
    .fill = vulkan_fill,
    .check = vulkan_check,
    .prepare = vulkan_prepare,
    .time = vulkan_time,
    .submit = vulkan_submit,
    .wait = vulkan_wait,
    .begin_passes = vulkan_begin_passes,
    .end_passes = vulkan_end_passes,
    .sum = vulkan_sum,
};
