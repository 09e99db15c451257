/* A GPU, as one or more APIs see it. Start one with record_init. */
#pragma once

#include "model/device_status.h"
#include "model/links.h"
#include "model/path.h"

/* In any card so far. */
#define LARGEST_CACHE_BYTES (128 * MIB)
#define VENDOR_NVIDIA 0x10DE
#define VENDOR_AMD 0x1002
#define VENDOR_INTEL 0x8086
#define NO_GROUP (-1)
/* The name of one that an output mentions without naming. */
#define UNKNOWN_GPU "unknown GPU"

typedef enum { IOMMU_OFF, IOMMU_PASSTHROUGH, IOMMU_TRANSLATED, IOMMU_UNKNOWN, IOMMU_UNREAD } IommuMode;
extern const char *const iommu_names[IOMMU_UNREAD];

typedef struct {
    Ordinal of[API_COUNT];
} ApiOrdinals;

/* What a vendor asks for when a card is returned. */
typedef struct {
    const char *serial, *part_number, *vbios;
    uint32_t module; /* its slot on a baseboard, from 1 */
} PartIdentity;

typedef struct {
    Endpoint id; /* set when it joins a report */
    const char *name;
    char uuid[40], luid[20];
    uint32_t luid_nodes; /* a bit for its node, since linked GPUs share a LUID */
    PciAddress pci;
    const char *host; /* where another tool's output has GPUs of several hosts; otherwise empty */
    PartIdentity part;
    ApiOrdinals ordinal;
    /* Whose memory it reaches directly: by the report's index, or in a DeviceList by the API's ordinal. */
    bool peers[API_COUNT][DEVICE_MAX];
    bool nvidia, software, integrated, selected;
    bool repeat;               /* a second listing of a card that another device already stands for */
    bool layered;              /* its driver is a layer over another API, as Mesa's Dozen is */
    int32_t vulkan_group;      /* or NO_GROUP */
    int32_t numa_node, socket; /* or -1 */
    uint64_t memory_bytes, cache_bytes;
    double memory_limit; /* GB/s: clock times bus width */
    Links links;
    IommuMode iommu;
    DeviceStatus status;
    /* Each API's own property sheet, or NULL. They are for showing; what is judged has a typed member. */
    json_t *properties[API_COUNT];
} Device;

extern const FieldTable device_fields, part_fields;

/* Such as "serial 165, module 2, VBIOS 96.00"; empty if nothing is known. */
LongLabel describe_part(const PartIdentity *part);

void device_set_uuid(Device *device, const uint8_t uuid[16]);
void device_set_luid(Device *device, const uint8_t luid[8], uint32_t nodes);

static inline bool device_has_api(const Device *device, Api api) {
    return device->ordinal.of[api] != NO_ORDINAL;
}

/* The first API that lists the device, or API_CPU. */
Api device_first_api(const Device *device);

/* Both devices belong to a report. */
static inline bool device_reaches(const Device *device, const Device *peer, Api api) {
    return device_has_api(peer, api) && device->peers[api][peer->id.index];
}
