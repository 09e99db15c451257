/* Creating the instance, and what it says of its devices without opening any. */
#include "backend/vulkan/vulkan.h"

#include <stdlib.h>
#include <string.h>

/* Keeps every offset within a shader's 32 bits, and is an allocation that all drivers must allow. */
#define PIECE_MAX_BYTES GIB

static const char *const heap_flags[] = {"device-local", "multi-instance"};
static const char *const memory_flags[] = {"device-local",    "host-visible",     "host-coherent",
                                           "host-cached",     "lazily-allocated", "protected",
                                           "device-coherent", "device-uncached"};
static const char *const queue_flags[] = {"graphics",     "compute",   "transfer",
                                          "sparse",       "protected", "video-decode",
                                          "video-encode", NULL,        "optical-flow"};

static void put_flags(json_t *object, uint32_t flags, const char *const *names, size_t name_count) {
    json_t *const list = json_array_at(object, "flags");
    for (uint32_t bit = 0; bit < 32; bit++) {
        if (flags & BIT(bit)) {
            const bool known = bit < name_count && names[bit] != NULL;
            json_array_append_new(list, json_string(known ? names[bit] : label("0x%x", BIT(bit)).text));
        }
    }
}

static Label version_name(uint32_t version) {
    return label("%u.%u.%u", VK_API_VERSION_MAJOR(version), VK_API_VERSION_MINOR(version),
                 VK_API_VERSION_PATCH(version));
}

static void describe_tables(const VulkanGpu *gpu, json_t *properties) {
    FOR_EACH(heap, gpu->memory.memoryHeaps, gpu->memory.memoryHeapCount) {
        json_t *const object = json_append_object(json_array_at(properties, "heaps"));
        json_put_integer(object, "bytes", (int64_t)heap->size);
        put_flags(object, heap->flags, heap_flags, COUNT_OF(heap_flags));
    }
    FOR_EACH(type, gpu->memory.memoryTypes, gpu->memory.memoryTypeCount) {
        json_t *const object = json_append_object(json_array_at(properties, "memory_types"));
        json_put_integer(object, "heap", type->heapIndex);
        put_flags(object, type->propertyFlags, memory_flags, COUNT_OF(memory_flags));
    }
    FOR_EACH(family, gpu->families, gpu->family_count) {
        json_t *const object = json_append_object(json_array_at(properties, "queue_families"));
        json_put_integer(object, "queues", family->queueCount);
        json_put_integer(object, "timestamp_bits", family->timestampValidBits);
        put_flags(object, family->queueFlags, queue_flags, COUNT_OF(queue_flags));
    }
}

static void chain(VkPhysicalDeviceProperties2 *head, void *link, bool wanted) {
    if (wanted) {
        ((VkBaseOutStructure *)link)->pNext = head->pNext;
        head->pNext = link;
    }
}

static void read_identity(VulkanGpu *gpu, bool has_pci, Device *device, json_t *properties) {
    const uint32_t version = gpu->properties.apiVersion;
    VkPhysicalDeviceProperties2 all = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2};
    VkPhysicalDeviceIDProperties id = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_ID_PROPERTIES};
    VkPhysicalDeviceDriverProperties driver = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_DRIVER_PROPERTIES};
    VkPhysicalDevicePCIBusInfoPropertiesEXT pci = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PCI_BUS_INFO_PROPERTIES_EXT};
    chain(&all, &id, version >= VK_API_VERSION_1_1);
    chain(&all, &driver, version >= VK_API_VERSION_1_2);
    chain(&all, &pci, has_pci);
    vkGetPhysicalDeviceProperties2(gpu->physical, &all);
    if (memcmp(id.deviceUUID, (uint8_t[VK_UUID_SIZE]){0}, VK_UUID_SIZE) != 0) {
        device_set_uuid(device, id.deviceUUID);
    }
    if (id.deviceLUIDValid) {
        device_set_luid(device, id.deviceLUID, id.deviceNodeMask);
    }
    if (has_pci) {
        device->pci = pci_address(pci.pciDomain, pci.pciBus, pci.pciDevice, pci.pciFunction);
    }
    device->layered = driver.driverID == VK_DRIVER_ID_MESA_DOZEN;
    json_put_text(properties, "api_version", version_name(version).text);
    json_put_text(properties, "driver", driver.driverName);
    json_put_text(properties, "driver_version", driver.driverInfo);
    json_put_integer(properties, "vendor_id", gpu->properties.vendorID);
    json_put_integer(properties, "device_id", gpu->properties.deviceID);
    json_put_real(properties, "timestamp_period_ns", gpu->properties.limits.timestampPeriod);
}

static void read_gpu(VulkanGpu *gpu, Device *device) {
    vkGetPhysicalDeviceProperties(gpu->physical, &gpu->properties);
    vkGetPhysicalDeviceMemoryProperties(gpu->physical, &gpu->memory);
    gpu->family_count = FAMILY_MAX;
    vkGetPhysicalDeviceQueueFamilyProperties(gpu->physical, &gpu->family_count, gpu->families);
    for (gpu->piece_bytes = PIECE_MAX_BYTES;
         gpu->piece_bytes > gpu->properties.limits.maxStorageBufferRange;) {
        gpu->piece_bytes /= 2;
    }

    uint32_t count = 0;
    vkEnumerateDeviceExtensionProperties(gpu->physical, NULL, &count, NULL);
    VkExtensionProperties *const extensions = allocate(count, sizeof *extensions);
    vkEnumerateDeviceExtensionProperties(gpu->physical, NULL, &count, extensions);
    bool has_pci = false;
    FOR_EACH(extension, extensions, count) {
        const char *const name = extension->extensionName;
        gpu->has_budget |= strcmp(name, VK_EXT_MEMORY_BUDGET_EXTENSION_NAME) == 0;
        gpu->imports_host_memory |= strcmp(name, VK_EXT_EXTERNAL_MEMORY_HOST_EXTENSION_NAME) == 0;
        has_pci |= strcmp(name, VK_EXT_PCI_BUS_INFO_EXTENSION_NAME) == 0;
    }
    free(extensions);

    text_assign(&device->name, "%s", gpu->properties.deviceName);
    device->nvidia = gpu->properties.vendorID == VENDOR_NVIDIA;
    device->software = gpu->properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU;
    device->integrated = gpu->properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU;
    gpu->unified = device->software || device->integrated;
    const int32_t type = choose_memory_type(&gpu->memory, UINT32_MAX, USE_DEVICE, gpu->unified);
    if (type != NONE_FITS) {
        device->memory_bytes = gpu->memory.memoryHeaps[gpu->memory.memoryTypes[type].heapIndex].size;
    }
    json_t *const properties = device->properties[API_VULKAN] = json_object();
    read_identity(gpu, has_pci, device, properties);
    describe_tables(gpu, properties);
}

static void add_group(Vulkan *vulkan, const VkPhysicalDeviceGroupProperties *members, DeviceList *list) {
    VulkanGroup *const group = &vulkan->groups[vulkan->group_count];
    group->members = *members;
    const uint32_t first = vulkan->gpu_count;
    for (uint32_t member = 0; member < members->physicalDeviceCount; member++) {
        VulkanGpu *const gpu = &vulkan->gpus[vulkan->gpu_count];
        gpu->physical = members->physicalDevices[member];
        gpu->group = group;
        gpu->member = member;
        Device *const device = device_list_add(list);
        device->ordinal.of[API_VULKAN] = (Ordinal)vulkan->gpu_count++;
        device->vulkan_group = (int32_t)vulkan->group_count;
        for (uint32_t peer = 0; peer < members->physicalDeviceCount; peer++) {
            device->peers[API_VULKAN][first + peer] = peer != member;
        }
        read_gpu(gpu, device);
    }
    vulkan->group_count++;
}

static bool create_instance(Vulkan *vulkan, DeviceList *list, Error *error) {
    if (volkInitialize() != VK_SUCCESS) {
        return FAIL(error, CAUSE_UNSUPPORTED, "the Vulkan loader is not installed");
    }
    const uint32_t version = volkGetInstanceVersion();
    text_assign(&list->version, "%s", version_name(version).text);
    if (version < VK_API_VERSION_1_1) {
        return FAIL(error, CAUSE_UNSUPPORTED, "the Vulkan loader is older than 1.1");
    }
    const VkApplicationInfo application = {.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                           .pApplicationName = "busmeter",
                                           .apiVersion = VK_API_VERSION_1_2};
    const VkInstanceCreateInfo info = {.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                       .pApplicationInfo = &application};
    if (!VK_GLOBAL(vkCreateInstance, &info, NULL, &vulkan->instance)) {
        vulkan->instance = VK_NULL_HANDLE;
        return false;
    }
    volkLoadInstanceOnly(vulkan->instance);
    return true;
}

bool vulkan_list(Vulkan *vulkan, DeviceList *list, Error *error) {
    uint32_t count = 0;
    if (!create_instance(vulkan, list, error) ||
        !VK_GLOBAL(vkEnumeratePhysicalDeviceGroups, vulkan->instance, &count, NULL)) {
        return false;
    }
    VkPhysicalDeviceGroupProperties *const groups = allocate(count, sizeof *groups);
    FOR_EACH(group, groups, count) {
        group->sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_GROUP_PROPERTIES;
    }
    const bool ok = VK_GLOBAL(vkEnumeratePhysicalDeviceGroups, vulkan->instance, &count, groups);
    uint32_t kept = 0;
    uint32_t gpus = 0;
    while (ok && kept < count && gpus + groups[kept].physicalDeviceCount <= DEVICE_MAX) {
        gpus += groups[kept++].physicalDeviceCount;
    }
    for (uint32_t i = kept; i < count; i++) {
        list->left_out += groups[i].physicalDeviceCount;
    }
    vulkan->groups = allocate(kept, sizeof *vulkan->groups);
    vulkan->gpus = allocate(gpus, sizeof *vulkan->gpus);
    for (uint32_t i = 0; i < kept; i++) {
        add_group(vulkan, &groups[i], list);
    }
    free(groups);
    return ok && (gpus > 0 || FAIL(error, CAUSE_UNSUPPORTED, "no driver found a device"));
}
