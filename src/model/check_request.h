/* What the user told `check` that the machine should have. A report keeps it, and is judged by it. */
#pragma once

#include "model/links.h"
#include "model/path.h"

/* The most entries in each list: a few for each GPU. */
#define REQUEST_ITEMS_MAX 1024

typedef struct {
    double of[PATH_KIND_COUNT]; /* GB/s */
} Floors;

typedef struct {
    const char *device; /* as --device takes it */
    PcieLink link;
} DeviceLink;

typedef struct {
    uint32_t ports;
    double rate; /* Gb/s */
} ExpectedNics;

/* Zero, or for a floor and a time NAN, where nothing was said. */
typedef struct {
    bool passive; /* readings only */
    bool collectives;
    double burn_seconds;
    uint32_t gpus;
    bool idle; /* no process may hold a GPU */
    ExpectedNics nics;
    PcieLink link;
    DeviceLink *device_links; /* these override `link` */
    size_t device_link_count;
    Floors floors;
    const char **required; /* names of checks */
    size_t required_count;
    const char **ignored; /* codes of findings, each perhaps with a colon and a device */
    size_t ignored_count;
} CheckRequest;

extern const FieldTable check_request_fields;
/* From PATH_TO_GPU on. */
extern const char *const floor_names[PATH_KIND_COUNT - 1];

/* Whether it says nothing of what the machine should have. It may still require checks or ignore findings. */
bool check_request_expects_nothing(const CheckRequest *request);
