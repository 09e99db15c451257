/* How a GPU is doing, in terms that suit any vendor. Live sources and importers fill the same struct. */
#pragma once

#include "model/error_counter.h"

typedef enum { PROCESS_COMPUTE, PROCESS_GRAPHICS, PROCESS_KIND_COUNT } ProcessKind;
extern const char *const process_kind_names[PROCESS_KIND_COUNT];

typedef struct {
    uint32_t pid;
    ProcessKind kind;
    CountFact memory_bytes;
} GpuProcess;

/* False for one that has only asked about the GPU, as busmeter's own Vulkan worker and a server's idle Xorg
 * have. */
bool process_holds_memory(const GpuProcess *process);

/* A MIG instance's share of its GPU. */
typedef struct {
    CountFact multiprocessors, copy_engines, decoders, encoders, jpeg_units, optical_flow_units;
    CountFact gpu_slices, compute_slices, memory_mib;
} GpuPartition;

/* The bits of a GPU's throttle reasons, as NVML numbers them. */
typedef enum {
    THROTTLE_IDLE = 0x1,
    THROTTLE_POWER_CAP = 0x4,
    THROTTLE_HARDWARE = 0x8,
    THROTTLE_SOFTWARE_HEAT = 0x20,
    THROTTLE_HARDWARE_HEAT = 0x40,
    THROTTLE_POWER_BRAKE = 0x80,
} ThrottleReason;

/* The spare rows or pages that have replaced bad memory. */
typedef struct {
    CountFact correctable_rows, uncorrectable_rows, retired_pages;
    FlagFact pending; /* the bad memory stays in use until a reset */
    FlagFact failed;
} MemoryRepairs;

typedef enum { FABRIC_ABSENT, FABRIC_NOT_STARTED, FABRIC_STARTING, FABRIC_COMPLETE } FabricState;

/* How a GPU's registration with its NVLink switches went. */
typedef struct {
    CountFact state;  /* a FabricState */
    CountFact status; /* NVML's error code, once complete */
    CountFact health; /* NVML's mask */
} FabricStatus;

/* Summed over a GPU's links. */
typedef struct {
    ErrorCounter crc, replays;
    ErrorCounter recoveries; /* and, on NVLink 5, the errors that correction did not mend */
    ErrorCounter failed_recoveries;
} NvlinkErrors;

typedef struct {
    CountFact
        index; /* in the vendor's own tool, such as nvidia-smi; known whenever its library saw the GPU */
    CountFact board_id;
    FlagFact persistence_mode, mig, ecc, vgpu;
    RealFact nvlink_bandwidth_share; /* of its NVLinks' rate, that a power-saving mode leaves */
    RealFact sm_clock_mhz, sm_clock_max_mhz, memory_clock_mhz, memory_clock_max_mhz;
    RealFact temperature_celsius, fan_percent, power_watts, power_limit_watts, utilization_percent;
    CountFact throttle_reasons;         /* NVML's bits, before the run */
    CountFact throttle_reasons_loaded;  /* every reason that was seen during the run */
    CountFact throttle_reasons_lasting; /* those seen in two readings in a row */
    CountFact performance_state;
    FlagFact drives_display;
    RealFact highest_celsius; /* during the run; a series may be too thin to show it */
    RealFact default_power_limit_watts;
    RealFact slowdown_celsius, shutdown_celsius, memory_temperature_celsius, memory_slowdown_celsius;
    bool thresholds_from_margin; /* worked out from a margin, which some drivers give wrongly */
    CountFact ecc_corrected, ecc_uncorrected, pcie_replays; /* since the driver loaded */
    CountFact ecc_corrected_lifetime, ecc_uncorrected_lifetime, ecc_deferred;
    MemoryRepairs repairs;
    FlagFact sram_threshold_exceeded;
    bool sram_needs_root;
    CountFact recovery_action; /* NVML's code; 0 is none */
    bool lost;                 /* the driver listed it, and then could not reach it */
    FabricStatus fabric;
    NvlinkErrors nvlink_errors;
    /* From a matrix of the topology: its NVLinks to the best joined GPU, and their sum over all GPUs. */
    CountFact nvlinks_to_best_peer, nvlinks_to_all_peers;
    CountFact xgmi_links;
    uint32_t mig_instances;
    CountFact ecc_corrected_gained, ecc_uncorrected_gained, pcie_replays_gained; /* during the run */
    CountFact memory_total_bytes, memory_used_bytes, bar1_total_bytes, bar1_used_bytes;
    GpuProcess *processes;
    size_t process_count;
    FactState processes_state;
    GpuPartition mig_instance; /* unread unless the device is one */
} DeviceStatus;

extern const FieldTable device_status_fields;

/* Takes from a later reading how far the counters have risen, and each state that it shows. */
void status_update(DeviceStatus *status, const DeviceStatus *later);

/* Such as "the power cap, heat (software)". */
Label describe_throttling(uint64_t reasons);
/* What the driver asks for, such as "a reset". */
const char *describe_recovery(uint64_t action);
