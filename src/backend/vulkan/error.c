/* Turning Vulkan's result codes into errors. */
#include "backend/vulkan/vulkan.h"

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
    FOR_EACH(meaning, meanings, COUNT_OF(meanings)) {
        if (meaning->result == result) {
            error_set(error, meaning->cause, "%s: %s", error->text, meaning->text);
        }
    }
    error->code = result;
    return false;
}
