/* busmeter's own JSON: the reverse of render/json.c. */
#ifndef BUSMETER_READ_SAVED_H
#define BUSMETER_READ_SAVED_H

#include "read/fields.h"
#include "report/report.h"

/* Several times the largest plan, and few enough to judge at once. */
#define RESULTS_MAX 100000

bool saved_read(json_t *root, Report *report, Error *error);

/* saved_machine.c: the host, the drivers and the devices. */
void saved_read_machine(const Fields *root, Report *report);

#endif
