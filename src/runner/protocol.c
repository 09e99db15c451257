#include "runner/protocol.h"

#include <stdlib.h>
#include <string.h>

/* Ten times the list of DEVICE_MAX GPUs. A longer message comes from a worker whose memory is damaged. */
#define MESSAGE_MAX_BYTES (16 * MIB)

static const char *const kind_names[MESSAGE_KIND_COUNT] = {"run",     "read", "watch",     "stop", "hello",
                                                           "devices", "step", "telemetry", "done", "error"};
const char *const step_names[STEP_COUNT] = {
    "starting the driver",      "opening the GPU", "allocating memory", "setting up the route",
    "writing the test pattern", "copying",         "checking the data", "measuring",
    "waiting for other ranks"};

#define RECORD Message
static FIELD_TABLE(message_fields, "message",
    {FIELD_AS("type", kind), CHOICES(kind_names), .flags = FIELD_OPTIONAL},
    {FIELD(body)},
    {FIELD(benchmark)},
    {FIELD(rank)},
    {FIELD(rank_count)},
    {FIELD(gpu)},
    {FIELD(peer)},
    {FIELD(confidential), .flags = FIELD_IF_TRUE},
    {FIELD(params)},
    {FIELD(interval)},
    {FIELD(version)},
    {FIELD(step), CHOICES(step_names), .flags = FIELD_OPTIONAL},
    {LIST(samples, sample_count)},
    {FIELD(seconds), .flags = FIELD_UNBOUNDED},
    {FIELD(cause), CHOICES(cause_names), .flags = FIELD_OPTIONAL},
    {FIELD(error_code)},
    {FIELD(text)});
#undef RECORD

#define RECORD GpuReading
FIELD_TABLE(gpu_reading_fields, "gpu_reading",
    {FIELD(gpu)},
    {FIELD_AS("pci", pci.text)},
    {FIELD(parts)},
    {FIELD(time)},
    {FIELD(status), .table = &device_status_fields},
    {FIELD(link), .table = &pcie_link_fields});

Message message_new(MessageKind kind, const FieldTable *table, const void *body) {
    Message message;
    record_init(&message_fields, &message);
    message.kind = kind;
    message.body = table != NULL ? record_to_json(table, body, WRITE_MESSAGE) : NULL;
    return message;
}

void message_free(Message *message) {
    record_free(&message_fields, message);
    record_init(&message_fields, message);
}

char *frame_encode(const FieldTable *table, const void *record, size_t *bytes) {
    json_t *const object = record_to_json(table, record, WRITE_MESSAGE);
    char *const text = json_dumps(object, JSON_COMPACT);
    const size_t length = text != NULL ? strlen(text) : 0;
    char *const encoded = allocate(1, MESSAGE_HEADER_BYTES + length);
    for (size_t i = 0; i < MESSAGE_HEADER_BYTES; i++) {
        encoded[i] = (char)(length >> (8 * i));
    }
    memcpy(encoded + MESSAGE_HEADER_BYTES, text != NULL ? text : "", length);
    *bytes = MESSAGE_HEADER_BYTES + length;
    free(text);
    json_decref(object);
    return encoded;
}

char *message_encode(Message *message, size_t *bytes) {
    char *const encoded = frame_encode(&message_fields, message, bytes);
    message_free(message);
    return encoded;
}

size_t message_length(const char header[MESSAGE_HEADER_BYTES]) {
    size_t length = 0;
    for (size_t i = 0; i < MESSAGE_HEADER_BYTES; i++) {
        length |= (size_t)(unsigned char)header[i] << (8 * i);
    }
    return length <= MESSAGE_MAX_BYTES ? length : 0;
}

bool frame_decode(const FieldTable *table, const char *text, size_t length, void *record) {
    json_t *const object = json_loadb(text, length, 0, NULL);
    Error error;
    const bool ok = record_read_message(table, record_init(table, record), object, &error);
    json_decref(object);
    return ok;
}

bool message_decode(const char *text, size_t length, Message *message) {
    return frame_decode(&message_fields, text, length, message) && message->kind != MESSAGE_KIND_COUNT;
}
