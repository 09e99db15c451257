/* Loading and stopping Vulkan, and the backend's table of functions. */
#include "backend/vulkan/vulkan.h"

#include <stdlib.h>

static void vulkan_stop(Driver *driver) {
    Vulkan *const vulkan = (Vulkan *)driver;
    vulkan_close(vulkan);
    if (vulkan->instance != VK_NULL_HANDLE) {
        vkDestroyInstance(vulkan->instance, NULL);
    }
    free(vulkan->gpus);
    free(vulkan->groups);
    free(vulkan);
}

static bool create_instance(Vulkan *vulkan, DeviceList *list, Error *error) {
    if (volkInitialize() != VK_SUCCESS) {
        return FAIL(error, CAUSE_UNSUPPORTED, "the Vulkan loader is not installed");
    }
    const uint32_t version = volkGetInstanceVersion();
    text_assign(&list->version, "%u.%u.%u", VK_API_VERSION_MAJOR(version), VK_API_VERSION_MINOR(version),
                VK_API_VERSION_PATCH(version));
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

static Driver *vulkan_start(HostContext *host, DeviceList *list, Error *error) {
    Vulkan *const vulkan = allocate(1, sizeof *vulkan);
    vulkan->driver = (Driver){.backend = &vulkan_backend, .host = host};
    if (create_instance(vulkan, list, error) && vulkan_list(vulkan, list, error)) {
        return &vulkan->driver;
    }
    /* A driver gives this error when it is installed and its hardware is not. */
    if (error->code == VK_ERROR_INITIALIZATION_FAILED) {
        error_set(error, CAUSE_UNSUPPORTED, "no driver found a device");
    }
    vulkan_stop(&vulkan->driver);
    return NULL;
}

const Backend vulkan_backend = {
    .host_buffers_have_owners = true,
    .start = vulkan_start,
    .stop = vulkan_stop,
    .open = vulkan_open,
    .free_bytes = vulkan_free_bytes,
    .allocate = vulkan_allocate,
    .pin = vulkan_pin,
    .release = vulkan_release,
    .fill = vulkan_fill,
    .check = vulkan_check,
    .prepare = vulkan_prepare,
    .time = vulkan_time,
    .submit = vulkan_submit,
    .wait = vulkan_wait,
};
