/* Logical devices, their queues and their pipelines. */
#include "backend/vulkan/vulkan.h"

#include "chase.spv.h"
#include "check.spv.h"
#include "copy.spv.h"
#include "fill.spv.h"
#include "pass.spv.h"
#include "sum.spv.h"
#include "sum_f64.spv.h"

/* The least that Vulkan guarantees. */
#define PUSH_CONSTANT_BYTES 128

/* The block sizes that are quickest for the CUDA kernels. Only 128 is guaranteed, but no GPU that has
 * Vulkan 1.2 stops short of 256. */
static const struct {
    const uint32_t *code;
    size_t bytes;
    uint32_t threads;
} shaders[SHADER_COUNT] = {
    [SHADER_COPY] = {copy_spv, sizeof copy_spv, 128},
    [SHADER_FILL] = {fill_spv, sizeof fill_spv, 256},
    [SHADER_CHECK] = {check_spv, sizeof check_spv, 256},
    [SHADER_CHASE] = {chase_spv, sizeof chase_spv, 1},
    [SHADER_PASS] = {pass_spv, sizeof pass_spv, 256},
    [SHADER_SUM] = {sum_spv, sizeof sum_spv, 256},
    [SHADER_SUM_F64] = {sum_f64_spv, sizeof sum_f64_spv, 256},
};

uint32_t vulkan_shader_threads(Shader shader) {
    return shaders[shader].threads;
}

static bool create_device(const VulkanGpu *gpu, Error *error) {
    VulkanGroup *const group = gpu->group;
    const uint32_t members = group->members.physicalDeviceCount;
    /* Two queues of a kind for duplex or, in a group, one for each peer. */
    group->queue_plan =
        plan_queues(gpu->families, gpu->family_count, CLAMP(members, 2, QUEUES_PER_FAMILY_MAX));
    const float priorities[QUEUES_PER_FAMILY_MAX] = {0};
    VkDeviceQueueCreateInfo queues[QUEUE_KIND_COUNT];
    group->family_count = 0;
    for (QueueKind kind = 0; kind < QUEUE_KIND_COUNT; kind++) {
        if (group->queue_plan.count[kind] > 0) {
            group->families[group->family_count] = (uint32_t)group->queue_plan.family[kind];
            queues[group->family_count++] =
                (VkDeviceQueueCreateInfo){.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                          .queueFamilyIndex = (uint32_t)group->queue_plan.family[kind],
                                          .queueCount = group->queue_plan.count[kind],
                                          .pQueuePriorities = priorities};
        }
    }
    if (!choose_queue(&group->queue_plan, WORK_SHADER, 0, &(QueueChoice){0})) {
        return FAIL(error, CAUSE_UNSUPPORTED, "the device has no compute queue");
    }
    VkDeviceGroupDeviceCreateInfo together = {.sType = VK_STRUCTURE_TYPE_DEVICE_GROUP_DEVICE_CREATE_INFO,
                                              .physicalDeviceCount = members,
                                              .pPhysicalDevices = group->members.physicalDevices};
    const VkPhysicalDeviceVulkan12Features features = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES,
        .pNext = members > 1 ? &together : NULL,
        .hostQueryReset = VK_TRUE,
        .timelineSemaphore = VK_TRUE};
    VkPhysicalDeviceFeatures offered;
    vkGetPhysicalDeviceFeatures(gpu->physical, &offered);
    group->has_doubles = offered.shaderFloat64;
    const VkPhysicalDeviceFeatures doubles = {.shaderFloat64 = offered.shaderFloat64};
    const char *const import = VK_EXT_EXTERNAL_MEMORY_HOST_EXTENSION_NAME;
    const VkDeviceCreateInfo info = {.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                     .pNext = &features,
                                     .queueCreateInfoCount = group->family_count,
                                     .pQueueCreateInfos = queues,
                                     .enabledExtensionCount = gpu->imports_host_memory,
                                     .ppEnabledExtensionNames = &import,
                                     .pEnabledFeatures = &doubles};
    if (!VK_GLOBAL(vkCreateDevice, gpu->physical, &info, NULL, &group->device)) {
        group->device = VK_NULL_HANDLE;
        return false;
    }
    volkLoadDeviceTable(&group->call, group->device);
    for (QueueKind kind = 0; kind < QUEUE_KIND_COUNT; kind++) {
        for (uint32_t i = 0; i < group->queue_plan.count[kind]; i++) {
            VK_DO(vkGetDeviceQueue, (uint32_t)group->queue_plan.family[kind], i, &group->queues[kind][i]);
        }
    }
    return true;
}

/* Every shader takes its source as set 0 and its destination as set 1, so a buffer needs one set a piece. */
static bool create_layouts(VulkanGroup *group, Error *error) {
    const VkDescriptorSetLayoutBinding binding = {.descriptorType = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER,
                                                  .descriptorCount = 1,
                                                  .stageFlags = VK_SHADER_STAGE_COMPUTE_BIT};
    const VkDescriptorSetLayoutCreateInfo set = {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
                                                 .bindingCount = 1,
                                                 .pBindings = &binding};
    if (!VK(vkCreateDescriptorSetLayout, &set, NULL, &group->set_layout)) {
        return false;
    }
    const VkDescriptorSetLayout sets[] = {group->set_layout, group->set_layout};
    const VkPushConstantRange arguments = {VK_SHADER_STAGE_COMPUTE_BIT, 0, PUSH_CONSTANT_BYTES};
    const VkPipelineLayoutCreateInfo pipeline = {.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                                 .setLayoutCount = COUNT_OF(sets),
                                                 .pSetLayouts = sets,
                                                 .pushConstantRangeCount = 1,
                                                 .pPushConstantRanges = &arguments};
    return VK(vkCreatePipelineLayout, &pipeline, NULL, &group->pipeline_layout);
}

static bool create_gate(VulkanGroup *group, Error *error) {
    const VkSemaphoreTypeCreateInfo timeline = {.sType = VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO,
                                                .semaphoreType = VK_SEMAPHORE_TYPE_TIMELINE};
    const VkSemaphoreCreateInfo info = {.sType = VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO, .pNext = &timeline};
    return VK(vkCreateSemaphore, &info, NULL, &group->gate);
}

bool vulkan_open(Driver *driver, Ordinal device, Error *error) {
    Vulkan *const vulkan = (Vulkan *)driver;
    if ((uint32_t)device >= vulkan->gpu_count) {
        return FAIL(error, CAUSE_FAILED, "Vulkan no longer lists device %d", device);
    }
    const VulkanGpu *const gpu = &vulkan->gpus[device];
    VulkanGroup *const group = gpu->group;
    if (gpu->properties.apiVersion < VK_API_VERSION_1_2) {
        return FAIL(error, CAUSE_UNSUPPORTED, "the device's driver is older than Vulkan 1.2");
    }
    if (group->device == VK_NULL_HANDLE) {
        group->ready = create_device(gpu, error) && create_layouts(group, error) && create_gate(group, error);
        return group->ready;
    }
    return group->ready || FAIL(error, CAUSE_FAILED, "the device could not be set up");
}

VkPipeline vulkan_pipeline(VulkanGroup *group, Shader shader, Error *error) {
    if (group->pipelines[shader] != VK_NULL_HANDLE) {
        return group->pipelines[shader];
    }
    const uint32_t constants[] = {shaders[shader].threads, CHASE_STEPS};
    const VkSpecializationMapEntry entries[] = {{0, 0, sizeof(uint32_t)},
                                                {1, sizeof(uint32_t), sizeof(uint32_t)}};
    const VkSpecializationInfo specialization = {COUNT_OF(entries), entries, sizeof constants, constants};
    const VkShaderModuleCreateInfo module = {.sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                                             .codeSize = shaders[shader].bytes,
                                             .pCode = shaders[shader].code};
    VkComputePipelineCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
        .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                  .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                  .pName = "main",
                  .pSpecializationInfo = &specialization},
        .layout = group->pipeline_layout};
    if (!VK(vkCreateShaderModule, &module, NULL, &info.stage.module)) {
        return VK_NULL_HANDLE;
    }
    const bool ok = VK(vkCreateComputePipelines, VK_NULL_HANDLE, 1, &info, NULL, &group->pipelines[shader]);
    VK_DO(vkDestroyShaderModule, info.stage.module, NULL);
    return ok ? group->pipelines[shader] : VK_NULL_HANDLE;
}
