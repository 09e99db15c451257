#include "model/check_request.h"

const char *const floor_names[PATH_KIND_COUNT - 1] = {"host-to-gpu", "gpu-to-host", "within-gpu",
                                                      "gpu-to-gpu"};

#define RECORD Floors
#define FLOOR(name, kind)                                                                                    \
    { FIELD_AS(name, of[kind]), .flags = FIELD_POSITIVE | FIELD_UNBOUNDED }
static FIELD_TABLE(floor_fields, "floors",
    FLOOR("host-to-gpu", PATH_TO_GPU), FLOOR("gpu-to-host", PATH_TO_HOST),
    FLOOR("within-gpu", PATH_WITHIN_GPU), FLOOR("gpu-to-gpu", PATH_PEER));
#undef RECORD

#define RECORD DeviceLink
static FIELD_TABLE(device_link_fields, "device_link",
    {FIELD(device), .flags = FIELD_REQUIRED},
    {FIELD(link), .table = &pcie_link_fields, .flags = FIELD_REQUIRED});
#undef RECORD

#define RECORD ExpectedNics
static FIELD_TABLE(expected_nic_fields, "expected_nics",
    {FIELD(ports), .flags = FIELD_REQUIRED},
    {FIELD(rate), .flags = FIELD_POSITIVE});
#undef RECORD

#define RECORD CheckRequest
FIELD_TABLE(check_request_fields, "request",
    {FIELD(passive), .flags = FIELD_IF_TRUE},
    {FIELD(collectives), .flags = FIELD_IF_TRUE},
    {FIELD(burn_seconds), .flags = FIELD_POSITIVE},
    {FIELD_AS("expect_gpus", gpus)},
    {FIELD_AS("expect_idle", idle), .flags = FIELD_IF_TRUE},
    {FIELD_AS("expect_nics", nics), .table = &expected_nic_fields},
    {FIELD_AS("expect_link", link), .table = &pcie_link_fields},
    {LIST_AS("expect_links", device_links, device_link_count), .table = &device_link_fields, .most = REQUEST_ITEMS_MAX},
    {FIELD_AS("min", floors), .table = &floor_fields},
    {LIST_AS("require", required, required_count), .most = REQUEST_ITEMS_MAX},
    {LIST_AS("ignore", ignored, ignored_count), .most = REQUEST_ITEMS_MAX});

bool check_request_expects_nothing(const CheckRequest *request) {
    bool any = request->gpus > 0 || request->idle || request->nics.ports > 0 ||
               request->link.generation > 0 || request->device_link_count > 0;
    FOR_EACH(floor, request->floors.of, PATH_KIND_COUNT) {
        any = any || *floor > 0;
    }
    return !any;
}
