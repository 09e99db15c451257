/* Shared by the files of the gpu_bandwidth_bonanza drop-in. */
#pragma once

#include "bench/common/run_request.h"

#include <stdio.h>

typedef struct {
    RunRequest request;
    uint64_t bytes;
    const char *output;
    bool help, version, memory_types;
} BonanzaOptions;

/* options.c */
bool bonanza_parse(char *const *arguments, BonanzaOptions *options, Error *error);
void bonanza_print_usage(void);
bool bonanza_has_d3d12(void);

/* The host, then the selected GPUs, which that tool calls dev 0, dev 1 and so on. */
typedef struct {
    const Report *report;
    Endpoint endpoints[DEVICE_MAX + 1];
    size_t count;
} DeviceOrder;

/* results.c */
void bonanza_print_results(const DeviceOrder *order);
void bonanza_write_csv(FILE *stream, const void *order);
void bonanza_print_section(const char *title);
