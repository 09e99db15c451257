/* Passes over GPU memory, through Vulkan. */
#include "backend/vulkan/vulkan.h"

#include <string.h>

/* As in pass.comp. */
typedef struct {
    uint32_t first_block, tally;
    PassArguments pass;
} PassShaderArguments;

/* The second queue, if there is one, so that checks of copies need not wait behind a batch. */
static QueueChoice pass_queue(const VulkanGroup *group) {
    QueueChoice best = {0};
    QueueChoice second = {0};
    choose_queue(&group->queue_plan, WORK_SHADER, 0, &best);
    const bool has_second = choose_queue(&group->queue_plan, WORK_SHADER, 1, &second) &&
                            group->queue_plan.timestamp_bits[second.kind] > 0;
    return has_second ? second : best;
}

static const VulkanPiece *first_piece(const Buffer *buffer) {
    return ((const VulkanBuffer *)buffer)->pieces;
}

static bool set_up(Driver *driver, Ordinal device, Error *error) {
    VulkanGpu *const gpu = vulkan_gpu(driver, device);
    VulkanGroup *const group = gpu->group;
    if (group->queue_plan.timestamp_bits[pass_queue(group).kind] == 0) {
        return FAIL(error, CAUSE_UNSUPPORTED, "the device's compute queue has no clock");
    }
    if (gpu->tallies == NULL) {
        gpu->tallies = vulkan_allocate(driver, place_on_gpu(device), sizeof(PassTallies), error);
    }
    if (gpu->tallies != NULL && gpu->tallies_on_host == NULL) {
        gpu->tallies_on_host = vulkan_allocate(driver, place_pinned_for(device), sizeof(PassTallies), error);
    }
    VkQueryPool *const pool = &gpu->lanes[PASS_LANE].timestamps;
    const VkQueryPoolCreateInfo info = {.sType = VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
                                        .queryType = VK_QUERY_TYPE_TIMESTAMP,
                                        .queryCount = 1 + PASS_MAX};
    return gpu->tallies_on_host != NULL && vulkan_pipeline(group, SHADER_PASS, error) != VK_NULL_HANDLE &&
           (*pool != VK_NULL_HANDLE || VK(vkCreateQueryPool, &info, NULL, pool));
}

static void record_pass(const Recording *recording, const MemoryPass *pass, uint32_t index) {
    const VulkanGpu *const gpu = recording->gpu;
    VkPipelineLayout layout = gpu->group->pipeline_layout;
    Region region = pass->region;
    const size_t piece = region_enter_piece(&region, &(uint64_t){0});
    const VkDescriptorSet sets[] = {first_piece(region.buffer)[piece].set, first_piece(gpu->tallies)->set};
    const PassShaderArguments arguments = {(uint32_t)(region.offset / PATTERN_BLOCK_BYTES), index,
                                           pass->arguments};
    const uint64_t tiles =
        divide_up(pass->arguments.blocks, (uint64_t)vulkan_shader_threads(SHADER_PASS) * PASS_LOADS);
    VK_RECORD(vkCmdBindDescriptorSets, VK_PIPELINE_BIND_POINT_COMPUTE, layout, 0, COUNT_OF(sets), sets, 0,
              NULL);
    VK_RECORD(vkCmdPushConstants, layout, VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof arguments, &arguments);
    VK_RECORD(vkCmdDispatch, (uint32_t)MIN(tiles, gpu->properties.limits.maxComputeWorkGroupCount[0]), 1, 1);
}

bool vulkan_begin_passes(Driver *driver, Ordinal device, const MemoryPass *passes, uint32_t count,
                         bool calculates, Error *error) {
    (void)calculates;
    VulkanGpu *const gpu = vulkan_gpu(driver, device);
    const VulkanGroup *const group = gpu->group;
    Recording batch;
    const Recording *const recording = &batch;
    if (!vulkan_begin(gpu, PASS_LANE, pass_queue(group), &batch, error) || !set_up(driver, device, error)) {
        return false;
    }
    if (count == 0) {
        return true;
    }
    VK_DO(vkResetQueryPool, batch.lane->timestamps, 0, 1 + count);
    VK_RECORD(vkCmdFillBuffer, first_piece(gpu->tallies)->handle, 0, VK_WHOLE_SIZE, 0);
    VK_RECORD(vkCmdBindPipeline, VK_PIPELINE_BIND_POINT_COMPUTE, group->pipelines[SHADER_PASS]);
    for (uint32_t i = 0; i <= count; i++) {
        vulkan_barrier(recording);
        VK_RECORD(vkCmdWriteTimestamp, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, batch.lane->timestamps, i);
        if (i < count) {
            record_pass(recording, &passes[i], i);
        }
    }
    /* If the download were lost, an earlier batch's tallies must not be taken for these. */
    memset(gpu->tallies_on_host->pieces[0], 0, sizeof(PassTallies));
    VK_RECORD(vkCmdCopyBuffer, first_piece(gpu->tallies)->handle, first_piece(gpu->tallies_on_host)->handle,
              1, &(VkBufferCopy){.size = sizeof(PassTallies)});
    return vulkan_finish(recording, false, error);
}

bool vulkan_end_passes(Driver *driver, Ordinal device, uint32_t count, PassResults *results, Error *error) {
    const VulkanGpu *const gpu = vulkan_gpu(driver, device);
    const VulkanGroup *const group = gpu->group;
    uint64_t ticks[1 + PASS_MAX];
    if (!vulkan_wait(driver, device, PASS_LANE, error) ||
        !VK(vkGetQueryPoolResults, gpu->lanes[PASS_LANE].timestamps, 0, 1 + count, sizeof ticks, ticks,
            sizeof *ticks, VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT)) {
        return false;
    }
    memcpy(&results->found, gpu->tallies_on_host->pieces[0], sizeof results->found);
    for (uint32_t i = 0; i < count; i++) {
        results->seconds[i] = timestamp_seconds(ticks[i], ticks[i + 1],
                                                group->queue_plan.timestamp_bits[pass_queue(group).kind],
                                                gpu->properties.limits.timestampPeriod, 0);
    }
    return true;
}
