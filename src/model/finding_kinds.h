/* The table of everything that a report can conclude, with its severity, exit code and advice. */
#pragma once

#include "util/text.h"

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
#define ROW(code, ...) code,
#include "model/finding_rows.h"
#undef ROW
    FINDING_COUNT
} FindingCode;

/* The code of a finding that a later version saved. */
#define FINDING_UNKNOWN FINDING_COUNT

/* What a finding is about, so that a table or a picture can mark it. */
typedef enum {
    ABOUT_PCIE_LINK = 1, /* as it is trained or wired, between the GPU and its root port */
    ABOUT_HOST_RATE = 2,
    ABOUT_NVLINKS = 4,
    ABOUT_HARDWARE = 8, /* the GPU may have to be returned, so the message names the part */
} FindingSubject;

typedef struct {
    const char *name;
    Severity severity;
    ExitCode exit_code;
    bool only_fails_check; /* other commands exit 0 on it */
    const char *meaning;   /* with its threshold, and the reason for that */
    const char *advice;
    bool from_request; /* rests on the command line, which a report from 0.1.0 does not hold */
    uint32_t about;    /* FindingSubject bits */
} FindingKind;

extern const FindingKind finding_kinds[FINDING_COUNT];

/* FINDING_UNKNOWN if no kind has that name. */
FindingCode finding_code_named(const char *name);
/* Such as "fail, exit 3". */
Label finding_effect(const FindingKind *kind);
