/* Beginning, submitting and waiting for command buffers. */
#include "backend/vulkan/vulkan.h"

static bool create_lane_objects(const VulkanGroup *group, VulkanLane *lane, QueueKind kind, Error *error) {
    const VkFenceCreateInfo fence = {.sType = VK_STRUCTURE_TYPE_FENCE_CREATE_INFO};
    if (lane->fence == VK_NULL_HANDLE && !VK(vkCreateFence, &fence, NULL, &lane->fence)) {
        return false;
    }
    const VkCommandPoolCreateInfo pool = {.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                          .flags = VK_COMMAND_POOL_CREATE_TRANSIENT_BIT,
                                          .queueFamilyIndex = (uint32_t)group->queue_plan.family[kind]};
    if (lane->pools[kind] == VK_NULL_HANDLE && !VK(vkCreateCommandPool, &pool, NULL, &lane->pools[kind])) {
        return false;
    }
    const VkCommandBufferAllocateInfo commands = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                                  .commandPool = lane->pools[kind],
                                                  .level = VK_COMMAND_BUFFER_LEVEL_PRIMARY,
                                                  .commandBufferCount = 1};
    return lane->commands[kind] != VK_NULL_HANDLE ||
           VK(vkAllocateCommandBuffers, &commands, &lane->commands[kind]);
}

bool vulkan_begin(VulkanGpu *gpu, uint32_t lane, QueueChoice queue, Recording *recording, Error *error) {
    const VulkanGroup *const group = gpu->group;
    VulkanLane *const own = &gpu->lanes[lane];
    if (!create_lane_objects(group, own, queue.kind, error)) {
        return false;
    }
    *recording = (Recording){gpu, own, queue, own->commands[queue.kind]};
    const VkDeviceGroupCommandBufferBeginInfo on_member = {
        .sType = VK_STRUCTURE_TYPE_DEVICE_GROUP_COMMAND_BUFFER_BEGIN_INFO, .deviceMask = BIT(gpu->member)};
    const VkCommandBufferBeginInfo info = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                           .pNext = &on_member,
                                           .flags = VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT};
    if (!VK(vkResetCommandPool, own->pools[queue.kind], 0) ||
        !VK_CHECKED(vkBeginCommandBuffer, recording->commands, &info)) {
        return false;
    }
    vulkan_barrier(recording);
    return true;
}

static void barrier_before(const Recording *recording, VkPipelineStageFlags stages, VkAccessFlags accesses) {
    const VkMemoryBarrier barrier = {.sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
                                     .srcAccessMask = VK_ACCESS_MEMORY_WRITE_BIT,
                                     .dstAccessMask = accesses};
    VK_RECORD(vkCmdPipelineBarrier, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, stages, 0, 1, &barrier, 0, NULL, 0,
              NULL);
}

void vulkan_barrier(const Recording *recording) {
    barrier_before(recording, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
                   VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT);
}

void vulkan_barrier_for_host(const Recording *recording) {
    barrier_before(recording, VK_PIPELINE_STAGE_HOST_BIT, VK_ACCESS_HOST_READ_BIT | VK_ACCESS_HOST_WRITE_BIT);
}

bool vulkan_finish(const Recording *recording, bool gated, Error *error) {
    const VulkanGpu *const gpu = recording->gpu;
    const VulkanGroup *const group = gpu->group;
    vulkan_barrier_for_host(recording);
    const uint32_t mask = BIT(gpu->member);
    const VkPipelineStageFlags everything = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
    const VkTimelineSemaphoreSubmitInfo timeline = {.sType = VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO,
                                                    .waitSemaphoreValueCount = gated,
                                                    .pWaitSemaphoreValues = &group->gate_value};
    const VkDeviceGroupSubmitInfo on_member = {.sType = VK_STRUCTURE_TYPE_DEVICE_GROUP_SUBMIT_INFO,
                                               .pNext = &timeline,
                                               .waitSemaphoreCount = gated,
                                               .pWaitSemaphoreDeviceIndices = &gpu->member,
                                               .commandBufferCount = 1,
                                               .pCommandBufferDeviceMasks = &mask};
    const VkSubmitInfo info = {.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                               .pNext = &on_member,
                               .waitSemaphoreCount = gated,
                               .pWaitSemaphores = &group->gate,
                               .pWaitDstStageMask = &everything,
                               .commandBufferCount = 1,
                               .pCommandBuffers = &recording->commands};
    return VK_CHECKED(vkEndCommandBuffer, recording->commands) &&
           VK(vkResetFences, 1, &recording->lane->fence) &&
           VK_CHECKED(vkQueueSubmit, group->queues[recording->queue.kind][recording->queue.index], 1, &info,
                      recording->lane->fence);
}

/* The wait has no limit, since the parent process enforces the deadline. */
bool vulkan_wait(Driver *driver, Ordinal device, uint32_t lane, Error *error) {
    const VulkanGpu *const gpu = vulkan_gpu(driver, device);
    const VulkanGroup *const group = gpu->group;
    return VK(vkWaitForFences, 1, &gpu->lanes[lane].fence, VK_TRUE, UINT64_MAX);
}
