/* Readings of the GPUs during a run, through the NVML worker. Without one, only sysfs is read. */
#pragma once

#include "model/report.h"
#include "runner/worker_pool.h"

/* The most readings that a report keeps for one GPU: all of a default check's. */
#define TELEMETRY_POINTS_MAX 512

typedef struct {
    Report *report;
    WorkerPool *pool;
    double first_time;
    uint64_t readings[DEVICE_MAX]; /* of each GPU so far, kept or not */
} TelemetryRecorder;

/* Has the selected GPUs read at intervals, until telemetry_stop. Readings are recorded whenever the pool
 * waits for a worker. Neither call waits. */
void telemetry_start(WorkerPool *pool, TelemetryRecorder *recorder);
void telemetry_stop(WorkerPool *pool);
/* Adds a reading to the report. A full series drops every other point, and from then on keeps half as many.
 */
void telemetry_record(TelemetryRecorder *recorder, Endpoint gpu, double seconds, const DeviceStatus *status,
                      const BurnResult *burn);

/* Reads those StatusPart bits now. Only a reading of STATUS_USE owns memory. One that fails has every fact
 * unread. */
GpuReading telemetry_read(WorkerPool *pool, Report *report, const Device *device, uint32_t parts);
/* Keeps what a later reading adds: the gains of counters, states, the highest temperature and throttling. */
void telemetry_note(WorkerPool *pool, Device *device, const DeviceStatus *later);
/* Reads the kernel's log, the NICs and AMD's GPUs again, and updates the report. The caller deletes the list,
 * which is empty if that failed. */
DeviceList *telemetry_read_system(WorkerPool *pool, Report *report);

/* Call straight after traffic: an idle link drops to Gen1 to save power, and throttling ends with the load.
 */
void telemetry_read_loaded_link(WorkerPool *pool, Report *report, Endpoint gpu);

/* Notes how far each selected GPU's error counters have risen since the session opened. */
void telemetry_read_gains(WorkerPool *pool, Report *report);

/* Gives the selected GPUs a few seconds to finish other work, and notes how busy they then are. */
void telemetry_wait_until_idle(WorkerPool *pool, Report *report);
/* Waits only for as long as the load of a program that has ended can still show. */
void telemetry_wait_out_past_load(WorkerPool *pool, Report *report);
