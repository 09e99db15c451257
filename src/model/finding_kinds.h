/* The table of everything that a report can conclude, with its severity, exit code and advice. */
#pragma once

#include "util/util.h"

typedef enum {
    EXIT_OK = 0,
    EXIT_FAULT = 1,
    EXIT_USAGE = 2,
    EXIT_CORRUPT = 3,
    EXIT_INCONCLUSIVE = 4,
    EXIT_BROKEN = 5
} ExitCode;

typedef enum { SEVERITY_NOTE, SEVERITY_WARN, SEVERITY_FAIL, SEVERITY_COUNT } Severity;
extern const char *const severity_names[SEVERITY_COUNT];

/* In the order shown, within a severity. */
typedef enum {
    FINDING_CORRUPT,
    FINDING_DRIVER_BROKEN,
    FINDING_HUNG,
    FINDING_CRASHED,
    FINDING_FAILED,
    FINDING_GPU_COUNT,
    FINDING_GPU_LOST,
    FINDING_IMPLAUSIBLE,
    FINDING_PCIE_WIDTH,
    FINDING_PCIE_GENERATION,
    FINDING_LINK_EXPECTED,
    FINDING_NVLINK_DOWN,
    FINDING_HOST_LINK_SLOW,
    FINDING_MEMORY_SLOW,
    FINDING_ODD_ONE_OUT,
    FINDING_PEER_SLOW,
    FINDING_DIRECT_BELOW_STAGED,
    FINDING_COLLAPSE,
    FINDING_BELOW_MINIMUM,
    FINDING_ECC_UNCORRECTED,
    FINDING_API_MISSING,
    FINDING_NO_DEVICE,
    FINDING_NOT_POSSIBLE,
    FINDING_NO_ROOM,
    FINDING_BUSY,
    FINDING_GPU_IN_USE,
    FINDING_STOPPED,
    FINDING_NOTHING_MEASURED,
    FINDING_UNCHECKED,
    FINDING_PCIE_UPSTREAM,
    FINDING_PCIE_DOUBT,
    FINDING_NVLINK_DOUBT,
    FINDING_HOST_LINK_LOW,
    FINDING_MEMORY_LOW,
    FINDING_PEER_LOW,
    FINDING_ASYMMETRY,
    FINDING_NUMA_PLACEMENT,
    FINDING_BAR1,
    FINDING_ERRORS_RISING,
    FINDING_DRIVER_DECLINED,
    FINDING_VULKAN_BROKEN,
    FINDING_NVML_BROKEN,
    FINDING_NO_GPU,
    FINDING_PCIE_SLOT,
    FINDING_CONFIDENTIAL,
    FINDING_KERNEL_SLOW,
    FINDING_NO_PEER_ACCESS,
    FINDING_DIP,
    FINDING_CACHE_SIZED,
    FINDING_NUMA_UNKNOWN,
    FINDING_SENSORS_UNREAD,
    FINDING_UNVERIFIED,
    /* Those of a comparison, from the gravest down. */
    FINDING_PATH_BROKEN,
    FINDING_GPU_MISSING,
    FINDING_NODE_FAILED,
    FINDING_REGRESSION,
    FINDING_OUTLIER,
    FINDING_UNREADABLE,
    FINDING_RUN_INCONCLUSIVE,
    FINDING_NOTHING_COMPARED,
    FINDING_OWN_VERDICT,
    FINDING_PATH_SKIPPED,
    FINDING_WIDE_SCATTER,
    FINDING_UNCOMPARED,
    FINDING_HOST_REPEATED,
    FINDING_IMPROVEMENT,
    FINDING_UNMATCHED,
    FINDING_COUNT
} FindingCode;

/* The code of a finding that a later version saved. */
#define FINDING_UNKNOWN FINDING_COUNT

typedef struct {
    const char *name;
    Severity severity;
    ExitCode exit_code;
    bool only_fails_check; /* other commands exit 0 on it */
    const char *meaning;   /* with its threshold, and the reason for that */
    const char *advice;
    bool from_request; /* rests on the command line, which a report from 0.1.0 does not hold */
} FindingKind;

extern const FindingKind finding_kinds[FINDING_COUNT];

/* FINDING_UNKNOWN if no kind has that name. */
FindingCode finding_code_named(const char *name);
