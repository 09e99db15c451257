#include "model/host.h"

#include "model/path.h"

#define RECORD CpuCache
static FIELD_TABLE(cache_fields, "cache",
    {FIELD(level)},
    {FIELD(bytes), .flags = FIELD_ALWAYS},
    {FIELD(count)});
#undef RECORD

/* hwloc finds no sockets or cores on some virtual machines, and a report then says 0. */
static bool was_counted(const void *cpu) {
    return ((const CpuInfo *)cpu)->usable_cores > 0;
}

#define RECORD CpuInfo
static FIELD_TABLE(cpu_fields, "cpu",
    {FIELD(model)},
    {FIELD(sockets), .flags = FIELD_ALWAYS, .applies = was_counted},
    {FIELD(cores), .flags = FIELD_ALWAYS, .applies = was_counted},
    {FIELD(threads)},
    {FIELD(usable_cores)},
    {LIST(caches, cache_count), .table = &cache_fields});
#undef RECORD

#define RECORD NumaNode
FIELD_TABLE(numa_node_fields, "numa_node",
    {FIELD(id), .flags = FIELD_ALWAYS},
    {FIELD(memory_bytes)},
    {FIELD(cpus)});
#undef RECORD

#define RECORD Toolkit
static FIELD_TABLE(toolkit_fields, "toolkit",
    {FIELD(version)},
    {FIELD(path)});
#undef RECORD

#define RECORD Sensor
FIELD_TABLE(sensor_fields, "sensor",
    {FIELD(chip)},
    {FIELD(name)},
    {FIELD(kind)},
    {FIELD(unit)},
    {FIELD(value), .flags = FIELD_UNBOUNDED},
    {FIELD_AS("implausible", value.implausible)});
#undef RECORD

#define RECORD OtherGpu
FIELD_TABLE(other_gpu_fields, "other_gpu",
    {FIELD(name)},
    {FIELD_AS("pci", pci.text)},
    {FIELD(active_nvlinks), .most = NVLINK_MAX},
    {FIELD(nvlink_rate), .flags = FIELD_POSITIVE},
    {FIELD(on_nvlink_switch), .flags = FIELD_IF_TRUE},
    {FIELD(hidden_by_mig), .flags = FIELD_IF_TRUE});
#undef RECORD

#define RECORD FreeSlot
static FIELD_TABLE(free_slot_fields, "free_slot",
    {FIELD_AS("pci", pci.text)},
    {FIELD(link), .table = &pcie_link_fields});
#undef RECORD

#define RECORD HostInfo
FIELD_TABLE(host_fields, "host",
    {FIELD(name), .flags = FIELD_ALWAYS},
    {FIELD(distribution)},
    {FIELD(os)},
    {FIELD(kernel)},
    {FIELD(architecture)},
    {FIELD(vendor)},
    {FIELD(product)},
    {FIELD(board)},
    {FIELD(bios)},
    {FIELD(cpu), .table = &cpu_fields},
    {LIST(numa_nodes, numa_node_count), .table = &numa_node_fields, .most = NODE_MAX,
     .state_offset = offsetof(HostInfo, numa_nodes_state)},
    {FIELD(cuda_toolkit), .table = &toolkit_fields},
    {FIELD(confidential)},
    {LIST(lost_gpus, lost_gpu_count)},
    {LIST(other_gpus, other_gpu_count), .table = &other_gpu_fields, .most = DEVICE_MAX},
    {LIST(free_slots, free_slot_count), .table = &free_slot_fields, .most = DEVICE_MAX},
    {FIELD(on_battery)},
    {LIST(sensors, sensor_count), .table = &sensor_fields,
     .state_offset = offsetof(HostInfo, sensors_state)});
