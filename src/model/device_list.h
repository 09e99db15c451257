/* What one source says of the machine when its worker starts. */
#pragma once

#include "model/device.h"
#include "model/host.h"
#include "model/kernel_log.h"
#include "model/nic.h"

typedef struct {
    const char *version; /* of the driver */
    HostInfo host;       /* the few facts that this source knows */
    Device *devices;
    size_t device_count;
    uint32_t left_out; /* devices that an API has beyond DEVICE_MAX */
    Nic *nics;
    size_t nic_count;
    FactState nics_state;
    KernelLog kernel_log;
} DeviceList;

extern const FieldTable device_list_fields;

Device *device_list_add(DeviceList *list);
