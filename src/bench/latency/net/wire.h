/* The message format of `busmeter serve`, and sending and receiving its messages. A message is "busm", the
 * version 1, a byte for its kind, its whole length as two big-endian bytes, and then any payload. */
#pragma once

#include "os/socket.h"

#define WIRE_HEADER_BYTES 8
/* The largest that any row sends. */
#define WIRE_MAX_BYTES 4096

/* An echo differs from its request in kind, so that a plain echo service cannot pass for ours. */
typedef enum { WIRE_REQUEST = 1, WIRE_ECHO, WIRE_FULL } WireKind;

typedef enum {
    WIRE_WHOLE,
    WIRE_PARTIAL, /* valid so far */
    WIRE_MALFORMED
} WireStatus;

typedef struct {
    WireKind kind;
    uint32_t bytes; /* with the header */
} WireHeader;

/* Parses the first message in `size` untrusted bytes. Fills in `header` if the message is whole. */
WireStatus wire_parse(const uint8_t *data, size_t size, WireHeader *header);

void wire_write_header(uint8_t *message, WireHeader header);

typedef enum { STREAM_DONE, STREAM_TIMED_OUT, STREAM_CLOSED, STREAM_MALFORMED } StreamStatus;

/* In these functions an interrupt has the same effect as the deadline. */
StreamStatus stream_send(Socket *socket, const uint8_t *data, size_t size, double deadline);

/* Adds to the `*count` bytes in `buffer` until they start with a whole message. More may follow that. */
StreamStatus stream_receive(Socket *socket, uint8_t buffer[WIRE_MAX_BYTES], size_t *count, WireHeader *header,
                            double deadline);

/* Echoes requests until the client leaves, sends anything else, or takes `timeout` seconds over one. */
void stream_echo(Socket *socket, double timeout);
