/* A libvulkan.so.1 that passes everything to the real one, except for the fault that $VULKAN_FAULT names. */
#include "vulkan_group.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

/* Smaller copies carry the results of checks. */
#define PAYLOAD_MIN_BYTES 4096

static PFN_vkVoidFunction real_lookup, real_call;

static void short_copy(VkCommandBuffer commands, VkBuffer source, VkBuffer destination, uint32_t count,
                       const VkBufferCopy *regions) {
    for (uint32_t i = 0; i < count; i++) {
        VkBufferCopy region = regions[i];
        region.size -= region.size >= PAYLOAD_MIN_BYTES;
        ((PFN_vkCmdCopyBuffer)real_call)(commands, source, destination, 1, &region);
    }
}

static void no_barrier(VkCommandBuffer commands, VkPipelineStageFlags before, VkPipelineStageFlags after,
                       VkDependencyFlags flags, uint32_t memory_count, const VkMemoryBarrier *memory,
                       uint32_t buffer_count, const VkBufferMemoryBarrier *buffers, uint32_t image_count,
                       const VkImageMemoryBarrier *images) {
    (void)commands, (void)before, (void)after, (void)flags, (void)memory_count, (void)memory;
    (void)buffer_count, (void)buffers, (void)image_count, (void)images;
}

static VkResult lost_device(VkQueue queue, uint32_t count, const VkSubmitInfo *submits, VkFence fence) {
    (void)queue, (void)count, (void)submits, (void)fence;
    return VK_ERROR_DEVICE_LOST;
}

static void slow_clock(VkPhysicalDevice device, VkPhysicalDeviceProperties *properties) {
    ((PFN_vkGetPhysicalDeviceProperties)real_call)(device, properties);
    properties->limits.timestampPeriod *= 1e6F;
}

static void no_clock(VkPhysicalDevice device, uint32_t *count, VkQueueFamilyProperties *families) {
    ((PFN_vkGetPhysicalDeviceQueueFamilyProperties)real_call)(device, count, families);
    for (uint32_t i = 0; families != NULL && i < *count; i++) {
        families[i].timestampValidBits = 0;
    }
}

static PFN_vkVoidFunction with_fault(const char *name, PFN_vkVoidFunction real) {
    static const struct {
        const char *fault, *call;
        PFN_vkVoidFunction replacement;
    } faults[] = {
        {"short-copy", "vkCmdCopyBuffer", (PFN_vkVoidFunction)short_copy},
        {"no-barrier", "vkCmdPipelineBarrier", (PFN_vkVoidFunction)no_barrier},
        {"lost-device", "vkQueueSubmit", (PFN_vkVoidFunction)lost_device},
        {"slow-clock", "vkGetPhysicalDeviceProperties", (PFN_vkVoidFunction)slow_clock},
        {"no-clock", "vkGetPhysicalDeviceQueueFamilyProperties", (PFN_vkVoidFunction)no_clock},
    };
    const char *const wanted = getenv("VULKAN_FAULT");
    for (size_t i = 0; wanted != NULL && real != NULL && i < sizeof faults / sizeof faults[0]; i++) {
        if (strcmp(wanted, faults[i].fault) == 0 && strcmp(name, faults[i].call) == 0) {
            real_call = real;
            return faults[i].replacement;
        }
    }
    return in_group(name, real);
}

static PFN_vkVoidFunction device_lookup(VkDevice device, const char *name) {
    return with_fault(name, ((PFN_vkGetDeviceProcAddr)real_lookup)(device, name));
}

PFN_vkVoidFunction vkGetInstanceProcAddr(VkInstance instance, const char *pName) {
    static PFN_vkGetInstanceProcAddr loader;
    if (loader == NULL) {
        loader = (PFN_vkGetInstanceProcAddr)dlsym(dlopen(REAL_LOADER, RTLD_NOW), "vkGetInstanceProcAddr");
    }
    const PFN_vkVoidFunction real = loader(instance, pName);
    if (real != NULL && strcmp(pName, "vkGetDeviceProcAddr") == 0) {
        real_lookup = real;
        return (PFN_vkVoidFunction)device_lookup;
    }
    return with_fault(pName, real);
}
