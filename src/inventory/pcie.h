/* A GPU's place on the PCI bus, from sysfs. */
#pragma once

#include "model/device.h"

/* Adds the NUMA node, the bridges up to the root port and, where NVML gave none, the link. */
void pcie_describe(Device *device);

/* Records each bridge's current link as its loaded one. Call it while the GPU is under load. */
void pcie_note_loaded_bridges(Device *device);

/* The link as it is trained at this moment. */
PcieLink pcie_current_link(const PciAddress *address);
