/* What an API must provide to move data. All of it runs in a worker process, and names GPUs by ordinal. */
#pragma once

#include "backend/host.h"
#include "backend/pass.h"
#include "model/device_list.h"
#include "model/sum_kinds.h"
#include "model/transfer_result.h"

/* The most flows that run together: DEVICE_MAX GPUs, both ways. */
#define FLOW_MAX 256
/* A lane is a stream, or a command buffer and fence. Each transfer on a GPU has its own, so none waits. */
#define LANE_MAX 256
/* A mark is a timestamp within a sample. Marks let flows of unequal length be compared while all ran. */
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
    Ordinal device; /* the GPU that does the work; NO_ORDINAL for the CPU */
    Action action;
    Method method;
    Route route;
    SubmitMode submit_mode;
    Region source, destination; /* a read or a chase has only a source, a write only a destination */
    Layout layout;
    uint32_t copies;
    uint32_t marks;        /* divides `copies` */
    uint32_t seed;         /* of the pattern that is read or written */
    uint32_t concurrent;   /* the number of transfers that this GPU runs at once */
    uint32_t thread_limit; /* for a kernel, or 0 */
    bool all_cores;
    bool starts_cold; /* waking the path is to be timed too */
} Transfer;

typedef struct {
    double marks[MARK_MAX]; /* seconds from the common start until each share of the copies had ended */
    double queueing_seconds;
    VerifyResult verify_result; /* of a read or a chase */
    TransferDetails details;
} Timing;

/* The most passes in a batch. A CUDA stream takes twice as many operations before it blocks its caller. */
#define PASS_MAX 480
/* Passes have the last lane, so that copies and their checks can run beside them. */
#define PASS_LANE (LANE_MAX - 1)

/* Its range lies within one piece of its buffer. All the passes of a batch that calculate must do so alike.
 */
typedef struct {
    Region region;
    PassArguments arguments;
} MemoryPass;

/* A batch's state in GPU memory. */
typedef struct {
    uint32_t answers[PASS_LANES];
    PassTally tallies[PASS_MAX];
} PassTallies;

typedef struct {
    PassTallies found;
    double seconds[PASS_MAX];
} PassResults;

/* Workgroups enough to keep any GPU's memory busy, and few enough for the host to add in a microsecond. */
#define SUM_PARTS_PER_PIECE 1024

/* A sum of a vector in GPU memory, which starts on a piece or lies within one. */
typedef struct {
    Element type;
    uint64_t bytes;
    Region upload; /* pinned memory from which the vector is copied first; or no buffer */
    Region vector;
    Buffer *parts; /* pinned. Each part has 8 bytes: a 64-bit integer, a double, or a float and padding */
} DeviceSum;

typedef struct Backend Backend;

/* A backend's own state starts with this. */
typedef struct {
    const Backend *backend;
    HostContext *host;
    bool confidential; /* confidential computing is on; the caller sets this */
    Buffer
        *bounce[DEVICE_MAX]; /* by ordinal, or only the first if it serves all; the backend releases them */
} Driver;

/* Must precede any other use of the device. A second call is cheap. */
typedef bool BackendOpen(Driver *driver, Ordinal device, Error *error);
typedef bool BackendFreeBytes(Driver *driver, Ordinal device, uint64_t *bytes, Error *error);

typedef Buffer *BackendAllocate(Driver *driver, Place place, uint64_t bytes, Error *error);
/* Returns a pinned view of a pageable buffer. Release the view first. */
typedef Buffer *BackendPin(Driver *driver, Ordinal device, Buffer *pageable, Error *error);
/* Host memory that two GPUs see and the CPU does not. False if they cannot have any. */
typedef bool BackendShare(Driver *driver, const Ordinal devices[2], uint64_t bytes, Buffer *views[2]);
typedef void BackendRelease(Driver *driver, Buffer *buffer); /* does nothing for NULL */

/* Write and check the pattern in GPU memory, on the GPU that holds it. Both wait for the end. */
typedef bool BackendFill(Driver *driver, Region region, uint64_t bytes, Pattern pattern, Error *error);
typedef bool BackendCheck(Driver *driver, Region region, Layout layout, Pattern pattern, VerifyResult *result,
                          Error *error);

/* Sets up transfers that will run together, and sets each submit_mode. May change a route to staged. */
typedef bool BackendPrepare(Driver *driver, Transfer *transfers, uint32_t count, Error *error);
/* Runs and times them from a common start. In a warm-up the driver may still load or compile code. */
typedef bool BackendTime(Driver *driver, const Transfer *transfers, uint32_t count, bool warm_up,
                         Timing *timings, Error *error);

/* Starts one copy without waiting. Any thread may wait for a lane of its own. */
typedef bool BackendSubmit(Driver *driver, const Transfer *transfer, uint32_t lane, TransferDetails *details,
                           Error *error);
typedef bool BackendWait(Driver *driver, Ordinal device, uint32_t lane, Error *error);

/* Queues a batch of passes without waiting. A batch of none only sets up what later ones need, and is not
 * ended; with `calculates`, that includes their arithmetic. */
typedef bool BackendBeginPasses(Driver *driver, Ordinal device, const MemoryPass *passes, uint32_t count,
                                bool calculates, Error *error);
typedef bool BackendEndPasses(Driver *driver, Ordinal device, uint32_t count, PassResults *results,
                              Error *error);

/* Waits until the parts, which add up to the sum, are on the host. */
typedef bool BackendSum(Driver *driver, const DeviceSum *sum, uint32_t *part_count, Error *error);

/* Binds multicast memory on GPUs that are open, and releases it again. */
typedef bool BackendBindMulticast(Driver *driver, const Ordinal *devices, uint32_t count, Error *error);

struct Backend {
    bool only_on_request;          /* it is used only when --api names it */
    bool host_buffers_have_owners; /* a host buffer belongs to one device, rather than serving them all */
    bool lanes_queue; /* a lane takes many copies in order, where otherwise each must be waited for */
    bool overcommits; /* it moves memory to the host rather than refuse an allocation */
    bool submit_is_thread_safe; /* if not, threads take turns to call `submit` */

    /* Optional, and the one call that the first process makes: sets the variables that workers inherit. With
     * `one_lane`, no GPU will run two things at once. */
    void (*set_environment)(bool one_lane);
    /* Loads the library and lists its devices, opening none. */
    Driver *(*start)(HostContext *host, DeviceList *list, Error *error);
    void (*stop)(Driver *driver);
    BackendOpen *open;
    BackendFreeBytes *free_bytes;
    BackendAllocate *allocate;
    BackendPin *pin;
    BackendShare *share; /* optional */
    BackendRelease *release;
    BackendFill *fill;
    /* Repeats the pattern's first ALIASED_PIECE_BYTES. Only a backend that has aliased memory needs it. */
    BackendFill *fill_for_alias;
    BackendCheck *check;
    BackendPrepare *prepare;
    BackendTime *time;
    BackendSubmit *submit;
    BackendWait *wait;
    BackendBeginPasses *begin_passes; /* these two are optional */
    BackendEndPasses *end_passes;
    BackendBindMulticast *bind_multicast; /* optional */
    BackendSum *sum;                      /* optional; an API that runs PTX has the benchmark's own kernels */
};

extern const Backend cuda_backend, vulkan_backend, d3d12_backend, cpu_backend;
extern const Backend *const backends[API_COUNT];

/* For a GPU without kernels, these move the pattern by copies through a host buffer. */
BackendFill bounce_fill;
BackendCheck bounce_check;

static inline bool region_is_on_host(Region region) {
    return region.buffer != NULL && region.buffer->place.on_host;
}

static inline bool transfer_touches_host(const Transfer *transfer) {
    return region_is_on_host(transfer->source) || region_is_on_host(transfer->destination);
}

/* A read or a chase checks itself. */
static inline bool transfer_verifies_itself(const Transfer *transfer) {
    return transfer->destination.buffer == NULL;
}

bool transfer_touches_pageable(const Transfer *transfer);

/* The other GPU whose memory the working device touches, or NO_ORDINAL. */
Ordinal transfer_peer(const Transfer *transfer);
/* Whether it touches the host or a peer. */
bool transfer_crosses_link(const Transfer *transfer);

/* The mark to record after copy number `copy`, or -1. */
static inline int32_t transfer_mark_after(const Transfer *transfer, uint32_t copy) {
    const uint32_t between = transfer->copies / transfer->marks;
    return (copy + 1) % between == 0 ? (int32_t)(copy / between) : -1;
}

/* The lane of transfers[index]. Each GPU's transfers take its lanes in order, from 0. */
uint32_t transfer_lane(const Transfer *transfers, uint32_t index);

/* The kernel that writes (ACTION_WRITE) or checks (ACTION_READ) the pattern, on the GPU that holds it. */
Transfer transfer_for_pattern(Action action, Region region, Layout layout);

/* Refuses what only CUDA can do: pageable memory, and confidential computing. */
bool transfer_suits_graphics_api(const Driver *driver, const Transfer *transfer, Api api, Error *error);

/* The free memory of the host, or of the GPU. */
bool place_free_bytes(Driver *driver, Place place, uint64_t *bytes, Error *error);
