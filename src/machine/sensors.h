/* Temperatures, fans, voltages and power, from the kernel's hwmon class. */
#ifndef BUSMETER_MACHINE_SENSORS_H
#define BUSMETER_MACHINE_SENSORS_H

#include "base/json.h"

/* Adds "sensors" to `facts`. Some are read over a slow bus and can hang, so this runs in a worker. */
void sensors_read(json_t *facts);

#endif
