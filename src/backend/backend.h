/* What an API has to provide. Devices go by that API's own numbers. All of it runs in a worker process. */
#pragma once

#include "backend/host.h"
#include "model/report.h"

/* Flows that run together: DEVICE_MAX GPUs, both ways. */
#define FLOW_MAX 256
/* Lanes keep transfers on one device independent of each other: a stream, or a command buffer and fence. */
#define LANE_MAX 256
/* Times taken within a sample. Flows that end at different moments are compared up to a common one. */
#define MARK_MAX 4
/* Dependent loads in one "copy" of a pointer chase: enough to hide a launch, at under 0.5%. */
#define CHASE_STEPS 1024

typedef enum { ACTION_COPY, ACTION_READ, ACTION_WRITE, ACTION_CHASE } Action;

typedef enum {
    SUBMIT_QUEUED,   /* the backend queues and times it all */
    SUBMIT_BLOCKING, /* copy by copy, on the host's clock */
    SUBMIT_STAGED    /* in chunks, from GPU to host to GPU */
} SubmitMode;

typedef struct {
    int32_t device; /* that does the work; HOST for the CPU */
    Action action;
    Method method;
    Route route;
    SubmitMode drive;
    Region source, destination; /* a read or a chase has only a source, a write only a destination */
    Layout layout;
    uint32_t copies;
    uint32_t marks;        /* divides `copies` */
    uint32_t seed;         /* of the pattern that is read or written */
    uint32_t sharers;      /* transfers that this device runs at once */
    uint32_t thread_limit; /* for a kernel, or 0 */
    bool all_cores;
} Transfer;

typedef struct {
    double marks[MARK_MAX]; /* seconds from the common start until each share of the copies had ended */
    double queueing_seconds;
    VerifyResult tally; /* of a read or a chase */
    TransferDetails details;
} Timing;

typedef struct Backend Backend;

/* A backend's own state starts with this. */
typedef struct {
    const Backend *backend;
    HostContext *host;
    bool confidential;
} Driver;

struct Backend {
    /* Whether it stays out of a run unless --api names it. */
    bool only_on_request;
    /* Whether a host buffer belongs to one device, rather than serving them all. */
    bool host_buffers_have_owners;
    /* If not, threads take turns to call `submit`. */
    bool submit_is_thread_safe;

    /* Loads the library and lists its devices, opening none. */
    Driver *(*start)(HostContext *host, DeviceList *listing, Error *error);
    void (*stop)(Driver *driver);

    /* Comes before any other use of the device; cheap the second time. */
    bool (*open)(Driver *driver, int32_t device, Error *error);
    bool (*free_bytes)(Driver *driver, int32_t device, uint64_t *bytes, Error *error);

    Buffer *(*allocate)(Driver *driver, Place place, uint64_t bytes, Error *error);
    /* Lets a device use the memory of a pageable buffer, which outlives the result. */
    Buffer *(*pin)(Driver *driver, int32_t device, Buffer *pageable, Error *error);
    /* Optional: host memory that two GPUs see and the CPU does not. False if they cannot have any. */
    bool (*share)(Driver *driver, const int32_t devices[2], uint64_t bytes, Buffer *views[2]);
    void (*release)(Driver *driver, Buffer *buffer);

    /* For GPU memory, by the GPU that holds it. Both wait until they are done. */
    bool (*fill)(Driver *driver, Region region, uint64_t bytes, Pattern pattern, Error *error);
    bool (*check)(Driver *driver, Region region, Layout layout, Pattern pattern, VerifyResult *tally,
                  Error *error);

    /* Readies transfers that will run together and sets their `drive`. May turn a route to staged. */
    bool (*prepare)(Driver *driver, Transfer *transfers, uint32_t count, Error *error);
    /* Runs them from one start. A rehearsal is where a driver may still load or compile things. */
    bool (*time)(Driver *driver, const Transfer *transfers, uint32_t count, bool rehearsal, Timing *timings,
                 Error *error);

    /* One copy, not waited for. Any thread may wait for a lane of its own. */
    bool (*submit)(Driver *driver, const Transfer *transfer, uint32_t lane, TransferDetails *details,
                   Error *error);
    bool (*wait)(Driver *driver, int32_t device, uint32_t lane, Error *error);
};

extern const Backend *const backends[API_COUNT];
extern const Backend cuda_backend, vulkan_backend, d3d12_backend, cpu_backend;

static inline bool region_is_on_host(Region region) {
    return region.buffer != NULL && region.buffer->place.on_host;
}

static inline bool region_is_pageable(Region region) {
    return region.buffer != NULL && place_is_pageable(region.buffer->place);
}

static inline bool transfer_touches_host(const Transfer *transfer) {
    return region_is_on_host(transfer->source) || region_is_on_host(transfer->destination);
}

/* A read or a chase checks itself. */
static inline bool transfer_verifies_itself(const Transfer *transfer) {
    return transfer->destination.buffer == NULL;
}

/* The other GPU whose memory the working device touches, or HOST. */
int32_t transfer_peer(const Transfer *transfer);

/* The mark that the end of copy `copy` stands for, or -1. */
static inline int32_t transfer_mark_after(const Transfer *transfer, uint32_t copy) {
    const uint32_t between = transfer->copies / transfer->marks;
    return (copy + 1) % between == 0 ? (int32_t)(copy / between) : -1;
}

/* Numbers the transfers of each device from 0. */
uint32_t transfer_lane(const Transfer *transfers, uint32_t index);
