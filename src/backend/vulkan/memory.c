/* Allocating, importing and releasing Vulkan's buffers. */
#include "backend/vulkan/vulkan.h"

#include <stdlib.h>

#define HOST_HANDLE VK_EXTERNAL_MEMORY_HANDLE_TYPE_HOST_ALLOCATION_BIT_EXT

bool vulkan_free_bytes(Driver *driver, Ordinal device, uint64_t *bytes, Error *error) {
    const VulkanGpu *const gpu = vulkan_gpu(driver, device);
    const int32_t type = choose_memory_type(&gpu->memory, UINT32_MAX, USE_DEVICE, gpu->unified);
    if (type == NONE_FITS) {
        return FAIL(error, CAUSE_UNSUPPORTED, "the device has no memory of its own");
    }
    const uint32_t heap = gpu->memory.memoryTypes[type].heapIndex;
    uint64_t limit = gpu->memory.memoryHeaps[heap].size;
    uint64_t used = gpu->allocated[heap];
    if (gpu->has_budget) {
        VkPhysicalDeviceMemoryBudgetPropertiesEXT budget = {
            .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_BUDGET_PROPERTIES_EXT};
        VkPhysicalDeviceMemoryProperties2 all = {
            .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_PROPERTIES_2, .pNext = &budget};
        vkGetPhysicalDeviceMemoryProperties2(gpu->physical, &all);
        limit = budget.heapBudget[heap];
        used = budget.heapUsage[heap];
    }
    *bytes = limit - MIN(used, limit);
    return true;
}

static bool create_handle(const VulkanGroup *group, uint64_t bytes, bool imported, VulkanPiece *piece,
                          Error *error) {
    const VkExternalMemoryBufferCreateInfo external = {
        .sType = VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_BUFFER_CREATE_INFO, .handleTypes = HOST_HANDLE};
    const VkBufferCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
        .pNext = imported ? &external : NULL,
        .size = bytes,
        .usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT |
                 VK_BUFFER_USAGE_STORAGE_BUFFER_BIT,
        .sharingMode = group->family_count > 1 ? VK_SHARING_MODE_CONCURRENT : VK_SHARING_MODE_EXCLUSIVE,
        .queueFamilyIndexCount = group->family_count,
        .pQueueFamilyIndices = group->families};
    return VK(vkCreateBuffer, &info, NULL, &piece->handle);
}

static bool allocate_memory(VulkanGpu *gpu, VulkanBuffer *owned, void *import, VulkanPiece *piece,
                            Error *error) {
    const VulkanGroup *const group = gpu->group;
    const Place place = owned->buffer.place;
    VkMemoryRequirements needs;
    VK_DO(vkGetBufferMemoryRequirements, piece->handle, &needs);
    VkMemoryHostPointerPropertiesEXT importable = {
        .sType = VK_STRUCTURE_TYPE_MEMORY_HOST_POINTER_PROPERTIES_EXT, .memoryTypeBits = UINT32_MAX};
    if (import != NULL && !VK(vkGetMemoryHostPointerPropertiesEXT, HOST_HANDLE, import, &importable)) {
        return false;
    }
    const MemoryUse host_use = place.memory == MEMORY_WRITE_COMBINED ? USE_HOST_UNCACHED : USE_HOST;
    owned->memory_type = choose_memory_type(&gpu->memory, needs.memoryTypeBits & importable.memoryTypeBits,
                                            place.on_host ? host_use : USE_DEVICE, gpu->unified);
    if (owned->memory_type == NONE_FITS) {
        return FAIL(error, CAUSE_UNSUPPORTED, "the device offers no %s memory",
                    place.on_host ? memory_names[place.memory] : "local");
    }
    const VkImportMemoryHostPointerInfoEXT imported = {
        .sType = VK_STRUCTURE_TYPE_IMPORT_MEMORY_HOST_POINTER_INFO_EXT,
        .handleType = HOST_HANDLE,
        .pHostPointer = import};
    /* NVIDIA's driver takes 27 ms to allocate a GiB that is not dedicated, and as long to free it. */
    const VkMemoryDedicatedAllocateInfo dedicated = {
        .sType = VK_STRUCTURE_TYPE_MEMORY_DEDICATED_ALLOCATE_INFO, .buffer = piece->handle};
    const VkMemoryAllocateFlagsInfo on_member = {.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO,
                                                 .pNext =
                                                     import != NULL ? (const void *)&imported : &dedicated,
                                                 .flags = VK_MEMORY_ALLOCATE_DEVICE_MASK_BIT,
                                                 .deviceMask = BIT(gpu->member)};
    const VkMemoryAllocateInfo info = {.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
                                       .pNext = &on_member,
                                       .allocationSize = needs.size,
                                       .memoryTypeIndex = (uint32_t)owned->memory_type};
    if (!VK(vkAllocateMemory, &info, NULL, &piece->memory)) {
        piece->memory = VK_NULL_HANDLE;
        return false;
    }
    gpu->allocated[gpu->memory.memoryTypes[owned->memory_type].heapIndex] += needs.size;
    owned->counted_bytes += needs.size;
    return true;
}

/* Binds every member of the group to the owner's instance, which makes it peer memory. Host memory needs
 * this too, since its default is instance zero, which only the first member allocates. */
static bool bind_memory(const VulkanGpu *gpu, const VulkanPiece *piece, Error *error) {
    const VulkanGroup *const group = gpu->group;
    uint32_t owners[VK_MAX_DEVICE_GROUP_SIZE];
    for (uint32_t i = 0; i < group->members.physicalDeviceCount; i++) {
        owners[i] = gpu->member;
    }
    const VkBindBufferMemoryDeviceGroupInfo to_owner = {
        .sType = VK_STRUCTURE_TYPE_BIND_BUFFER_MEMORY_DEVICE_GROUP_INFO,
        .deviceIndexCount = group->members.physicalDeviceCount,
        .pDeviceIndices = owners};
    const VkBindBufferMemoryInfo info = {.sType = VK_STRUCTURE_TYPE_BIND_BUFFER_MEMORY_INFO,
                                         .pNext = &to_owner,
                                         .buffer = piece->handle,
                                         .memory = piece->memory};
    return VK(vkBindBufferMemory2, 1, &info);
}

static bool create_descriptor(const VulkanGroup *group, const VulkanBuffer *owned, VulkanPiece *piece,
                              Error *error) {
    const VkDescriptorSetAllocateInfo info = {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
                                              .descriptorPool = owned->descriptors,
                                              .descriptorSetCount = 1,
                                              .pSetLayouts = &group->set_layout};
    if (!VK(vkAllocateDescriptorSets, &info, &piece->set)) {
        return false;
    }
    const VkDescriptorBufferInfo whole = {piece->handle, 0, VK_WHOLE_SIZE};
    const VkWriteDescriptorSet write = {.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                                        .dstSet = piece->set,
                                        .descriptorCount = 1,
                                        .descriptorType = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER,
                                        .pBufferInfo = &whole};
    VK_DO(vkUpdateDescriptorSets, 1, &write, 0, NULL);
    return true;
}

static bool create_piece(VulkanGpu *gpu, VulkanBuffer *owned, uint32_t index, uint8_t *import, Error *error) {
    const VulkanGroup *const group = gpu->group;
    Buffer *const buffer = &owned->buffer;
    VulkanPiece *const piece = &owned->pieces[index];
    const uint64_t offset = index * buffer->piece_bytes;
    uint8_t *const imported = import != NULL ? import + offset : NULL;
    if (!create_handle(group, MIN(buffer->bytes - offset, buffer->piece_bytes), import != NULL, piece,
                       error) ||
        !allocate_memory(gpu, owned, imported, piece, error) || !bind_memory(gpu, piece, error) ||
        !create_descriptor(group, owned, piece, error)) {
        return false;
    }
    void *mapped = imported;
    const bool ok = !buffer->place.on_host || import != NULL ||
                    VK(vkMapMemory, piece->memory, 0, VK_WHOLE_SIZE, 0, &mapped);
    buffer->pieces[index] = mapped;
    return ok;
}

static Buffer *create_buffer(Driver *driver, Place place, uint64_t bytes, uint8_t *import, Error *error) {
    VulkanGpu *const gpu = vulkan_gpu(driver, place.device);
    const VulkanGroup *const group = gpu->group;
    VulkanBuffer *const owned = allocate(1, sizeof *owned);
    owned->buffer = buffer_in_pieces(place, bytes, gpu->piece_bytes);
    const uint32_t count = owned->buffer.piece_count;
    owned->pieces = allocate(count, sizeof *owned->pieces);
    const VkDescriptorPoolSize size = {VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, count};
    const VkDescriptorPoolCreateInfo pool = {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
                                             .maxSets = count,
                                             .poolSizeCount = 1,
                                             .pPoolSizes = &size};
    bool ok = VK(vkCreateDescriptorPool, &pool, NULL, &owned->descriptors);
    for (uint32_t i = 0; ok && i < count; i++) {
        ok = create_piece(gpu, owned, i, import, error);
    }
    if (!ok) {
        vulkan_release(driver, &owned->buffer);
        return NULL;
    }
    return &owned->buffer;
}

Buffer *vulkan_allocate(Driver *driver, Place place, uint64_t bytes, Error *error) {
    return place_is_pageable(place) ? host_allocate(driver->host, place, bytes, false, error)
                                    : create_buffer(driver, place, bytes, NULL, error);
}

/* Huge-page alignment meets any driver's rule for imports. */
Buffer *vulkan_pin(Driver *driver, Ordinal device, Buffer *pageable, Error *error) {
    if (!vulkan_gpu(driver, device)->imports_host_memory) {
        return FAIL_NULL(error, CAUSE_UNSUPPORTED, "the driver cannot import host memory");
    }
    const Place place = {device, true, MEMORY_PINNED, .node = pageable->place.node};
    return create_buffer(driver, place, pageable->bytes, pageable->pieces[0], error);
}

void vulkan_release(Driver *driver, Buffer *buffer) {
    if (buffer == NULL || place_is_pageable(buffer->place)) {
        host_release(buffer);
        return;
    }
    VulkanGpu *const gpu = vulkan_gpu(driver, buffer->place.device);
    const VulkanGroup *const group = gpu->group;
    VulkanBuffer *const owned = (VulkanBuffer *)buffer;
    VK_DO(vkDestroyDescriptorPool, owned->descriptors, NULL);
    FOR_EACH(piece, owned->pieces, buffer->piece_count) {
        VK_DO(vkDestroyBuffer, piece->handle, NULL);
        VK_DO(vkFreeMemory, piece->memory, NULL);
    }
    if (owned->counted_bytes > 0) {
        gpu->allocated[gpu->memory.memoryTypes[owned->memory_type].heapIndex] -= owned->counted_bytes;
    }
    free(owned->pieces);
    free(buffer->pieces);
    free(owned);
}
