/* Temperatures, fans, voltages and power, from the kernel's hwmon class. */
#pragma once

#include "util/json.h"

/* Adds "sensors" to `facts`. Some are read over a slow bus and can hang, so this runs in a worker. */
void sensors_read(json_t *facts);
