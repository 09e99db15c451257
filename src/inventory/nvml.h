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
    STATUS_SENSORS = 1,  /* the two clocks, temperature and power: what telemetry_add takes */
    STATUS_COUNTERS = 2, /* utilisation, throttle reasons, ECC errors and PCIe replays */
} StatusPart;

/* Reads those `parts` of the status of the GPU at `address`, and its current link unless `link` is NULL. The
 * rest of `status` is left unread, and it owns no memory. If NVML lists no such GPU, nothing is known. */
void nvml_read_status(const Nvml *nvml, const PciAddress *address, uint32_t parts, DeviceStatus *status,
                      PcieLink *link);
