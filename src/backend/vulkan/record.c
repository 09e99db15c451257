/* Recording one copy, fill, check or chase, piece by piece. */
#include "backend/vulkan/vulkan.h"

#include <string.h>

/* As in common.glsl. */
typedef struct {
    uint32_t source_block, destination_block, bytes, counter, flip;
} ShaderArguments;

typedef struct {
    uint32_t bad_words, first_bad_negated, checked_bytes, unused, head[4];
} ShaderResult;

/* Threads that keep a host link full, with 16 bytes in flight each, and leave room for a second shader. */
#define HOST_LINK_THREADS 32768

/* The part of a range that lies in one piece of each buffer. */
typedef struct {
    const VulkanPiece *source, *destination;
    uint64_t source_offset, destination_offset;
    uint64_t bytes;
} CopyRange;

static const VulkanPiece *locate(Region region, uint64_t offset, uint64_t *within, uint64_t *bytes) {
    if (region.buffer == NULL) {
        return NULL;
    }
    region.offset += offset;
    const size_t piece = region_enter_piece(&region, bytes);
    *within = region.offset;
    return &((const VulkanBuffer *)region.buffer)->pieces[piece];
}

static const VulkanPiece *only_piece(const Buffer *buffer) {
    return ((const VulkanBuffer *)buffer)->pieces;
}

static uint32_t workgroups(const VulkanGpu *gpu, const Transfer *transfer, Shader shader, uint64_t bytes) {
    const uint32_t threads = vulkan_shader_threads(shader);
    const uint64_t loads = shader == SHADER_CHECK ? 2 : 1;
    uint64_t count = shader == SHADER_CHASE ? 1 : divide_up(bytes, loads * threads * PATTERN_BLOCK_BYTES);
    if (transfer->thread_limit > 0) {
        count = MIN(count, transfer->thread_limit / threads);
    } else if (transfer->concurrent > 1 || (transfer_touches_host(transfer) && !gpu->unified)) {
        count = MIN(count, HOST_LINK_THREADS / threads);
    }
    return (uint32_t)MIN(count, gpu->properties.limits.maxComputeWorkGroupCount[0]);
}

bool vulkan_dispatch(const Recording *recording, Shader shader, const VkDescriptorSet sets[2],
                     const void *arguments, uint32_t argument_bytes, uint32_t groups, Error *error) {
    VulkanGroup *const group = recording->gpu->group;
    VkPipeline pipeline = vulkan_pipeline(group, shader, error);
    if (pipeline == VK_NULL_HANDLE) {
        return false;
    }
    VK_RECORD(vkCmdBindPipeline, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline);
    VK_RECORD(vkCmdBindDescriptorSets, VK_PIPELINE_BIND_POINT_COMPUTE, group->pipeline_layout, 0, 2, sets, 0,
              NULL);
    VK_RECORD(vkCmdPushConstants, group->pipeline_layout, VK_SHADER_STAGE_COMPUTE_BIT, 0, argument_bytes,
              arguments);
    VK_RECORD(vkCmdDispatch, groups, 1, 1);
    return true;
}

static bool dispatch(const Recording *recording, const Transfer *transfer, CopyRange range, Pattern pattern,
                     Error *error) {
    static const Shader by_action[] = {[ACTION_COPY] = SHADER_COPY,
                                       [ACTION_READ] = SHADER_CHECK,
                                       [ACTION_WRITE] = SHADER_FILL,
                                       [ACTION_CHASE] = SHADER_CHASE};
    VulkanGpu *const gpu = recording->gpu;
    const Shader shader = by_action[transfer->action];
    ShaderArguments arguments = {(uint32_t)(range.source_offset / PATTERN_BLOCK_BYTES),
                                 (uint32_t)(range.destination_offset / PATTERN_BLOCK_BYTES),
                                 (uint32_t)range.bytes, pattern_counter(pattern.position, pattern.seed),
                                 pattern.flip};
    if (range.destination == NULL) {
        if (gpu->result_count == SHADER_RESULT_MAX) {
            return FAIL(error, CAUSE_UNSUPPORTED, "too much to check at once");
        }
        range.destination = only_piece(gpu->results);
        arguments.destination_block = gpu->result_count;
        gpu->result_positions[gpu->result_count++] = pattern.position;
    }
    const VkDescriptorSet sets[] = {(range.source != NULL ? range.source : range.destination)->set,
                                    range.destination->set};
    return vulkan_dispatch(recording, shader, sets, &arguments, sizeof arguments,
                           workgroups(gpu, transfer, shader, range.bytes), error);
}

bool vulkan_record(const Recording *recording, const Transfer *transfer, uint64_t offset, Pattern pattern,
                   Error *error) {
    const uint64_t piece_bytes = recording->gpu->piece_bytes;
    const uint64_t first = offset;
    const uint64_t end = offset + transfer->layout.bytes;
    const VulkanPiece *written = NULL;
    for (CopyRange range = {0}; offset < end; offset += range.bytes) {
        const Pattern here = {pattern.seed, pattern.flip, pattern.position + offset};
        /* A shader counts in 32 bits, so a range must not cross a multiple of the piece size either. */
        range.bytes = MIN(end - offset, piece_bytes - here.position % piece_bytes);
        range.source = locate(transfer->source, offset, &range.source_offset, &range.bytes);
        range.destination = locate(transfer->destination, offset, &range.destination_offset, &range.bytes);
        /* To Vulkan, two dispatches that write one buffer conflict, whichever parts they write. */
        if (offset > first && range.destination == written) {
            vulkan_barrier(recording);
        }
        written = range.destination;
        if (transfer->method == METHOD_KERNEL) {
            if (!dispatch(recording, transfer, range, here, error)) {
                return false;
            }
        } else if (range.source != NULL && range.destination != NULL) {
            const VkBufferCopy copy = {range.source_offset, range.destination_offset, range.bytes};
            VK_RECORD(vkCmdCopyBuffer, range.source->handle, range.destination->handle, 1, &copy);
        }
    }
    return true;
}

/* Results live in GPU memory: when everything is wrong, atomics across the link would take minutes. */
bool vulkan_record_result_reset(Driver *driver, Ordinal device, const Recording *recording, Error *error) {
    VulkanGpu *const gpu = recording->gpu;
    const uint64_t bytes = SHADER_RESULT_MAX * sizeof(ShaderResult);
    if (gpu->results == NULL) {
        gpu->results = vulkan_allocate(driver, place_on_gpu(device), bytes, error);
    }
    if (gpu->results != NULL && gpu->results_on_host == NULL) {
        gpu->results_on_host = vulkan_allocate(driver, place_pinned_for(device), bytes, error);
    }
    if (gpu->results == NULL || gpu->results_on_host == NULL) {
        return false;
    }
    gpu->result_count = 0;
    VK_RECORD(vkCmdFillBuffer, only_piece(gpu->results)->handle, 0, VK_WHOLE_SIZE, 0);
    vulkan_barrier(recording);
    return true;
}

void vulkan_record_result_download(const Recording *recording) {
    const VulkanGpu *const gpu = recording->gpu;
    const VkBufferCopy copy = {.size = gpu->result_count * sizeof(ShaderResult)};
    /* If the download were lost, the last check's result must not be taken for this one's. */
    memset(gpu->results_on_host->pieces[0], 0, copy.size);
    vulkan_barrier(recording);
    VK_RECORD(vkCmdCopyBuffer, only_piece(gpu->results)->handle, only_piece(gpu->results_on_host)->handle, 1,
              &copy);
}

void vulkan_read_result(const VulkanGpu *gpu, VerifyResult *result) {
    const ShaderResult *const parts = (const ShaderResult *)gpu->results_on_host->pieces[0];
    *result = (VerifyResult){0};
    memcpy(result->head, parts[0].head, sizeof result->head);
    for (uint32_t i = 0; i < gpu->result_count; i++) {
        const uint64_t first_bad =
            gpu->result_positions[i] + (uint64_t)~parts[i].first_bad_negated * PATTERN_BLOCK_BYTES;
        const uint64_t negated = parts[i].bad_words > 0 ? ~first_bad : 0;
        verify_result_add(result, &(VerifyResult){parts[i].checked_bytes, parts[i].bad_words, negated, {0}});
    }
}
