/* A vector's sum: its upload and a dispatch for each piece, in one submission. */
#include "backend/vulkan/vulkan.h"

/* As in sum.glsl. */
typedef struct {
    uint32_t source_block, words, first_part, type;
} SumArguments;

/* Each thread adds at least this many blocks, so that a short vector leaves the host few parts to add. */
#define BLOCKS_PER_THREAD 8

static bool record_upload(const Recording *recording, const DeviceSum *sum, Error *error) {
    const Transfer upload = {.method = METHOD_ENGINE,
                             .source = sum->upload,
                             .destination = sum->vector,
                             .layout = {sum->bytes, 1}};
    return sum->upload.buffer == NULL || vulkan_record(recording, &upload, 0, (Pattern){0}, error);
}

bool vulkan_sum(Driver *driver, const DeviceSum *sum, uint32_t *part_count, Error *error) {
    const Ordinal device = sum->vector.buffer->place.device;
    VulkanGpu *const gpu = vulkan_gpu(driver, device);
    const Shader shader = sum->type == ELEMENT_F64 ? SHADER_SUM_F64 : SHADER_SUM;
    if (shader == SHADER_SUM_F64 && !gpu->group->has_doubles) {
        return FAIL(error, CAUSE_UNSUPPORTED, "Vulkan has no f64 on this device (shaderFloat64)");
    }
    QueueChoice queue = {0};
    choose_queue(&gpu->group->queue_plan, WORK_SHADER, 0, &queue);
    Recording recording;
    if (!vulkan_begin(gpu, 0, queue, &recording, error) || !record_upload(&recording, sum, error)) {
        return false;
    }
    const uint64_t group_bytes =
        (uint64_t)vulkan_shader_threads(shader) * BLOCKS_PER_THREAD * PATTERN_BLOCK_BYTES;
    *part_count = 0;
    /* An empty vector has one dispatch too, which writes its sum of zero. */
    for (uint64_t done = 0; done < sum->bytes || *part_count == 0;) {
        Region range = region_at(sum->vector, done);
        uint64_t bytes = sum->bytes - done;
        const size_t piece = region_enter_piece(&range, &bytes);
        const SumArguments arguments = {(uint32_t)(range.offset / PATTERN_BLOCK_BYTES),
                                        (uint32_t)(bytes / sizeof(uint32_t)), *part_count, sum->type};
        const uint32_t groups = (uint32_t)CLAMP(divide_up(bytes, group_bytes), 1, SUM_PARTS_PER_PIECE);
        const VkDescriptorSet sets[] = {((const VulkanBuffer *)range.buffer)->pieces[piece].set,
                                        ((const VulkanBuffer *)sum->parts)->pieces[0].set};
        vulkan_barrier(&recording);
        if (!vulkan_dispatch(&recording, shader, sets, &arguments, sizeof arguments, groups, error)) {
            return false;
        }
        *part_count += groups;
        done += bytes;
    }
    return vulkan_finish(&recording, false, error) && vulkan_wait(driver, device, 0, error);
}
