/* Streams and events. */
#include "cuda/stream.h"

#include "common/calls.h"
#include "common/ledger.h"
#include "cuda/scheduler.h"
#include "nccl/nccl.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_STREAMS = 8192, MOST_EVENTS = 65536 };
enum { EVENT_DISABLE_TIMING = 0x2, EVENT_FLAGS = 0x7 };

typedef struct CUevent_st {
    const Device *device;
    bool timed;
    Mark *mark;
    const Stream *stream; /* of its latest recording */
} Event;

/* The product never destroys either, and a handle into an array is cheap to check. */
static Stream streams[MOST_STREAMS];
static size_t stream_count;
static Event events[MOST_EVENTS];
static size_t event_count;

static bool is_element(const void *handle, const void *array, size_t count, size_t size) {
    const uintptr_t offset = (uintptr_t)handle - (uintptr_t)array;
    return offset < count * size && offset % size == 0;
}

static bool is_event(const Event *event) {
    return event != NULL && is_element(event, events, event_count, sizeof(Event));
}

Stream *new_stream(const Device *device, bool blocking) {
    if (stream_count == MOST_STREAMS) {
        give_up("too many", "streams");
    }
    streams[stream_count] = (Stream){.device = device, .blocking = blocking};
    return &streams[stream_count++];
}

Stream *find_stream(CUstream handle) {
    if (handle == NULL) {
        return current->default_stream;
    }
    return is_element(handle, streams, stream_count, sizeof(Stream)) ? handle : NULL;
}

CUresult synchronize_blocking_streams(void) {
    for (size_t i = 0; i < stream_count; i++) {
        if (streams[i].device == current && streams[i].blocking) {
            synchronize(&streams[i]);
        }
    }
    return synchronize(current->default_stream);
}

void release_mark(Mark *mark) {
    if (mark != NULL && --mark->references == 0) {
        free(mark);
    }
}

static bool is_one(const char *variable) {
    const char *const value = getenv(variable);
    return value != NULL && strcmp(value, "1") == 0;
}

CUresult cuStreamCreate(CUstream *stream, unsigned int flags) {
    ENTER(NEEDS_CONTEXT);
    if (stream == NULL || flags > CU_STREAM_NON_BLOCKING) {
        return reject(ERROR_INVALID_VALUE);
    }
    if (is_one("CUDA_DEVICE_MAX_CONNECTIONS") || is_one("CUDA_DEVICE_MAX_COPY_CONNECTIONS")) {
        atomic_fetch_add(ledger("streams_on_one_connection"), 1);
    }
    *stream = new_stream(current, flags != CU_STREAM_NON_BLOCKING);
    return leave(CUDA_SUCCESS);
}

CUresult cuStreamSynchronize(CUstream handle) {
    ENTER(NEEDS_CONTEXT);
    if (handle == NULL) {
        return leave(synchronize_blocking_streams());
    }
    const Stream *const stream = find_stream(handle);
    return stream == NULL ? reject(ERROR_INVALID_HANDLE) : leave(synchronize(stream));
}

CUresult cuStreamWaitEvent(CUstream handle, CUevent event, unsigned int flags) {
    ENTER(NEEDS_CONTEXT);
    Stream *const stream = find_stream(handle);
    if (stream == NULL || !is_event(event)) {
        return reject(ERROR_INVALID_HANDLE);
    }
    if (flags != 0) {
        return reject(ERROR_INVALID_VALUE);
    }
    if (event->mark != NULL) {
        event->mark->references++;
        enqueue(stream, &(Operation){.kind = OPERATION_WAIT, .mark = event->mark});
    }
    return leave(CUDA_SUCCESS);
}

CUresult cuEventCreate(CUevent *event, unsigned int flags) {
    ENTER(NEEDS_CONTEXT);
    if (event == NULL || flags > EVENT_FLAGS) {
        return reject(ERROR_INVALID_VALUE);
    }
    if (event_count == MOST_EVENTS) {
        give_up("too many", "events");
    }
    events[event_count] = (Event){.device = current, .timed = (flags & EVENT_DISABLE_TIMING) == 0};
    *event = &events[event_count++];
    return leave(CUDA_SUCCESS);
}

CUresult cuEventRecord(CUevent event, CUstream handle) {
    ENTER(NEEDS_CONTEXT);
    Stream *const stream = find_stream(handle);
    if (stream == NULL || !is_event(event) || event->device != stream->device) {
        return reject(ERROR_INVALID_HANDLE);
    }
    release_mark(event->mark);
    event->mark = allocate_zeroed(sizeof(Mark));
    event->mark->references = 2;
    event->stream = stream;
    enqueue(stream, &(Operation){.kind = OPERATION_RECORD, .mark = event->mark});
    return leave(CUDA_SUCCESS);
}

/* The stream runs to its end, unless it needs ranks that have yet to queue their part. */
CUresult cuEventQuery(CUevent event) {
    ENTER(NEEDS_CONTEXT);
    if (!is_event(event) || event->mark == NULL) {
        return reject(ERROR_INVALID_HANDLE);
    }
    return leave(peers_are_ready(event->stream) ? synchronize(event->stream) : ERROR_NOT_READY);
}

static bool has_time(const Event *event) {
    return is_event(event) && event->timed && event->mark != NULL;
}

CUresult cuEventElapsedTime(float *milliseconds, CUevent start, CUevent end) {
    ENTER(NEEDS_CONTEXT);
    if (milliseconds == NULL) {
        return reject(ERROR_INVALID_VALUE);
    }
    if (!has_time(start) || !has_time(end) || start->device != end->device) {
        return reject(ERROR_INVALID_HANDLE);
    }
    if (!start->mark->reached || !end->mark->reached) {
        return reject(ERROR_NOT_READY);
    }
    *milliseconds = (float)((end->mark->time - start->mark->time) * 1e3);
    return leave(CUDA_SUCCESS);
}
