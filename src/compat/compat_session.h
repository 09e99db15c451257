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
CompatSession *book_open(uint32_t apis);
void book_close(CompatSession *book);

/* Why CUDA has no devices, as its runtime library would put it; a code of 0 if it has some. */
typedef struct {
    int32_t code;
    const char *text;
} RuntimeError;

RuntimeError book_cuda_error(const CompatSession *book);

const Device *book_device(const CompatSession *book, uint32_t ordinal);
bool book_reaches(const CompatSession *book, uint32_t ordinal, uint32_t peer);

/* Takes back the plan's choice of a node for host memory, unless `near_gpus` permits it. */
void book_place(const CompatSession *book, Flow *flow);

/* Ends are CUDA ordinals, or HOST. */
Flow book_flow(const CompatSession *book, End from, End to, End initiator);

/* Before book_measure this plans the job, and the results it returns are blank and soon move. Afterwards it
 * finds them, one for each flow in order. */
const Result *book_results(CompatSession *book, TransferMode mode, const Flow *flows, uint32_t count,
                           JobOptions job_options);
/* The job behind such results. */
const Job *book_job(const CompatSession *book, const Result *results);
void book_measure(CompatSession *book);

/* The first result that a fault, a lack of memory or a busy GPU kept from its figure; corrupt data comes
 * first. */
const Result *book_first_failure(const CompatSession *book);

/* The same, or else the first that this machine cannot measure: for a table that has no way to leave one out.
 */
const Result *book_first_gap(const CompatSession *book);

/* Which path it was, and what happened. */
typedef struct {
    char text[640];
} Failure;

Failure book_describe(const CompatSession *book, const Result *result);

/* A name that is safe to print. */
typedef struct {
    char text[256];
} CleanName;

CleanName clean_name(const char *name);
