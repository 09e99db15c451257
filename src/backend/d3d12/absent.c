/* In place of the D3D12 backend, where vkd3d's headers were missing at build time. */
#include "backend/backend.h"

static Driver *refuse(HostContext *host, DeviceList *list, Error *error) {
    (void)host, (void)list;
    return FAIL_NULL(error, CAUSE_UNSUPPORTED, "this busmeter was built without vkd3d's headers");
}

const Backend d3d12_backend = {.only_on_request = true, .start = refuse};
