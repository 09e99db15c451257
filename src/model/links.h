/* A GPU's links to the host and to its peers. A generation or a width of 0 is unknown. */
#pragma once

#include "model/error_counter.h"

#define NVLINK_MAX 36

typedef struct {
    char text[20]; /* 0000:18:00.0, or empty */
} PciAddress;

typedef struct {
    uint32_t generation, width;
} PcieLink;

typedef enum { FAR_END_UNKNOWN, FAR_END_GPU, FAR_END_CPU, FAR_END_SWITCH, FAR_END_COUNT } FarEnd;
extern const char *const far_end_names[FAR_END_COUNT];

typedef struct {
    uint32_t index;
    bool active, peer_to_peer, sli;
    double rate; /* GB/s one way; unknown unless above 0 */
    FarEnd far_end;
    PciAddress far_pci;
} NvLink;

/* What PCIe's advanced error reporting has counted at one end of a link, since the system started. */
typedef struct {
    ErrorCounter correctable, nonfatal, fatal;
} PcieErrors;

/* A PCI bridge above a GPU. */
typedef struct {
    PciAddress pci;
    PcieLink current, maximum, loaded;
    bool tunnel;    /* its link is a Thunderbolt or USB4 tunnel, whose generation and width are made up */
    bool disproved; /* copies went faster than its link claims to carry; the judge sets this */
    FlagFact acs_redirect; /* whether ACS sends peer requests up to the root complex */
    PcieErrors aer;
} Bridge;

typedef struct {
    PcieLink idle;       /* before any traffic, when power saving may have slowed the link */
    PcieLink loaded;     /* with traffic */
    PcieLink maximum;    /* what card and slot allow together */
    PcieLink card, slot; /* what each end supports; a virtual machine hides the slot */
} PcieLinks;

typedef struct {
    PcieLinks pcie;
    PcieErrors aer;
    bool chip_to_chip; /* the host is reached over NVLink-C2C, not PCIe */
    NvLink *nvlinks;
    size_t nvlink_count;
    Bridge *bridges; /* upward: the one that faces the GPU, then each switch's upstream port and the port
                        above it */
    size_t bridge_count;
    FactState bridges_state;
} Links;

extern const FieldTable pcie_link_fields, links_fields;

PciAddress pci_address(uint32_t domain, uint32_t bus, uint32_t slot, uint32_t function);
/* Reads "0000:18:00.0", with or without its domain and its function. Returns what follows it, or NULL. */
const char *pci_address_parse(const char *text, PciAddress *address);
/* Whether both are functions of one device. */
bool pci_same_device(const PciAddress *a, const PciAddress *b);
/* "Gen5 x16" or "unknown" */
Label link_name(PcieLink link);
/* GB/s one way, or NAN for an unknown link. */
double pcie_rate(PcieLink link);
/* GB/s of data on an NVLink whose driver gives this speed, which from NVLink 4 on includes the encoding. */
double nvlink_data_rate(double speed);
uint32_t active_nvlinks(const Links *links);
/* GB/s of its fastest active NVLink, or 0. */
double fastest_nvlink(const Links *links);
bool reaches_nvlink_switch(const Links *links);
bool is_tunnelled(const Links *links);

static inline bool link_is_below(PcieLink link, PcieLink other) {
    return link.generation < other.generation || link.width < other.width;
}

static inline PcieLink lesser_link(PcieLink a, PcieLink b) {
    return (PcieLink){MIN(a.generation, b.generation), MIN(a.width, b.width)};
}
