/* The parent's side of its workers: starting them, and waiting for several at once under time limits.
 * A worker that hangs, crashes or fails is ended, and its next use starts another. */
#pragma once

#include "model/device_list.h"
#include "runner/protocol.h"
#include "runner/run_limits.h"

typedef struct {
    Source source;
    uint32_t index;   /* among the source's workers; only a job with several ranks uses more than one */
    Child *child;     /* NULL when none is running */
    bool has_greeted; /* it has sent `hello`, so a failure from now on may be the driver's */
    bool is_ready;    /* its driver has started */
    bool is_busy;     /* it owes an answer */
    bool is_watching; /* it sends telemetry, so every wait listens to it */
    Step step;
    uint64_t progress; /* the steps that it has named */
    Message answer;    /* the latest */
    Error error;       /* the latest failure */
    double silent_seconds;
    char *inbox; /* bytes that do not yet make a whole message */
    size_t inbox_bytes;
} WorkerHandle;

typedef struct {
    double time;
    uint64_t reasons;
} ThrottleSample;

typedef struct WorkerPool {
    RunLimits limits;
    uint32_t gpu_count; /* that a driver may have to wake when it starts */
    double done;        /* with `activity`, for the limits' tick */
    Label activity;
    void (*on_telemetry)(void *context, json_t *reading);
    void *telemetry_context;
    void (*after_run)(void *context); /* of any job; may be NULL */
    void *after_run_context;
    double first_reading_time;             /* of the counters */
    ThrottleSample throttling[DEVICE_MAX]; /* the latest of each GPU */
    WorkerHandle **workers;
    size_t count;
    uint64_t device_hashes[SOURCE_COUNT]; /* of the devices that each source first listed */
} WorkerPool;

/* Adds the handle if it is new, without starting its worker. Handles never move. */
WorkerHandle *pool_worker(WorkerPool *pool, Source source, uint32_t index);

/* Returns at once, so that several drivers can start side by side. */
bool pool_launch(const WorkerPool *pool, WorkerHandle *worker);
/* Waits for a source's first worker to list its devices. */
bool pool_read_devices(WorkerPool *pool, WorkerHandle *worker, DeviceList *list);

/* Sends a message that has no answer, and frees it. */
bool worker_send(WorkerHandle *worker, Message *message);

/* Starts the workers that are not running, sends each its request, and waits for all the answers. Each step
 * may take `extra_seconds` beyond the time-out. Returns NULL, or the first worker that failed; the others
 * that are still busy are then ended. Frees the requests. */
WorkerHandle *pool_ask(WorkerPool *pool, WorkerHandle *const *workers, Message *requests, size_t count,
                       double extra_seconds, double deadline);

/* For a caller that keeps its own time limits. The first waits up to `seconds` for any busy worker, and reads
 * what they have sent; one that fails is no longer busy, and has its `error` set. The second takes the list
 * of devices from a launched worker, and fails if that has changed. */
void pool_listen(const WorkerPool *pool, WorkerHandle *const *workers, size_t count, double seconds);
bool pool_finish_restart(WorkerPool *pool, WorkerHandle *worker);
/* Ticks, and fails on an interrupt or at a deadline. */
bool pool_may_continue(const WorkerPool *pool, double deadline, Error *error);
/* Kills the worker, unless it exits within `seconds`. */
void pool_end_worker(WorkerHandle *worker, double seconds);

/* Waits until the worker has exited, which frees the GPU memory that it held. */
void pool_close_worker(const WorkerPool *pool, WorkerHandle *worker);
/* Closes all the workers, and frees the pool. */
void pool_free(WorkerPool *pool);
