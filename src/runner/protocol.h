/* Messages between busmeter and its workers. Each is a 4-byte little-endian length and a JSON object. */
#pragma once

#include "bench/common/worker_context.h"

#define PROTOCOL_VERSION 1
#define MESSAGE_HEADER_BYTES 4

/* Each kind lists the members of Message that it uses. */
typedef enum {
    /* To a worker. It answers `run` and `read` with `done` or `error`, and the other two not at all. */
    MESSAGE_RUN,   /* benchmark to params; body is the planned result */
    MESSAGE_READ,  /* body is a GpuReading to fill in */
    MESSAGE_WATCH, /* the same, but again after every interval */
    MESSAGE_STOP,  /* ends all watching */
    /* From a worker. It starts with `hello`, and then `devices` or `error`. */
    MESSAGE_HELLO,     /* version */
    MESSAGE_DEVICES,   /* body is a DeviceList */
    MESSAGE_STEP,      /* step, gpu */
    MESSAGE_TELEMETRY, /* body is a GpuReading */
    MESSAGE_DONE,      /* samples, seconds; body is the result, the benchmark's reply or a GpuReading */
    MESSAGE_ERROR,     /* cause, error_code, text */
    MESSAGE_KIND_COUNT
} MessageKind;

typedef struct {
    MessageKind kind;
    json_t *body;
    const char *benchmark;
    uint32_t rank, rank_count;
    Ordinal gpu, peer;
    bool confidential;
    json_t *params;
    double interval;
    uint32_t version;
    StepKind step;
    double *samples;
    size_t sample_count;
    double seconds; /* that the run took, on the worker's clock */
    Cause cause;
    int64_t error_code;
    const char *text;
} Message;

typedef struct {
    Endpoint gpu;
    PciAddress pci;
    uint32_t parts; /* StatusPart bits: what to read */
    double time;    /* on the worker's clock */
    DeviceStatus status;
    PcieLink link;
} GpuReading;

extern const FieldTable gpu_reading_fields;
/* Each completes "while ...". */
extern const char *const step_names[STEP_COUNT];

/* `table` and `body` may be NULL. */
Message message_new(MessageKind kind, const FieldTable *table, const void *body);
void message_free(Message *message);

/* Frees the message, and returns its header and text, which the caller frees. */
char *message_encode(Message *message, size_t *bytes);
/* The bytes that follow a header, or 0 if no sound message is that long. */
size_t message_length(const char header[MESSAGE_HEADER_BYTES]);
/* False if the text is no message. The caller frees `message` either way. */
bool message_decode(const char *text, size_t length, Message *message);

/* The same for any record. */
char *frame_encode(const FieldTable *table, const void *record, size_t *bytes);
bool frame_decode(const FieldTable *table, const char *text, size_t length, void *record);
