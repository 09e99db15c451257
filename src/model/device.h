/* A GPU, as one or more APIs see it. A number that is zero, or a text that is empty, is unknown. */
#pragma once

#include "model/path.h"
#include "util/json.h"

/* Room for 16 GPUs of 7 MIG slices each. */
#define DEVICE_MAX 128
#define NVLINK_MAX 36
/* In any card so far. */
#define LARGEST_CACHE_BYTES (128 * MIB)
#define NOT_LISTED (-1)
#define VENDOR_NVIDIA 0x10DE

typedef struct {
    char text[20]; /* 0000:18:00.0 */
} PciAddress;

typedef struct {
    uint32_t generation, width;
} PcieLink;

typedef enum { FAR_END_UNKNOWN, FAR_END_GPU, FAR_END_CPU, FAR_END_SWITCH, FAR_END_COUNT } FarEnd;
extern const char *const far_end_names[FAR_END_COUNT];

typedef struct {
    uint32_t index;
    bool active, peer_to_peer, sli;
    double rate; /* GB/s one way */
    FarEnd far_end;
    PciAddress far_pci;
} NvLink;

typedef struct {
    PcieLink idle;       /* before any traffic, when power saving may have slowed it */
    PcieLink loaded;     /* with traffic */
    PcieLink maximum;    /* what card and slot allow together */
    PcieLink card, slot; /* what each end supports; a virtual machine hides the slot */
    bool chip_to_chip;   /* the host is reached over NVLink-C2C, not PCIe */
    uint32_t nvlink_count;
    NvLink nvlinks[NVLINK_MAX];
} Links;

typedef struct {
    char name[256];
    char uuid[40];
    char luid[20];
    uint32_t luid_nodes; /* a bit for its node, since linked GPUs share a LUID */
    PciAddress pci;
    bool nvidia, software, integrated, selected;
    int32_t index[API_COUNT];          /* its number under each API, or NOT_LISTED */
    bool peers[API_COUNT][DEVICE_MAX]; /* whose memory it reaches directly, by their numbers under that API */
    int32_t vulkan_group;
    int32_t numa_node;
    uint64_t memory_bytes, cache_bytes;
    double memory_limit; /* GB/s: clock times bus width */
    Links links;
    json_t *details; /* everything else, under the name of its source */
} Device;

Device device_blank(void);
void device_set_uuid(Device *device, const uint8_t uuid[16]);
void device_set_luid(Device *device, const uint8_t luid[8], uint32_t nodes);
PciAddress pci_address(uint32_t domain, uint32_t bus, uint32_t slot, uint32_t function);
Label link_name(PcieLink link);
PcieLink link_from_json(const json_t *object, const char *key);
/* Leaves the key out when the link is unknown. */
void link_to_json(json_t *object, const char *key, PcieLink link);
/* The first API that lists it, or API_CPU. */
Api device_first_api(const Device *device);
bool device_reaches(const Device *device, const Device *peer, Api api);

#define UNREAD (-1)

/* What changes while a GPU works. */
typedef struct {
    PcieLink link;
    int64_t utilization, throttle_reasons, replays, ecc_corrected, ecc_uncorrected;
} Vitals;

/* What one API, or NVML, knows. */
typedef struct {
    char version[80];
    bool confidential;  /* confidential computing is on: kernels must keep away from host memory */
    json_t *host_facts; /* may be NULL */
    Device *devices;
    size_t device_count;
} DeviceList;

Device *device_list_add(DeviceList *listing);
void device_list_free(DeviceList *listing);
