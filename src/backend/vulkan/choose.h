/* Which queue and which memory type suit a job, and what timestamps mean: pure functions of a device's
 * tables. */
#pragma once

#include "util/util.h"

#include <vulkan/vulkan_core.h>

#define NONE_FITS (-1)

/* A queue family is named for the most that it can do. */
typedef enum { QUEUE_TRANSFER, QUEUE_COMPUTE, QUEUE_GRAPHICS, QUEUE_KIND_COUNT } QueueKind;
extern const char *const queue_kind_names[QUEUE_KIND_COUNT];

typedef enum {
    WORK_LINK_COPY,  /* over PCIe or to a peer: a job for the DMA engines */
    WORK_LOCAL_COPY, /* within one memory, where DMA engines are several times too slow */
    WORK_SHADER
} QueueWork;

typedef struct {
    int32_t family[QUEUE_KIND_COUNT]; /* or NONE_FITS */
    uint32_t count[QUEUE_KIND_COUNT];
    uint32_t timestamp_bits[QUEUE_KIND_COUNT];
} QueuePlan;

typedef struct {
    QueueKind kind;
    uint32_t index;
} QueueChoice;

/* The families worth opening, with at most `queues_each` queues from each. */
QueuePlan plan_queues(const VkQueueFamilyProperties *families, uint32_t count, uint32_t queues_each);

/* The queue of rank `rank` for that work, 0 being the best. False when there are not that many. */
bool choose_queue(const QueuePlan *plan, QueueWork work, uint32_t rank, QueueChoice *choice);

typedef enum { USE_DEVICE, USE_HOST, USE_HOST_UNCACHED } MemoryUse;

/* `unified` says that the device's memory is the host's, as on an integrated GPU. */
int32_t choose_memory_type(const VkPhysicalDeviceMemoryProperties *memory, uint32_t allowed_types,
                           MemoryUse use, bool unified);

/* `at_most` is the host's time around the same work, which tells how often a short counter wrapped. */
double timestamp_seconds(uint64_t start, uint64_t end, uint32_t valid_bits, float period_ns, double at_most);
