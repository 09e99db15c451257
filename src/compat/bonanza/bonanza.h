/* Shared by the files of the gpu_bandwidth_bonanza drop-in. */
#ifndef BUSMETER_COMPAT_BONANZA_BONANZA_H
#define BUSMETER_COMPAT_BONANZA_BONANZA_H

#include "report/report.h"

#include <stdio.h>

/* The host, then the selected GPUs, which that tool calls dev 0, dev 1 and so on. */
typedef struct {
    const Report *report;
    End ends[DEVICE_MAX + 1];
    size_t count;
} Survey;

void bonanza_print_results(const Survey *survey);
void bonanza_write_csv(FILE *stream, const void *survey);
void bonanza_print_section(const char *title);

#endif
