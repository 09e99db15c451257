/* What NVIDIA's management library knows. It creates no CUDA context and changes nothing. A driver call can
 * hang, so all of this runs in a worker. */
#pragma once

#include "model/device_list.h"

typedef struct Nvml Nvml;

/* Loads the library, and lists each GPU followed by its MIG instances. NULL on failure. */
Nvml *nvml_start(DeviceList *list, Error *error);
void nvml_stop(Nvml *nvml);

/* The parts of a DeviceStatus that change while a GPU works. Each fact costs one call to the driver. */
typedef enum {
    STATUS_SENSORS = 1,  /* clocks, temperatures, power and throttle reasons */
    STATUS_COUNTERS = 2, /* every count of errors, repairs, the recovery action and the fabric */
    STATUS_USE = 4,      /* utilisation, memory in use and processes */
    STATUS_LINK = 8,     /* the current link, and throttle reasons */
} StatusPart;

/* Reads those `parts` of the GPU at `address` into an initialised status, and `link`. Reads nothing if NVML
 * lists no such GPU. */
void nvml_read_status(const Nvml *nvml, const PciAddress *address, uint32_t parts, DeviceStatus *status,
                      PcieLink *link);
