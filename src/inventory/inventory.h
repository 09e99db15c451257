/* Joins what each source lists into the report's host and its one numbered list of devices. */
#pragma once

#include "model/device_list.h"
#include "model/report.h"

/* Every list must have been through record_init, and the report's sources must show which failed. Adds the
 * lists' host facts and devices to the report, with peers by the report's index. Says on standard error if
 * devices had to be left out. */
void inventory_merge(const DeviceList lists[SOURCE_COUNT], Report *report);
