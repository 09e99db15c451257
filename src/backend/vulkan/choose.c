#include "backend/vulkan/choose.h"

#include <math.h>

const char *const queue_kind_names[QUEUE_KIND_COUNT] = {"transfer", "compute", "graphics"};

/* Families for video or optical flow can copy too, but on engines not made for it. */
static int32_t kind_of(VkQueueFlags flags) {
    const VkQueueFlags incidental = VK_QUEUE_SPARSE_BINDING_BIT | VK_QUEUE_PROTECTED_BIT;
    if (flags & VK_QUEUE_COMPUTE_BIT) {
        return flags & VK_QUEUE_GRAPHICS_BIT ? QUEUE_GRAPHICS : QUEUE_COMPUTE;
    }
    return (flags & ~incidental) == VK_QUEUE_TRANSFER_BIT ? QUEUE_TRANSFER : NONE_FITS;
}

QueuePlan plan_queues(const VkQueueFamilyProperties *families, uint32_t count, uint32_t queues_each) {
    QueuePlan plan = {.family = {NONE_FITS, NONE_FITS, NONE_FITS}};
    for (uint32_t i = 0; i < count; i++) {
        const int32_t kind = kind_of(families[i].queueFlags);
        if (kind != NONE_FITS &&
            (plan.family[kind] == NONE_FITS || families[i].timestampValidBits > plan.timestamp_bits[kind])) {
            plan.family[kind] = (int32_t)i;
            plan.count[kind] = MIN(families[i].queueCount, queues_each);
            plan.timestamp_bits[kind] = families[i].timestampValidBits;
        }
    }
    /* A graphics queue is slow to create, and shared with the desktop. */
    if (plan.count[QUEUE_COMPUTE] == queues_each && plan.timestamp_bits[QUEUE_COMPUTE] > 0) {
        plan.family[QUEUE_GRAPHICS] = NONE_FITS;
        plan.count[QUEUE_GRAPHICS] = 0;
    }
    return plan;
}

bool choose_queue(const QueuePlan *plan, QueueWork work, uint32_t rank, QueueChoice *choice) {
    const QueueKind first = work == WORK_LINK_COPY ? QUEUE_TRANSFER : QUEUE_COMPUTE;
    /* Queues that have a clock come before those that have none. */
    for (int timed = 1; timed >= 0; timed--) {
        for (QueueKind kind = first; kind < QUEUE_KIND_COUNT; kind++) {
            if ((plan->timestamp_bits[kind] > 0) != timed) {
                continue;
            }
            if (rank < plan->count[kind]) {
                *choice = (QueueChoice){kind, rank};
                return true;
            }
            rank -= plan->count[kind];
        }
    }
    return false;
}

/* Higher is better; zero does not fit. */
static uint64_t score_type(VkMemoryPropertyFlags flags, uint64_t heap_bytes, MemoryUse use, bool unified) {
    const VkMemoryPropertyFlags mappable =
        VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
    const VkMemoryPropertyFlags ordinary =
        mappable | VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT | VK_MEMORY_PROPERTY_HOST_CACHED_BIT;
    const bool local = flags & VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
    const bool cached = flags & VK_MEMORY_PROPERTY_HOST_CACHED_BIT;
    if (flags & ~ordinary) {
        return 0;
    }
    if (use == USE_DEVICE) {
        return local ? 2 * heap_bytes + !(flags & VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT) : 0;
    }
    /* On a card, memory that is both host-visible and device-local is the GPU's: a copy from it crosses no
     * link. */
    if ((flags & mappable) != mappable || (local && !unified) || (use == USE_HOST_UNCACHED && cached)) {
        return 0;
    }
    return 1U + 2U * cached + !local;
}

int32_t choose_memory_type(const VkPhysicalDeviceMemoryProperties *memory, uint32_t allowed_types,
                           MemoryUse use, bool unified) {
    int32_t best = NONE_FITS;
    uint64_t best_score = 0;
    for (uint32_t i = 0; i < memory->memoryTypeCount; i++) {
        const VkMemoryType type = memory->memoryTypes[i];
        const uint64_t score =
            score_type(type.propertyFlags, memory->memoryHeaps[type.heapIndex].size, use, unified);
        if ((allowed_types & BIT(i)) && score > best_score) {
            best = (int32_t)i;
            best_score = score;
        }
    }
    return best;
}

double timestamp_seconds(uint64_t start, uint64_t end, uint32_t valid_bits, float period_ns, double at_most) {
    const uint64_t mask = valid_bits >= 64 ? UINT64_MAX : (UINT64_C(1) << valid_bits) - 1;
    const double tick = period_ns / GIGA;
    const double seconds = (double)((end - start) & mask) * tick;
    const double lap = ((double)mask + 1) * tick;
    return seconds + lap * floor(MAX(at_most - seconds, 0) / lap);
}
