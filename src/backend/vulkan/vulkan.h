/* Shared by the files of the Vulkan backend. Every GPU is treated as a member of a device group, usually its
 * only one, so that lone and grouped GPUs take the same code. */
#pragma once

#include <volk.h>

#include "backend/backend.h"
#include "backend/vulkan/choose.h"

#define FAMILY_MAX 16
#define QUEUES_PER_FAMILY_MAX 8
/* The most dispatches in one check: 4096 copies, or half a terabyte in the smallest pieces. */
#define SHADER_RESULT_MAX 4096

typedef enum {
    SHADER_COPY,
    SHADER_FILL,
    SHADER_CHECK,
    SHADER_CHASE,
    SHADER_PASS,
    SHADER_SUM,
    SHADER_SUM_F64,
    SHADER_COUNT
} Shader;

/* A logical device. */
typedef struct {
    VkPhysicalDeviceGroupProperties members;
    VkDevice device; /* VK_NULL_HANDLE until opened */
    struct VolkDeviceTable call;
    bool ready, has_doubles;
    QueuePlan queue_plan;
    uint32_t families[QUEUE_KIND_COUNT], family_count; /* those that the plan uses */
    VkQueue queues[QUEUE_KIND_COUNT][QUEUES_PER_FAMILY_MAX];
    VkDescriptorSetLayout set_layout;
    VkPipelineLayout pipeline_layout;
    VkPipeline pipelines[SHADER_COUNT];
    VkSemaphore gate;
    uint64_t gate_value;
} VulkanGroup;

typedef struct {
    VkCommandPool pools[QUEUE_KIND_COUNT];
    VkCommandBuffer commands[QUEUE_KIND_COUNT];
    VkFence fence;
    VkQueryPool timestamps;
} VulkanLane;

typedef struct {
    VkPhysicalDevice physical;
    VulkanGroup *group;
    uint32_t member;
    VkPhysicalDeviceProperties properties;
    VkPhysicalDeviceMemoryProperties memory;
    VkQueueFamilyProperties families[FAMILY_MAX];
    uint32_t family_count;
    bool unified, has_budget, imports_host_memory;
    uint64_t piece_bytes;
    uint64_t allocated[VK_MAX_MEMORY_HEAPS];
    Buffer *results, *results_on_host;
    uint64_t result_positions[SHADER_RESULT_MAX];
    uint32_t result_count;
    VulkanLane lanes[LANE_MAX];
    Buffer *tallies, *tallies_on_host; /* of a batch of passes */
} VulkanGpu;

/* A buffer is made of pieces, since devices limit an allocation, and a shader's view of it, to 4 GiB. */
typedef struct {
    VkBuffer handle;
    VkDeviceMemory memory;
    VkDescriptorSet set;
} VulkanPiece;

typedef struct {
    Buffer buffer;
    VulkanPiece *pieces;
    VkDescriptorPool descriptors;
    int32_t memory_type;
    uint64_t counted_bytes; /* in VulkanGpu.allocated */
} VulkanBuffer;

typedef struct {
    Driver driver;
    VkInstance instance;
    VulkanGroup *groups;
    uint32_t group_count;
    VulkanGpu *gpus;
    uint32_t gpu_count;
} Vulkan;

static inline VulkanGpu *vulkan_gpu(Driver *driver, Ordinal device) {
    return &((Vulkan *)driver)->gpus[device];
}

/* error.c */
bool vulkan_succeeded(VkResult result, const char *call, Error *error);
/* Calls that can fail, which need `error` in scope. VK_CHECKED and VK also need `group`, whose device VK
 * passes first. */
#define VK_GLOBAL(name, ...) vulkan_succeeded(name(__VA_ARGS__), #name, error)
#define VK_CHECKED(name, ...) vulkan_succeeded(group->call.name(__VA_ARGS__), #name, error)
#define VK(name, ...) VK_CHECKED(name, group->device, __VA_ARGS__)
/* Calls that cannot fail. They need `group` or `recording` in scope. */
#define VK_DO(name, ...) group->call.name(group->device, __VA_ARGS__)
#define VK_RECORD(name, ...) recording->gpu->group->call.name(recording->commands, __VA_ARGS__)

/* list.c */
bool vulkan_list(Vulkan *vulkan, DeviceList *list, Error *error);

/* device.c */
BackendOpen vulkan_open;
VkPipeline vulkan_pipeline(VulkanGroup *group, Shader shader, Error *error);
uint32_t vulkan_shader_threads(Shader shader);

/* memory.c */
BackendFreeBytes vulkan_free_bytes;
BackendAllocate vulkan_allocate;
BackendPin vulkan_pin;
BackendRelease vulkan_release;

/* lane.c: a command buffer from its first command to its submission. */
typedef struct {
    VulkanGpu *gpu;
    VulkanLane *lane;
    QueueChoice queue;
    VkCommandBuffer commands;
} Recording;

bool vulkan_begin(VulkanGpu *gpu, uint32_t lane, QueueChoice queue, Recording *recording, Error *error);
void vulkan_barrier(const Recording *recording);
void vulkan_barrier_for_host(const Recording *recording);
/* When `gated`, the work waits until the group's gate reaches its gate_value. */
bool vulkan_finish(const Recording *recording, bool gated, Error *error);
BackendWait vulkan_wait;

/* record.c */
/* `sets` are the source and the destination. */
bool vulkan_dispatch(const Recording *recording, Shader shader, const VkDescriptorSet sets[2],
                     const void *arguments, uint32_t argument_bytes, uint32_t groups, Error *error);
bool vulkan_record(const Recording *recording, const Transfer *transfer, uint64_t offset, Pattern pattern,
                   Error *error);
bool vulkan_record_result_reset(Driver *driver, Ordinal device, const Recording *recording, Error *error);
void vulkan_record_result_download(const Recording *recording);
void vulkan_read_result(const VulkanGpu *gpu, VerifyResult *result);

/* passes.c */
BackendBeginPasses vulkan_begin_passes;
BackendEndPasses vulkan_end_passes;

/* sum.c */
BackendSum vulkan_sum;

/* transfer.c */
BackendFill vulkan_fill;
BackendCheck vulkan_check;
BackendPrepare vulkan_prepare;
BackendTime vulkan_time;
BackendSubmit vulkan_submit;
