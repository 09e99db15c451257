/* Whole messages over a connection, by a deadline. An interrupt counts as its passing. */
#pragma once

#include "bench/latency/net/wire.h"
#include "os/socket.h"

typedef enum { STREAM_DONE, STREAM_LATE, STREAM_CLOSED, STREAM_MALFORMED } StreamStatus;

StreamStatus stream_send(Socket *socket, const uint8_t *data, size_t size, double deadline);

/* Adds to the `*count` bytes in `inbox` until they start with a whole message. More may follow that. */
StreamStatus stream_receive(Socket *socket, uint8_t inbox[WIRE_MAX_BYTES], size_t *count, WireHeader *header,
                            double deadline);

/* Answers requests until the client leaves, sends anything else, or takes `patience` seconds over one. */
void stream_echo(Socket *socket, double patience);
