/* A fleet's comparison, host by host: each one's state, the finding that decides it, and those to leave out.
 */
#pragma once

#include "model/report.h"

/* Starts the name of a run that is a job over several hosts, and no host itself. */
#define JOB_PREFIX "job on "

static inline bool is_job_name(const char *name) {
    return text_after(name, JOB_PREFIX) != NULL;
}

typedef enum { HOST_SOUND, HOST_WARNED, HOST_UNKNOWN, HOST_SICK, HOST_STATE_COUNT } HostState;

/* All but its name points into the report. */
typedef struct {
    const char *name;
    HostState state;
    const ComparedRun *run;   /* its report with the gravest verdict; NULL if none speaks for it */
    const Finding **findings; /* in the report's order, so the gravest first */
    size_t finding_count;
    const Finding *cause; /* the first of those that give the gravest state; NULL if it has none */
    HostState cause_state;
} FleetHost;

typedef struct {
    FleetHost *hosts; /* by name, with numbers in their order */
    size_t count;
    size_t counts[HOST_STATE_COUNT];
    char *
        exclude; /* the sick and the unknown, as Slurm names them; a name that no host can have is left out */
} FleetSummary;

FleetSummary fleet_summarise(const Report *report);
void fleet_summary_free(FleetSummary *summary);

/* Sets the comparison's counts and host list, for its JSON. */
void fleet_record_summary(Report *report);
