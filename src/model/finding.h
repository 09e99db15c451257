/* Findings, and the list of checks that were made. A report's text, verdict and exit code come from its
 * findings. */
#pragma once

#include "model/field.h"
#include "model/finding_kinds.h"
#include "model/tool_output.h"

typedef enum { VERDICT_PASS, VERDICT_WARN, VERDICT_FAIL, VERDICT_INCONCLUSIVE, VERDICT_COUNT } Verdict;
extern const char *const verdict_names[VERDICT_COUNT];

typedef struct {
    FindingCode code; /* FINDING_UNKNOWN has no row in finding_kinds, so prefer the members below */
    const char *name;
    Severity severity;
    ExitCode exit_code; /* for a command that gives a verdict */
    Endpoint *devices;  /* the GPUs concerned */
    size_t device_count;
    const char *host; /* in a report on several hosts, the one concerned */
    const char *nic;  /* the id of the NIC concerned; otherwise empty */
    const char *message, *advice;
    json_t *saved;          /* as read from a file, or NULL */
    bool ignored;           /* --ignore accepted it, so it is a note */
    const char *check;      /* the name of the check that added it, or NULL */
    const FileLine *source; /* the line that it rests on, if its check knows; or NULL */
    bool from_check;        /* a check added it, so judging again replaces it */
} Finding;

extern const FieldTable finding_fields;

/* Gives a record its code, and that kind's name, severity, exit code and advice. */
void finding_set_kind(Finding *finding, FindingCode code);
/* Passes over the host, NO_ENDPOINT and a GPU that the finding already names. */
void finding_add_device(Finding *finding, Endpoint endpoint);
/* The `index`-th GPU concerned, or NO_ENDPOINT. */
Endpoint finding_device(const Finding *finding, size_t index);

bool finding_names(const Finding *finding, Endpoint gpu);

#define ABOUT_ANYTHING 0
/* Whether it has any of these FindingSubject bits. */
bool finding_is_about(const Finding *finding, uint32_t subjects);

typedef enum { OUTCOME_PASS, OUTCOME_WARN, OUTCOME_FAIL, OUTCOME_SKIPPED, OUTCOME_COUNT } CheckOutcome;
extern const char *const outcome_names[OUTCOME_COUNT];

typedef struct {
    const char *name;
    Endpoint device; /* or NO_ENDPOINT, for the machine as a whole */
    CheckOutcome outcome;
    const char *reason; /* why it was skipped */
} CheckRecord;

extern const FieldTable check_record_fields;
