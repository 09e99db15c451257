/* What a probe works with, in a worker: its task, its outcome, and what it keeps between tasks. */
#pragma once

#include "backend/backend.h"
#include "model/sum_params.h"

#define TARGET_BYTES 1024
/* Enough for a 99th percentile. */
#define OUTCOME_SAMPLES_MAX 4096

/* One reading to take. Devices go by the API's own numbers, and cores as topology_pin_to_core counts them. */
typedef struct {
    TestKind test;
    uint32_t row;
    int32_t device, peer; /* or HOST */
    bool confidential;
    uint32_t cores[2];
    uint64_t bytes;            /* for a point of a curve */
    char target[TARGET_BYTES]; /* a directory, a server or an idle state */
    SumParams sum;
} Task;

typedef struct {
    double samples[OUTCOME_SAMPLES_MAX];
    uint32_t count;
    double cycle_ns; /* of the core that ran it, or 0 where cycles mean nothing */
    uint64_t bytes;
    json_t *facts; /* further keys of the result */
} Outcome;

typedef struct {
    Driver *driver;
    HostContext *host;
    char kept_key[TARGET_BYTES + 64];
    void *kept;
    void (*release)(Driver *driver, void *kept);
} WorkerContext;

/* A failure with CAUSE_UNSUPPORTED or CAUSE_NO_ROOM skips the reading; its text says why, and how to get it.
 */
typedef bool (*Probe)(WorkerContext *worker, const Task *task, Outcome *outcome, Error *error);

/* Samples beyond OUTCOME_SAMPLES_MAX are dropped. */
void outcome_add(Outcome *outcome, double sample);
/* Adds a phrase to what the text report says of the reading. */
void outcome_detail(Outcome *outcome, const char *format, ...) PRINTF_LIKE(2);
/* For `while (outcome_wants_more(...))`: true until there are `least` samples and `deadline` has passed. */
bool outcome_wants_more(const Outcome *outcome, uint32_t least, double deadline);

/* The lab keeps one costly thing for the tasks that follow. Asking for another key releases it, and gives
 * NULL. */
void *lab_find(WorkerContext *worker, const char *key);
void lab_keep(WorkerContext *worker, const char *key, void *kept,
              void (*release)(Driver *driver, void *kept));
void lab_clear(WorkerContext *worker);
