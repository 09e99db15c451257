#include "model/device_list.h"

#define RECORD DeviceList
FIELD_TABLE(device_list_fields, "device_list",
    {FIELD(version)},
    {FIELD(host), .table = &host_fields},
    {LIST(devices, device_count), .table = &device_fields},
    {LIST(nics, nic_count), .table = &nic_fields, .state_offset = offsetof(DeviceList, nics_state)},
    {FIELD(kernel_log), .table = &kernel_log_fields},
    {FIELD(left_out)});

Device *device_list_add(DeviceList *list) {
    return APPEND_RECORD(list->devices, list->device_count, device_fields);
}
