/* Presents two software devices as one group, whose VkPeerMemoryFeatureFlags are $VULKAN_PEER_FEATURES. One
 * of them does all the work, so the group's structures, which busmeter puts first in a chain, are taken out.
 */
#include "vulkan_group.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MEMBERS 2
#define FEATURES_VARIABLE "VULKAN_PEER_FEATURES"

static PFN_vkVoidFunction real_list, real_create, real_allocate, real_bind, real_begin, real_submit,
    real_features;
/* Of the latest allocation, which is the one that is bound next. */
static uint32_t allocated_instances;

static VkResult list_groups(VkInstance instance, uint32_t *count, VkPhysicalDeviceGroupProperties *groups) {
    VkPhysicalDeviceGroupProperties apart[MEMBERS] = {
        {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_GROUP_PROPERTIES},
        {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_GROUP_PROPERTIES}};
    const VkResult result =
        ((PFN_vkEnumeratePhysicalDeviceGroups)real_list)(instance, &(uint32_t){MEMBERS}, apart);
    *count = 1;
    for (uint32_t i = 0; groups != NULL && i < MEMBERS; i++) {
        groups->physicalDevices[i] = apart[i].physicalDevices[0];
        groups->physicalDeviceCount = i + 1;
    }
    return result;
}

static VkResult create_device(VkPhysicalDevice physical, const VkDeviceCreateInfo *info,
                              const VkAllocationCallbacks *allocator, VkDevice *device) {
    VkPhysicalDeviceVulkan12Features features = *(const VkPhysicalDeviceVulkan12Features *)info->pNext;
    const VkDeviceGroupDeviceCreateInfo *const together = features.pNext;
    if (together == NULL || together->physicalDeviceCount != MEMBERS) {
        (void)fputs("the logical device lacks a member\n", stderr);
    }
    features.pNext = NULL;
    VkDeviceCreateInfo alone = *info;
    alone.pNext = &features;
    return ((PFN_vkCreateDevice)real_create)(physical, &alone, allocator, device);
}

static VkResult allocate_memory(VkDevice device, const VkMemoryAllocateInfo *info,
                                const VkAllocationCallbacks *allocator, VkDeviceMemory *memory) {
    const VkMemoryAllocateFlagsInfo *const flags = info->pNext;
    allocated_instances = flags->deviceMask;
    VkMemoryAllocateInfo alone = *info;
    alone.pNext = flags->pNext;
    return ((PFN_vkAllocateMemory)real_allocate)(device, &alone, allocator, memory);
}

/* The heap is not multi-instance, so a binding that names no instances takes instance zero. */
static VkResult bind_memory(VkDevice device, uint32_t count, const VkBindBufferMemoryInfo *info) {
    const VkBindBufferMemoryDeviceGroupInfo *const named = info->pNext;
    for (uint32_t i = 0; i < MEMBERS; i++) {
        const uint32_t instance = named != NULL ? named->pDeviceIndices[i] : 0;
        if ((allocated_instances >> instance & 1) == 0) {
            (void)fprintf(stderr, "member %u is bound to instance %u, which was not allocated\n", i,
                          instance);
        }
    }
    VkBindBufferMemoryInfo alone = *info;
    alone.pNext = NULL;
    return ((PFN_vkBindBufferMemory2)real_bind)(device, count, &alone);
}

static VkResult begin_commands(VkCommandBuffer commands, const VkCommandBufferBeginInfo *info) {
    VkCommandBufferBeginInfo alone = *info;
    alone.pNext = NULL;
    return ((PFN_vkBeginCommandBuffer)real_begin)(commands, &alone);
}

static VkResult submit(VkQueue queue, uint32_t count, const VkSubmitInfo *info, VkFence fence) {
    const VkDeviceGroupSubmitInfo *const on_members = info->pNext;
    if (__builtin_popcount(on_members->pCommandBufferDeviceMasks[0]) != 1) {
        (void)fputs("a timestamp must be written by one member\n", stderr);
    }
    VkSubmitInfo alone = *info;
    alone.pNext = on_members->pNext;
    return ((PFN_vkQueueSubmit)real_submit)(queue, count, &alone, fence);
}

static void peer_features(VkDevice device, uint32_t heap, uint32_t local, uint32_t remote,
                          VkPeerMemoryFeatureFlags *features) {
    (void)device, (void)heap;
    const char *const flags = getenv(FEATURES_VARIABLE);
    *features = flags != NULL && local != remote ? (VkPeerMemoryFeatureFlags)strtoul(flags, NULL, 10) : 0;
}

PFN_vkVoidFunction in_group(const char *name, PFN_vkVoidFunction real) {
    static const struct {
        const char *name;
        PFN_vkVoidFunction replacement, *real;
    } calls[] = {
        {"vkEnumeratePhysicalDeviceGroups", (PFN_vkVoidFunction)list_groups, &real_list},
        {"vkCreateDevice", (PFN_vkVoidFunction)create_device, &real_create},
        {"vkAllocateMemory", (PFN_vkVoidFunction)allocate_memory, &real_allocate},
        {"vkBindBufferMemory2", (PFN_vkVoidFunction)bind_memory, &real_bind},
        {"vkBeginCommandBuffer", (PFN_vkVoidFunction)begin_commands, &real_begin},
        {"vkQueueSubmit", (PFN_vkVoidFunction)submit, &real_submit},
        {"vkGetDeviceGroupPeerMemoryFeatures", (PFN_vkVoidFunction)peer_features, &real_features},
    };
    for (size_t i = 0; real != NULL && i < sizeof calls / sizeof calls[0]; i++) {
        if (strcmp(name, calls[i].name) == 0 && getenv(FEATURES_VARIABLE) != NULL) {
            *calls[i].real = real;
            return calls[i].replacement;
        }
    }
    return real;
}
