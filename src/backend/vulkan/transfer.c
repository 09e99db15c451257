/* Running and timing transfers through Vulkan. */
#include "backend/vulkan/vulkan.h"
#include "os/system.h"

static QueueWork work_of(const VulkanGpu *gpu, const Transfer *transfer) {
    if (transfer->method == METHOD_KERNEL) {
        return WORK_SHADER;
    }
    return transfer_crosses_link(transfer) && !gpu->unified ? WORK_LINK_COPY : WORK_LOCAL_COPY;
}

static QueueChoice best_queue(const VulkanGpu *gpu, QueueWork work) {
    QueueChoice queue = {0};
    choose_queue(&gpu->group->queue_plan, work, 0, &queue); /* an open device has one for any work */
    return queue;
}

/* Queues belong to the logical device, so the members of a group must not share one either. */
static bool choose_own_queue(Driver *driver, const Transfer *transfers, uint32_t index, QueueChoice *queue) {
    const VulkanGpu *const gpu = vulkan_gpu(driver, transfers[index].device);
    uint32_t rank = 0;
    for (uint32_t i = 0; i < index; i++) {
        rank += vulkan_gpu(driver, transfers[i].device)->group == gpu->group;
    }
    return choose_queue(&gpu->group->queue_plan, work_of(gpu, &transfers[index]), rank, queue);
}

static int32_t memory_type_of(Region region) {
    return region.buffer != NULL ? ((const VulkanBuffer *)region.buffer)->memory_type : NO_MEMORY_TYPE;
}

static void note_details(const Transfer *transfer, QueueChoice queue, TransferDetails *details) {
    TEXT_SET(details->queue, "%s", queue_kind_names[queue.kind]);
    /* A staged copy has two legs. Keep the first one's source type and the last one's destination type. */
    if (details->source_type == NO_MEMORY_TYPE) {
        details->source_type = memory_type_of(transfer->source);
    }
    details->destination_type = memory_type_of(transfer->destination);
}

bool vulkan_fill(Driver *driver, Region region, uint64_t bytes, Pattern pattern, Error *error) {
    const Ordinal device = region.buffer->place.device;
    VulkanGpu *const gpu = vulkan_gpu(driver, device);
    const Transfer write = transfer_for_pattern(ACTION_WRITE, region, (Layout){bytes, 1});
    Recording recording;
    return vulkan_begin(gpu, 0, best_queue(gpu, WORK_SHADER), &recording, error) &&
           vulkan_record(&recording, &write, 0, pattern, error) && vulkan_finish(&recording, false, error) &&
           vulkan_wait(driver, device, 0, error);
}

bool vulkan_check(Driver *driver, Region region, Layout layout, Pattern pattern, VerifyResult *result,
                  Error *error) {
    const Ordinal device = region.buffer->place.device;
    VulkanGpu *const gpu = vulkan_gpu(driver, device);
    const Transfer read = transfer_for_pattern(ACTION_READ, region, layout);
    Recording recording;
    if (!vulkan_begin(gpu, 0, best_queue(gpu, WORK_SHADER), &recording, error) ||
        !vulkan_record_result_reset(driver, device, &recording, error)) {
        return false;
    }
    for (uint32_t slot = 0; slot < layout.slots; slot++) {
        vulkan_barrier(&recording);
        if (!vulkan_record(&recording, &read, layout_offset(layout, slot), pattern, error)) {
            return false;
        }
    }
    vulkan_record_result_download(&recording);
    if (!vulkan_finish(&recording, false, error) || !vulkan_wait(driver, device, 0, error)) {
        return false;
    }
    vulkan_read_result(gpu, result);
    return true;
}

static bool reaches_peer(Driver *driver, const Transfer *transfer, Ordinal peer) {
    const VulkanGpu *const gpu = vulkan_gpu(driver, transfer->device);
    const VulkanGpu *const other = vulkan_gpu(driver, peer);
    if (gpu->group != other->group) {
        return false;
    }
    const bool pulls = transfer->source.buffer->place.device == peer;
    const int32_t type = memory_type_of(pulls ? transfer->source : transfer->destination);
    VkPeerMemoryFeatureFlags features = 0;
    gpu->group->call.vkGetDeviceGroupPeerMemoryFeatures(
        gpu->group->device, other->memory.memoryTypes[type].heapIndex, gpu->member, other->member, &features);
    if (transfer->method == METHOD_ENGINE) {
        return features & (pulls ? VK_PEER_MEMORY_FEATURE_COPY_SRC_BIT : VK_PEER_MEMORY_FEATURE_COPY_DST_BIT);
    }
    /* A shader reads a last block that it only partly writes. */
    const bool reads = pulls || transfer->layout.bytes % PATTERN_BLOCK_BYTES != 0;
    return (!reads || features & VK_PEER_MEMORY_FEATURE_GENERIC_SRC_BIT) &&
           (pulls || features & VK_PEER_MEMORY_FEATURE_GENERIC_DST_BIT);
}

bool vulkan_prepare(Driver *driver, Transfer *transfers, uint32_t count, Error *error) {
    for (uint32_t i = 0; i < count; i++) {
        Transfer *const transfer = &transfers[i];
        const VulkanGpu *const gpu = vulkan_gpu(driver, transfer->device);
        const Ordinal peer = transfer_peer(transfer);
        if (!transfer_suits_graphics_api(driver, transfer, API_VULKAN, error)) {
            return false;
        }
        if (peer != NO_ORDINAL &&
            (transfer->route == ROUTE_STAGED || !reaches_peer(driver, transfer, peer))) {
            transfer->route = ROUTE_STAGED;
            transfer->submit_mode = SUBMIT_STAGED;
        } else {
            QueueChoice queue;
            if (!choose_own_queue(driver, transfers, i, &queue)) {
                return FAIL(error, CAUSE_UNSUPPORTED,
                            "the device has too few queues to run these copies at once");
            }
            transfer->submit_mode =
                gpu->group->queue_plan.timestamp_bits[queue.kind] > 0 ? SUBMIT_QUEUED : SUBMIT_BLOCKING;
        }
        if (transfer->action != ACTION_COPY && transfer->submit_mode != SUBMIT_QUEUED) {
            return FAIL(error, CAUSE_UNSUPPORTED,
                        "it needs a queue with a clock and direct access to the memory");
        }
    }
    return true;
}

static bool reset_timestamps(const Recording *recording, Error *error) {
    const VulkanGroup *const group = recording->gpu->group;
    VkQueryPool *const pool = &recording->lane->timestamps;
    const VkQueryPoolCreateInfo info = {.sType = VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
                                        .queryType = VK_QUERY_TYPE_TIMESTAMP,
                                        .queryCount = 1 + MARK_MAX};
    if (*pool == VK_NULL_HANDLE && !VK(vkCreateQueryPool, &info, NULL, pool)) {
        return false;
    }
    /* The host resets the pool, since a transfer queue cannot. */
    VK_DO(vkResetQueryPool, *pool, 0, info.queryCount);
    return true;
}

static void record_timestamp(const Recording *recording, uint32_t query) {
    VK_RECORD(vkCmdWriteTimestamp, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, recording->lane->timestamps, query);
}

static bool record_timed(Driver *driver, const Transfer *transfers, uint32_t index, Recording *recording,
                         Error *error) {
    const Transfer *const transfer = &transfers[index];
    VulkanGpu *const gpu = vulkan_gpu(driver, transfer->device);
    QueueChoice queue = {0};
    choose_own_queue(driver, transfers, index, &queue);
    if (!vulkan_begin(gpu, transfer_lane(transfers, index), queue, recording, error) ||
        !reset_timestamps(recording, error) ||
        (transfer_verifies_itself(transfer) &&
         !vulkan_record_result_reset(driver, transfer->device, recording, error))) {
        return false;
    }
    record_timestamp(recording, 0);
    for (uint32_t copy = 0; copy < transfer->copies; copy++) {
        /* Each copy waits for the one before, as on a CUDA stream. The first waits for the timestamp. */
        vulkan_barrier(recording);
        if (!vulkan_record(recording, transfer, layout_offset(transfer->layout, copy),
                           (Pattern){.seed = transfer->seed}, error)) {
            return false;
        }
        const int32_t mark = transfer_mark_after(transfer, copy);
        if (mark >= 0) {
            /* RADV waits for its DMA engine at a barrier, but not at a timestamp. And some GPUs keep writes
             * to the host in their cache until the host is to see them. */
            (region_is_on_host(transfer->destination) ? vulkan_barrier_for_host : vulkan_barrier)(recording);
            record_timestamp(recording, 1 + (uint32_t)mark);
        }
    }
    if (transfer_verifies_itself(transfer)) {
        vulkan_record_result_download(recording);
    }
    return true;
}

typedef struct {
    Recording recording;
    uint64_t ticks[1 + MARK_MAX];
} TimedSubmission;

static double seconds_between(const TimedSubmission *run, uint64_t start, uint64_t end, double at_most) {
    const VulkanGpu *const gpu = run->recording.gpu;
    return timestamp_seconds(start, end, gpu->group->queue_plan.timestamp_bits[run->recording.queue.kind],
                             gpu->properties.limits.timestampPeriod, at_most);
}

/* How long after its device's first queue this one started: a driver may run two queues one after the other.
 * Queues need not share a clock, so a gap longer than the whole sample is ignored. */
static double late_start(const TimedSubmission *runs, uint32_t count, const TimedSubmission *run,
                         double wall_seconds) {
    double late = 0;
    for (uint32_t i = 0; i < count; i++) {
        if (runs[i].recording.gpu == run->recording.gpu) {
            const double gap = seconds_between(run, runs[i].ticks[0], run->ticks[0], 0);
            late = gap < wall_seconds ? MAX(late, gap) : late;
        }
    }
    return late;
}

static bool open_gates(Vulkan *vulkan, Error *error) {
    FOR_EACH(group, vulkan->groups, vulkan->group_count) {
        const VkSemaphoreSignalInfo signal = {.sType = VK_STRUCTURE_TYPE_SEMAPHORE_SIGNAL_INFO,
                                              .semaphore = group->gate,
                                              .value = group->gate_value};
        if (group->ready && !VK(vkSignalSemaphore, &signal)) {
            return false;
        }
    }
    return true;
}

static bool submit_together(Vulkan *vulkan, const Transfer *transfers, uint32_t count, TimedSubmission *runs,
                            Timing *timings, Error *error) {
    const bool gated = count > 1;
    for (uint32_t i = 0; i < vulkan->group_count; i++) {
        vulkan->groups[i].gate_value += gated;
    }
    bool ok = true;
    for (uint32_t i = 0; ok && i < count; i++) {
        const double start = os_now();
        ok = record_timed(&vulkan->driver, transfers, i, &runs[i].recording, error) &&
             vulkan_finish(&runs[i].recording, gated, error);
        timings[i].queueing_seconds = os_now() - start;
    }

    return ok && (!gated || open_gates(vulkan, error));
}

bool vulkan_time(Driver *driver, const Transfer *transfers, uint32_t count, bool warm_up, Timing *timings,
                 Error *error) {
    (void)warm_up;
    TimedSubmission runs[FLOW_MAX];
    const double start = os_now();
    if (!submit_together((Vulkan *)driver, transfers, count, runs, timings, error)) {
        return false;
    }
    for (uint32_t i = 0; i < count; i++) {
        const VulkanGroup *const group = runs[i].recording.gpu->group;
        if (!vulkan_wait(driver, transfers[i].device, transfer_lane(transfers, i), error) ||
            !VK(vkGetQueryPoolResults, runs[i].recording.lane->timestamps, 0, 1 + transfers[i].marks,
                sizeof runs[i].ticks, runs[i].ticks, sizeof(uint64_t),
                VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT)) {
            return false;
        }
    }
    const double wall_seconds = os_now() - start;
    for (uint32_t i = 0; i < count; i++) {
        const TimedSubmission *const run = &runs[i];
        const double late = late_start(runs, count, run, wall_seconds);
        for (uint32_t mark = 0; mark < transfers[i].marks; mark++) {
            timings[i].marks[mark] = late + seconds_between(run, run->ticks[0], run->ticks[1 + mark],
                                                            count == 1 ? wall_seconds : 0);
        }
        note_details(&transfers[i], run->recording.queue, &timings[i].details);
        if (transfer_verifies_itself(&transfers[i])) {
            vulkan_read_result(run->recording.gpu, &timings[i].verify_result);
        }
    }
    return true;
}

bool vulkan_submit(Driver *driver, const Transfer *transfer, uint32_t lane, TransferDetails *details,
                   Error *error) {
    VulkanGpu *const gpu = vulkan_gpu(driver, transfer->device);
    QueueChoice queue = best_queue(gpu, work_of(gpu, transfer));
    /* One queue for each way, so that they overlap. */
    queue.index =
        region_is_on_host(transfer->source) ? 0 : MIN(1, gpu->group->queue_plan.count[queue.kind] - 1);
    note_details(transfer, queue, details);
    Recording recording;
    return vulkan_begin(gpu, lane, queue, &recording, error) &&
           vulkan_record(&recording, transfer, 0, (Pattern){0}, error) &&
           vulkan_finish(&recording, false, error);
}
