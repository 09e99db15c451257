/* The nodes that ran collectives together, what went wrong on them, and the trials of --find-slow. */
#pragma once

#include "model/links.h"
#include "model/nccl_choices.h"

/* Beyond the largest job that one rank can coordinate in time. */
#define JOB_TASKS_MAX 65536
#define NO_JOB_NODE (-1)

typedef struct {
    int32_t rank;
    const char *id; /* as its own task names it */
    PciAddress pci;
    const char *name;
} JobGpu;

typedef struct {
    const char *name;
    JobGpu *gpus;
    size_t gpu_count;
    /* GB/s that the job's GPUs can each use, and that the NICs can carry for them all. */
    double nvlink_limit, pcie_limit, network_limit;
    double network_fitted; /* what they would carry with none down, if that is more */
    uint32_t lost_gpus;    /* that its driver can no longer reach */
    uint32_t unused_gpus;  /* that its tasks see, and that are not among `gpus` */
    bool lacks_cpus;       /* a task is bound to fewer CPUs than it has ranks */
    bool lacks_room;       /* for the size that shows the full rate */
    bool has_switch;       /* its GPUs are on NVLink switches */
    bool is_busy;          /* one of them had other work */
    bool left_out;         /* of the results, by --find-slow */
    bool is_log_unread;    /* so `choices` is unknown */
    const char *nccl_version, *nccl_library;
    NcclChoice *choices;
    size_t choice_count;
    const char **settings; /* such as "NCCL_P2P_DISABLE=1" */
    size_t setting_count;
} JobNode;

typedef struct {
    const char *host;    /* empty if the failure cannot be placed */
    JobGpu gpu;          /* of the first rank that failed there, if that is known */
    uint32_t ranks;      /* that failed alike */
    const char *finding; /* the code that it leads to, where the cause does not say */
    Cause cause;
    const char *reason;
} JobFailure;

/* An all-reduce over one node or two. */
typedef struct {
    uint32_t round;        /* from 1 */
    int32_t first, second; /* places in `nodes`; `second` may be NO_JOB_NODE */
    double value;          /* GB/s of bus bandwidth */
    Cause cause;
    const char *reason;
} NodeTrial;

typedef struct {
    const char *launcher;
    bool is_whole_run;   /* the command was `collectives`, which makes no other check */
    const char *skipped; /* why a check ran none */
    JobNode *nodes;
    size_t node_count;
    JobFailure *failures;
    size_t failure_count;
    uint64_t trial_bytes;
    NodeTrial *trials;
    size_t trial_count;
} CollectiveJob;

extern const FieldTable job_gpu_fields, job_node_fields, job_failure_fields, node_trial_fields,
    collective_job_fields;

bool node_chose(const JobNode *node, NcclChoice choice);
/* Whether its findings may concern other hosts than the one that wrote the report. */
bool job_spans_hosts(const CollectiveJob *job);

/* Such as "rank 5 (gpu1, 0000:28:00.0) on n2". */
LongLabel job_failure_place(const JobFailure *failure);
