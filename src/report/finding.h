/* Findings: what a report concludes. Its text, verdict and exit code all come from them. */
#ifndef BUSMETER_REPORT_FINDING_H
#define BUSMETER_REPORT_FINDING_H

#include "report/path.h"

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

typedef enum {
    FINDING_CORRUPT,
    FINDING_HUNG,
    FINDING_CRASHED,
    FINDING_FAILED,
    FINDING_DRIVER_BROKEN,
    FINDING_API_MISSING,
    FINDING_NO_DEVICE,
    FINDING_NO_ROOM,
    FINDING_BUSY,
    FINDING_STOPPED,
    FINDING_NOTHING_MEASURED,
    FINDING_DRIVER_DECLINED,
    FINDING_NVML_BROKEN,
    FINDING_SENSORS_UNREAD,
    FINDING_NUMA_PLACEMENT,
    FINDING_NUMA_UNKNOWN,
    FINDING_NO_GPU,
    FINDING_COUNT
} FindingCode;

typedef struct {
    const char *name;
    Severity severity;
    ExitCode exit_code;
    const char *advice;
    bool from_request; /* it rests on what the user asked for, which a saved report cannot tell again */
} FindingKind;

extern const FindingKind finding_kinds[FINDING_COUNT];

typedef struct {
    FindingCode code;
    End devices[2];
    size_t device_count;
    char message[1024];
} Finding;

#endif
