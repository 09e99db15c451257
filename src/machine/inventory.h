/* Joins what each API lists into one numbered list of devices. */
#ifndef BUSMETER_MACHINE_INVENTORY_H
#define BUSMETER_MACHINE_INVENTORY_H

#include "report/report.h"

void inventory_merge(const Listing listings[SOURCE_COUNT], Report *report);

#endif
