/* How a GPU is doing, in terms that suit any vendor. Live sources and importers fill the same struct. */
#pragma once

#include "model/field.h"

typedef enum { PROCESS_COMPUTE, PROCESS_GRAPHICS, PROCESS_KIND_COUNT } ProcessKind;
extern const char *const process_kind_names[PROCESS_KIND_COUNT];

typedef struct {
    uint32_t pid;
    ProcessKind kind;
    CountFact memory_bytes;
} GpuProcess;

/* A MIG instance's share of its GPU. */
typedef struct {
    CountFact multiprocessors, copy_engines, decoders, encoders, jpeg_units, optical_flow_units;
    CountFact gpu_slices, compute_slices, memory_mib;
} GpuPartition;

typedef struct {
    CountFact
        index; /* in the vendor's own tool, such as nvidia-smi; known whenever its library saw the GPU */
    CountFact board_id;
    FlagFact persistence_mode, mig, ecc, vgpu;
    RealFact nvlink_bandwidth_share; /* of its NVLinks' rate, that a power-saving mode leaves */
    RealFact sm_clock_mhz, sm_clock_max_mhz, memory_clock_mhz, memory_clock_max_mhz;
    RealFact temperature_celsius, fan_percent, power_watts, power_limit_watts, utilization_percent;
    CountFact throttle_reasons;        /* NVML's bits, before the run */
    CountFact throttle_reasons_loaded; /* every reason that was seen during the run */
    CountFact ecc_corrected, ecc_uncorrected, pcie_replays;
    CountFact ecc_corrected_gained, ecc_uncorrected_gained, pcie_replays_gained; /* during the run */
    CountFact memory_total_bytes, memory_used_bytes, bar1_total_bytes, bar1_used_bytes;
    GpuProcess *processes;
    size_t process_count;
    FactState processes_state;
    GpuPartition mig_instance; /* unread unless the device is one */
} DeviceStatus;

extern const FieldTable device_status_fields;
