/* Describing the machine: the host, its sensors, each GPU's place on the PCI bus, and the one list of GPUs.
 */
#pragma once

#include "inventory/topology.h"
#include "model/device_list.h"
#include "model/report.h"
#include "os/sysfs.h"

/* Every list must have been through record_init, and the report's sources must show which failed. Adds the
 * lists' host facts and devices to the report, with peers by the report's index. Says on standard error if
 * devices had to be left out. */
void inventory_merge(const DeviceList lists[SOURCE_COUNT], Report *report);

/* Takes from a later list of SOURCE_SYSTEM what has changed. The list gets the earlier log. */
void inventory_update(DeviceList *later, Report *report);

/* How many GPUs NVIDIA's driver has, by the device nodes and without starting it. */
uint32_t nodes_count_nvidia_gpus(void);

/* Fills in the name, system, CPU, caches, NUMA nodes, toolkit, power source and free slots. */
void platform_describe(const Topology *topology, HostInfo *host);

/* The library that kernels need to launch kernels, from a CUDA toolkit; empty if there is none. */
SystemPath platform_find_device_runtime(void);

/* Adds the host's sensors. Some are read over a slow bus and can hang, so this runs in a worker. */
void sensors_read(HostInfo *host);

/* These three can hang too. */
void kernel_log_read(KernelLog *log);
void nics_read(DeviceList *list);
void amdgpu_read(DeviceList *list);

/* Sets each NIC's nearest GPU. */
void nics_find_gpus(Report *report);
/* Notes how far the NICs' counters have risen by a later reading. */
void nics_update(Report *report, const DeviceList *later);

/* Reads the counts of PCIe errors of the GPU and its bridges; on a later call, how far they have risen. */
void aer_read(Device *device);

/* The device's folder in sysfs; empty for an empty address. */
SystemPath pcie_device_path(const char *address);
/* The current link of any device, as `idle`, and what its two ends support. */
PcieLinks pcie_links_of(const PciAddress *address);
/* How many bridges two devices share on their way to the CPU, counting the host bridge. */
uint32_t pcie_shared_depth(const PciAddress *one, const PciAddress *other);

/* From sysfs, adds the GPU's NUMA node and socket, the bridges up to the root port and, where NVML gave none,
 * the link and the utilisation. */
void pcie_describe(Device *device);

/* Records each bridge's current link as its loaded one. Call it while the GPU is under load. */
void pcie_note_loaded_bridges(Device *device);

/* Adds the empty slots that the firmware names and that could take a GPU. */
void pcie_list_free_slots(HostInfo *host);

/* What kind of NVLink end the device at this address is, by its PCI class. */
FarEnd pcie_far_end(const PciAddress *address);

/* Unread unless the kernel's driver gives it, as amdgpu does. */
RealFact pcie_read_utilization(const PciAddress *address);

/* The link as it is trained at this moment. */
PcieLink pcie_current_link(const PciAddress *address);
