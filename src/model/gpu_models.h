/* The few facts about a model that cannot be read from a saved output, or at all. */
#pragma once

#include "model/device.h"

typedef enum {
    FORM_CARD,    /* a PCIe card without NVLinks */
    FORM_BRIDGED, /* a card whose NVLinks are optional bridges */
    FORM_MODULE   /* mounted on a board that wires all its modules alike */
} FormFactor;

/* Zero stands for a figure that is unconfirmed, or that differs among the products of that name. */
typedef struct {
    const char *name;     /* words that the device's name holds */
    PcieLink link;        /* as wired, whatever the card claims; zero for a host link that need not be PCIe */
    uint32_t memory_rate; /* GB/s */
    FormFactor form;
    uint32_t nvlinks;     /* all of a module's, or one bridge's */
    uint32_t nvlink_rate; /* GB/s of each, one way */
} GpuModel;

/* Modules with this many NVLinks, from the A100 on, are on boards with switches, or on boards of four where
 * each pair has a third of the links. Older ones are joined in meshes of eight. */
#define SWITCHED_NVLINKS 8
#define MESH_PEERS 3
#define WHOLE_MESH_GPUS 8

/* NULL if it is not in the table. */
const GpuModel *gpu_model_of(const Device *device);
bool gpu_is_module(const Device *device);

/* Where such GPUs live. An owner may give a desktop's or a laptop's GPU less than it could use. */
typedef enum { MARKET_DATA_CENTRE, MARKET_DESKTOP, MARKET_LAPTOP } GpuMarket;
GpuMarket gpu_market(const Device *device);

/* Whether it is a share of a card: a MIG instance or a vGPU. */
bool gpu_is_slice(const Device *device);

/* Whether it reaches the host over NVLink-C2C. Older drivers do not say, and show a token PCIe link. */
bool is_chip_to_chip(const Device *device);

/* Whether it is named as one of NVIDIA's chips that share their memory with the CPU. */
bool has_integrated_name(const Device *device);
