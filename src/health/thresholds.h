/* Thresholds for warnings and failures. model/finding_rows.h gives the reason for each, in the words that
 * users read. The shares that a sound path reaches are in model/result_lookup.h, since the formats show them
 * too. */
#pragma once

/* Shares of a physical limit. */
#define FAIL_SHARE 0.55
#define LINK_CEILING_SHARE 1.02
#define MEMORY_CEILING_SHARE 1.25

/* The least shares of a host link's limit that a circumstance can explain. */
#define PROVEN_LINK_SHARE 0.5
#define NEIGHBOURS_SHARE 0.25
#define FAR_MEMORY_SHARE 0.27
#define FAR_MEMORY_RATE 8.0 /* GB/s, if that is less */
#define POWER_SAVING_SHARE 0.1

/* A limit as a share of a like GPU's, or of the model's. */
#define LIMIT_SHARE_OF_SIBLING 0.8
#define LIMIT_SHARE_OF_MODEL 0.7

/* For a path whose limit is unknown. Rates are in GB/s. */
#define GEN3_X16_LEAST_RATE 11.0
#define CHIP_TO_CHIP_FAIL_RATE 90.0
#define CHIP_TO_CHIP_WARN_RATE 160.0
#define MODEL_MEMORY_WARN_SHARE 0.5

/* Shares of another figure. */
#define ODD_SHARE 0.7
#define ODD_SHARE_ACROSS_TOPOLOGY 0.6
#define DIRECT_TO_STAGED_SHARE 0.5
#define COLLAPSE_SHARE 0.7
#define ASYMMETRY_SHARE 0.6
#define PULLED_SHARE 0.3
#define KERNEL_SHARE 0.7
#define KERNEL_WARN_SHARE 0.25
#define METHODS_FAIL_SHARE 0.33
#define DUPLEX_FAIL_SHARE 0.3
#define DUPLEX_WARN_SHARE 0.55
#define STARVED_SHARE 0.15
#define ALL_AT_ONCE_SHARE 0.35
#define DIP_SHARE 0.6
/* A copy within a GPU, as a share of its copies with the host. One that shares the host's memory gives
 * about 1. */
#define MEMORY_SHARE_OF_HOST_LINK 0.4
/* GB/s each way of 18 fifth-generation NVLinks. A higher figure is more likely wrong than a memory is slow.
 */
#define FASTEST_LINK_RATE 900

/* Correctable errors gained during a run: of memory and NVLink in each minute, and of PCIe at the least. */
#define RISING_ERRORS 100
#define RISING_LINK_ERRORS 20
/* What the PCIe specification allows a sound link. */
#define PCIE_BIT_ERROR_RATE 1e-12
/* Corrected errors from before the run that are worth a note. */
#define OLD_ERRORS 100

#define RETIRED_PAGES_MAX 63
#define POWER_SHARE_OF_SIBLING 0.95
/* A GPU is cool under this temperature, and at its full clock over this share of it. */
#define COOL_CELSIUS 70
#define FULL_CLOCK_SHARE 0.9
/* How long a GPU must have asked for nothing before a passive check takes it to have recovered from an Xid.
 */
#define RECOVERED_SECONDS 3600

/* Shares of the median region's rate, of a settled or a like GPU's rate in a burn, and of its arithmetic. */
#define UNEVEN_MEMORY_SHARE 0.6
#define BURN_RATE_SHARE 0.85
#define BURN_ARITHMETIC_SHARE 0.75

/* For other tools' outputs. */
#define SMALL_COPY_SHARE 0.4
#define RUNS_SHARE 0.6
/* Where the card's own threshold is not shown. Most slow down between 85 and 95 C. */
#define HOT_CELSIUS 90
#define OLD_NVLINK_REPLAYS 10
/* A sound link gathers some hundreds over months. */
#define OLD_PCIE_REPLAYS 100000

/* Shares of what a collective's links carry, and GB/s between hosts whose NICs are unknown. */
#define COLLECTIVE_FAIL_SHARE 0.4
#define COLLECTIVE_WARN_SHARE 0.65
#define COLLECTIVE_PCIE_SHARE 0.1
#define COLLECTIVE_NETWORK_FAIL_SHARE 0.3
#define COLLECTIVE_NETWORK_SHARE 0.5
#define COLLECTIVE_NETWORK_RATE 10.0
#define RDMA_SHARE 0.7
#define RDMA_LEAST_GIGABITS 8.0
