/* What the drop-ins share: a quiet session, CUDA's devices by ordinal, and jobs that are planned once however
 * many of a tool's cells show them. */
#pragma once

#include "runner/session.h"

typedef struct {
    Report report;
    Session session;
    Plan plan;
    End gpus[DEVICE_MAX]; /* by CUDA ordinal */
    uint32_t gpu_count;
    bool near_gpus; /* put host memory near each GPU, where the caller's own placement allows */
} CompatSession;

/* NULL, after a message, if BUSMETER_TIMEOUT makes no sense. */
CompatSession *compat_open(uint32_t apis);
void compat_close(CompatSession *compat);

/* Why CUDA has no devices, as its runtime library would put it; a code of 0 if it has some. */
typedef struct {
    int32_t code;
    const char *text;
} RuntimeError;

RuntimeError compat_cuda_error(const CompatSession *compat);

const Device *compat_device(const CompatSession *compat, uint32_t ordinal);
bool compat_reaches(const CompatSession *compat, uint32_t ordinal, uint32_t peer);

/* ArgumentKind back the plan's choice of a node for host memory, unless `near_gpus` permits it. */
void compat_place(const CompatSession *compat, Flow *flow);

/* Ends are CUDA ordinals, or HOST. */
Flow compat_flow(const CompatSession *compat, End from, End to, End initiator);

/* Before compat_measure this plans the job, and the results it returns are blank and soon move. Afterwards it
 * finds them, one for each flow in order. */
const Result *compat_results(CompatSession *compat, TransferMode mode, const Flow *flows, uint32_t count,
                           JobOptions job_options);
/* The job behind such results. */
const Job *compat_job(const CompatSession *compat, const Result *results);
void compat_measure(CompatSession *compat);

/* The first result that a fault, a lack of memory or a busy GPU kept from its figure; corrupt data comes
 * first. */
const Result *compat_first_failure(const CompatSession *compat);

/* The same, or else the first that this machine cannot measure: for a table that has no way to leave one out.
 */
const Result *compat_first_missing(const CompatSession *compat);

/* Which path it was, and what happened. */
typedef struct {
    char text[640];
} Failure;

Failure compat_describe(const CompatSession *compat, const Result *result);

/* A name that is safe to print. */
typedef struct {
    char text[256];
} CleanName;

CleanName clean_name(const char *name);
