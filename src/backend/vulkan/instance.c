/* Loading Vulkan. */
#include "backend/vulkan/vulkan.h"

#include <stdlib.h>

bool vulkan_succeeded(VkResult result, const char *call, Error *error) {
    static const struct {
        VkResult result;
        Cause cause;
        const char *text;
    } meanings[] = {
        {VK_ERROR_OUT_OF_HOST_MEMORY, CAUSE_NO_ROOM, "out of host memory"},
        {VK_ERROR_OUT_OF_DEVICE_MEMORY, CAUSE_NO_ROOM, "out of device memory"},
        {VK_ERROR_MEMORY_MAP_FAILED, CAUSE_NO_ROOM, "the memory could not be mapped"},
        {VK_ERROR_TOO_MANY_OBJECTS, CAUSE_NO_ROOM, "too many objects"},
        {VK_ERROR_INITIALIZATION_FAILED, CAUSE_FAILED, "initialisation failed"},
        {VK_ERROR_DEVICE_LOST, CAUSE_FAILED, "the device was lost"},
        {VK_ERROR_LAYER_NOT_PRESENT, CAUSE_UNSUPPORTED, "a layer that the environment names is missing"},
        {VK_ERROR_FEATURE_NOT_PRESENT, CAUSE_UNSUPPORTED, "a feature is missing"},
        {VK_ERROR_INCOMPATIBLE_DRIVER, CAUSE_UNSUPPORTED, "no driver was found"},
    };
    if (result >= VK_SUCCESS) {
        return true;
    }
    error_set(error, CAUSE_FAILED, "%s returned error %d", call, result);
    for (size_t i = 0; i < COUNT_OF(meanings); i++) {
        if (meanings[i].result == result) {
            error_set(error, meanings[i].cause, "%s: %s", error->text, meanings[i].text);
        }
    }
    error->code = result;
    return false;
}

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
    TEXT_SET(list->version, "%u.%u.%u", VK_API_VERSION_MAJOR(version), VK_API_VERSION_MINOR(version),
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
    /* This is the answer of drivers that are installed for hardware which is not. */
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
