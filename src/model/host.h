/* The machine around the GPUs. */
#pragma once

#include "model/links.h"

typedef struct {
    uint32_t level, count;
    uint64_t bytes;
} CpuCache;

typedef struct {
    const char *model;
    uint32_t sockets, cores, threads, usable_cores;
    CpuCache *caches;
    size_t cache_count;
} CpuInfo;

typedef struct {
    uint32_t id;
    CountFact memory_bytes;
    const char *cpus; /* such as "0-15,32-47" */
} NumaNode;

typedef struct {
    const char *version, *path;
} Toolkit;

typedef struct {
    const char *chip, *name, *kind, *unit;
    RealFact value;
} Sensor;

/* A GPU that its vendor's library sees, and that no API offers to this job. */
typedef struct {
    const char *name;
    PciAddress pci;
    uint32_t active_nvlinks;
    double nvlink_rate; /* GB/s of its fastest link */
    bool on_nvlink_switch;
    bool hidden_by_mig; /* an old driver lists one MIG instance, and nothing beside it */
} OtherGpu;

/* A PCIe slot with nothing in it. */
typedef struct {
    PciAddress pci; /* of its port */
    PcieLink link;
} FreeSlot;

typedef struct {
    const char *name, *distribution, *os, *kernel, *architecture, *vendor, *product, *board, *bios;
    CpuInfo cpu;
    NumaNode *numa_nodes;
    size_t numa_node_count;
    FactState numa_nodes_state;
    Toolkit cuda_toolkit;
    bool confidential;   /* confidential computing is on, so kernels must keep away from host memory */
    uint32_t *lost_gpus; /* the nvidia-smi indexes of GPUs that do not answer */
    size_t lost_gpu_count;
    OtherGpu *other_gpus;
    size_t other_gpu_count;
    FreeSlot *free_slots;
    size_t free_slot_count;
    FlagFact on_battery;
    Sensor *sensors;
    size_t sensor_count;
    FactState sensors_state;
} HostInfo;

extern const FieldTable host_fields, numa_node_fields, sensor_fields, other_gpu_fields;
