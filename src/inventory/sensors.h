/* Temperatures, fans, voltages and power, from the kernel's hwmon class. */
#pragma once

#include "model/host.h"

/* Adds the host's sensors. Some are read over a slow bus and can hang, so this runs in a worker. */
void sensors_read(HostInfo *host);
