/* Joins what each API lists into one numbered list of devices. */
#pragma once

#include "model/report.h"

void inventory_merge(const DeviceList listings[SOURCE_COUNT], Report *report);
