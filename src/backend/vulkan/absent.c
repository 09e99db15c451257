/* In place of the Vulkan backend, where its headers or its shader compiler were missing at build time. */
#include "backend/backend.h"

static Driver *refuse(HostContext *host, DeviceList *list, Error *error) {
    (void)host, (void)list;
    return FAIL_NULL(error, CAUSE_UNSUPPORTED, "this busmeter was built without Vulkan");
}

const Backend vulkan_backend = {.start = refuse};
