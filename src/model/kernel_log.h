/* The errors of GPUs, NVLink switches and PCIe links that the kernel has logged. Its text is untrusted. */
#pragma once

#include "model/links.h"
#include "model/tool_output.h"

/* Repeats are folded, so only a damaged log has this many. The gravest are then kept. */
#define KERNEL_EVENTS_MAX 512

typedef enum { EVENT_XID, EVENT_SXID, EVENT_AER, EVENT_KIND_COUNT } KernelEventKind;

/* What the line itself says of how grave it is. */
typedef enum { GRADE_CORRECTED, GRADE_NONFATAL, GRADE_FATAL, GRADE_UNSTATED } EventGrade;

extern const char *const event_kind_names[EVENT_KIND_COUNT], *const event_grade_names[GRADE_UNSTATED];

/* All the lines that have one kind, code, address and grade. */
typedef struct {
    KernelEventKind kind;
    uint32_t code;
    PciAddress pci;
    EventGrade grade;
    uint64_t count;
    double age_seconds; /* of the latest */
    bool stale;         /* the driver has been loaded since */
    bool during_run;
    const char *text; /* the start of the latest, in printable ASCII */
    bool from_probe;  /* the driver found it while loading, before the line that says so */
    FileLine source;
} KernelEvent;

typedef struct {
    const char *reason; /* why it could not be read */
    FactState state;
    bool partial; /* the lines from when the driver loaded have been overwritten */
    KernelEvent *events;
    size_t event_count;
    KernelEvent *latest; /* that of the line just added; NULL if there was no room */
} KernelLog;

extern const FieldTable kernel_log_fields, kernel_event_fields;

typedef enum { LINE_OTHER, LINE_EVENT, LINE_DRIVER_LOADED } KernelLineKind;

/* Reads one message, which must start where the kernel's own text does: further on, it may quote a user's.
 * `age_seconds` may be NAN. */
KernelLineKind kernel_log_add(KernelLog *log, const char *message, double age_seconds);

/* Replaces the log with a later reading, and marks the events that are new. `later` gets the old one. */
void kernel_log_update(KernelLog *log, KernelLog *later);

/* Adds the events of another log of the same machine, which may repeat this one's. */
void kernel_log_merge(KernelLog *log, const KernelLog *other);
