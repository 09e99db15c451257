/* What NVIDIA's Xid and SXid codes mean, and what to do about each. */
#pragma once

#include "model/finding_kinds.h"
#include "model/kernel_log.h"

enum {
    XID_NVLINK = 74,
    XID_OFF_THE_BUS = 79,
    XID_FIRST_NVLINK5 = 144,
    XID_LAST_NVLINK5 = 150,
    XID_RECOVERY_ACTION = 154,
    XID_LAST = 172,
};

typedef enum {
    REMEDY_NONE,
    REMEDY_RESTART_JOB,
    REMEDY_WATCH,
    REMEDY_RESET,
    REMEDY_REBOOT,
    REMEDY_RETURN,
    REMEDY_CABLES,
    REMEDY_COUNT
} Remedy;

extern const char *const remedy_texts[REMEDY_COUNT];

typedef struct {
    Severity severity;
    Remedy remedy;
    const char *text; /* a sentence */
} EventMeaning;

/* The meaning of the event's code and grade, before anything else about the machine is considered. */
EventMeaning event_meaning(const KernelEvent *event);
/* Whether the code has a meaning of its own, and not just that of an unknown one. */
bool event_code_is_known(KernelEventKind kind, uint32_t code);
