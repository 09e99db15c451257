/* The simulated machine, as tests/sim/run completed it. Rates are bytes a second and times are seconds. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { MOST_GPUS = 64, MOST_INSTANCES = 7, MOST_NVLINKS = 18, MOST_RULES = 64, MOST_BAD_CELLS = 64 };
/* Stand where the index of a GPU would. */
enum { HOST = -1, NVSWITCH = -1, ANY = -2 };
enum { MEMORY_BUS_BITS = 5120, CORE_CLOCK_MHZ = 1980 };

typedef enum { UP, DOWN, DIRECTIONS } Direction;
typedef enum { METHOD_ENGINE, METHOD_KERNEL, METHOD_TMA, METHOD_ANY } Method;
typedef enum { ROUTE_DIRECT, ROUTE_STAGED, ROUTE_ANY } Route;
typedef enum { ACCESS_COPY, ACCESS_READ, ACCESS_WRITE, ACCESS_CHASE, ACCESS_COLLECTIVE } Access;
typedef enum { OUTCOME_ERROR, OUTCOME_HANG, OUTCOME_CRASH } Outcome;

typedef enum {
    FAULT_CORRUPT,
    FAULT_CORRUPT_ONCE,
    FAULT_DROP,
    FAULT_ZEROS,
    FAULT_ONES,
    FAULT_HANG,
    FAULT_CRASH,
    FAULT_ERROR,
    FAULT_DIP,
    FAULT_MISCALCULATE,
} FaultKind;

/* What CUDA shows as a device: a whole GPU or one MIG instance. */
typedef struct {
    const char *name;
    const char *uuid;
    uint64_t memory;
    uint64_t free_memory;
    uint32_t multiprocessors;
    uint32_t slices;
} Partition;

typedef struct {
    double engine;
    double kernel;
    double duplex;
    double far;
} HostRates;

typedef struct {
    uint32_t generation;
    uint32_t width;
} PcieSpeed;

typedef struct {
    uint32_t domain;
    uint32_t bus;
    uint32_t device;
    PcieSpeed link;
    PcieSpeed card;
    PcieSpeed slot;
    uint32_t idle_generation;
    const char *speed_files[2]; /* in sysfs, for both ends of a link that idles slower; else NULL */
    const char *speed_text;
} Pcie;

typedef struct {
    bool active;
    int far_end;
} Nvlink;

typedef enum { FABRIC_SOUND, FABRIC_STARTING, FABRIC_FAILED } Fabric;

typedef struct {
    const char *serial;
    uint32_t module;
    uint32_t remapped_rows;
    bool remap_pending;
    bool remap_failed;
    bool sram_threshold;
    bool thermal_margin; /* it gives its thresholds as offsets only */
    uint32_t recovery_action;
    Fabric fabric;
    uint32_t fabric_health;
    uint32_t power_limit_milliwatts;
    uint32_t memory_temperature;
    uint32_t nvlink_recoveries;
} Health;

typedef enum { CELL_STUCK, CELL_ALIAS, CELL_SLOW } CellKind;

/* Places are bytes from the start of the GPU's memory. */
typedef struct {
    CellKind kind;
    uint64_t at;
    uint64_t alias;
    uint32_t bit;
    bool stuck;
    double slowdown;
} BadCell;

typedef struct {
    double after;
    double slowdown;
    uint32_t temperature;
    uint32_t throttle_reasons;
} Fading;

typedef struct {
    Partition whole;
    BadCell bad_cells[MOST_BAD_CELLS];
    uint32_t bad_cell_count;
    Fading fades;
    double operations; /* a second */
    Health health;
    Partition instances[MOST_INSTANCES];
    uint32_t instance_count;
    HostRates host[DIRECTIONS];
    double host_memory;
    double pageable;
    double local;
    double tma_local;
    double read;
    double write;
    double copy_latency;
    double host_latency;
    double local_latency;
    Pcie pcie;
    Nvlink nvlinks[MOST_NVLINKS];
    uint32_t nvlink_count;
    double nvlink_rate;
    bool nvlinks_sleep;
    bool nvlinks_unlisted;
    uint32_t nvlink_mode;
    int numa_node;
    uint64_t bar1;
    uint32_t l2;
    uint32_t architecture; /* ten times the compute capability */
    uint32_t memory_clock_khz;
    uint32_t compute_mode;
    uint32_t busy_polls, past_load_polls;
    uint32_t milliwatts;
    uint32_t temperature;
    uint32_t throttle_reasons;
    uint32_t ecc_errors;
    uint32_t ecc_corrected_rising;
    uint32_t ecc_uncorrected_rising;
    uint32_t replays;
    bool persistence_mode;
    bool integrated;
    bool c2c;
    bool vgpu;
} Gpu;

typedef struct {
    bool access;
    double direct;
    double staged;
    double port; /* the rate before any rule in "pairs": a slow pair does not use up its GPUs' ports */
} Pair;

typedef struct {
    FaultKind kind;
    int from;
    int to;
    int initiator;
    Method method;
    Route route;
    Access access;
    uint64_t bytes; /* 0 is any size */
    uint32_t after;
    double after_seconds;
    uint32_t samples;
    double slowdown;
} Fault;

typedef struct {
    const char *name;
    uint32_t nth; /* 0 is every call */
    Outcome outcome;
    uint32_t error;
} FailingCall;

typedef struct {
    Gpu gpus[MOST_GPUS];
    int gpu_count;
    uint32_t lost_gpus;
    int cuda_order[MOST_GPUS];
    Pair pairs[MOST_GPUS][MOST_GPUS];
    Fault faults[MOST_RULES];
    uint32_t fault_count;
    FailingCall failing_calls[MOST_RULES];
    uint32_t failing_call_count;
    double bus_bandwidth, network; /* of the NCCL stand-in; 0 where they follow the links */
    double tree_gain;              /* between hosts, unless NCCL_ALGO is Ring */
    double nic_total;              /* of the active NICs that serve GPUs */
    double host_total;
    double host_copy;
    double queue_time;
    double peer_latency;
    double peer_total;
    double peer_collapse;
    uint32_t peer_enable_error;
    uint32_t max_peers;
    uint32_t driver_version;
    uint32_t init_error;
    uint32_t module_error;
    uint32_t multicast_error;
    uint32_t register_error;
    bool confidential;
    bool one_mig_instance;
} Machine;

const Machine *machine(void);

bool is_on_switch(const Gpu *gpu);
/* Of all the CUDA processes of the run together. */
double simulated_seconds(void);
