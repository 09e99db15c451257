/* What the files of the Prometheus format share. */
#pragma once

#include "model/report.h"

#include <stdio.h>

/* Every sample names its command, since the collector joins all of its files. */
json_t *prometheus_labels(const Report *report);

void prometheus_readings(FILE *stream, const Report *report);
