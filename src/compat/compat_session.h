/* What the drop-ins share: a session without a progress bar, CUDA's devices by ordinal, jobs that are planned
 * once however many of a tool's cells show them, and text that is safe to print. */
#pragma once

#include "bench/transfer/plan.h"
#include "runner/session.h"

#include <stdio.h>

/* The tools name GPUs by CUDA ordinal. This stands for the host among them. */
#define HOST_ORDINAL NO_ORDINAL

typedef struct {
    Report report;
    Session session;
    TransferPlanner planner;
    Endpoint gpus[DEVICE_MAX]; /* by CUDA ordinal */
    Ordinal gpu_count;
    bool near_gpus; /* put host memory near each GPU, where this process may run there */
    char *failure;  /* from compat_measure: the path of its result, and why that has no figure */
} CompatSession;

/* Opens a zeroed session. `apis` has a bit for each. Prints why and fails if BUSMETER_TIMEOUT is not a time.
 */
bool compat_open(CompatSession *compat, uint32_t apis);
/* Its two halves. Without BUSMETER_TIMEOUT, `seconds` stays as it is. */
bool compat_read_timeout(double *seconds, Error *error);
void compat_open_with(CompatSession *compat, uint32_t apis, RunLimits limits);
/* Does nothing if it was never opened. */
void compat_close(CompatSession *compat);

/* Error codes of CUDA's runtime library, which the original tools use. */
enum {
    RUNTIME_OUT_OF_MEMORY = 2,
    RUNTIME_INSUFFICIENT_DRIVER = 35,
    RUNTIME_NO_DEVICE = 100,
    RUNTIME_UNKNOWN = 999
};

typedef struct {
    int32_t code;
    const char *text;
} RuntimeError;

/* Why CUDA has no devices, in the runtime library's words. The code is 0 if it has some. */
RuntimeError compat_cuda_error(const CompatSession *compat);

const Device *compat_device(const CompatSession *compat, Ordinal gpu);
bool compat_reaches(const CompatSession *compat, Ordinal gpu, Ordinal peer);

/* Clears the NUMA node that the planner chose for host memory, unless `near_gpus` permits it. */
void compat_place(const CompatSession *compat, Flow *flow);

/* Turns ordinals into a flow between the report's endpoints. */
Flow compat_flow(const CompatSession *compat, Ordinal from, Ordinal to, Ordinal initiator);

/* The job for these flows, which is added to the plan the first time it is asked for. A drop-in asks for each
 * cell's job before session_measure, and again afterwards to print its results. */
const TransferJob *compat_job(CompatSession *compat, TransferMode mode, const Flow *flows, uint32_t count,
                              JobOptions options);

/* Whether it has no figure for any other reason than that this machine does not support the path. */
bool compat_is_failure(const TransferResult *transfer);

/* Runs the plan. Gives the first corrupt result, or else the first failure, or else the first unsupported
 * result; NULL if all have a figure. */
const TransferResult *compat_measure(CompatSession *compat);

/* printable.c: text from a user or a driver, with '?' for each control character. No driver gives a name too
 * long for the label. */
LongLabel clean_name(const char *name);

/* Prints all of `text` to standard output, between two texts that need no cleaning. */
void print_clean(const char *before, const char *text, const char *after);
