/* Sending and receiving whole messages by a deadline. An interrupt has the same effect as the deadline. */
#pragma once

#include "bench/latency/net/wire.h"
#include "os/socket.h"

typedef enum { STREAM_DONE, STREAM_TIMED_OUT, STREAM_CLOSED, STREAM_MALFORMED } StreamStatus;

StreamStatus stream_send(Socket *socket, const uint8_t *data, size_t size, double deadline);

/* Adds to the `*count` bytes in `buffer` until they start with a whole message. More may follow that. */
StreamStatus stream_receive(Socket *socket, uint8_t buffer[WIRE_MAX_BYTES], size_t *count, WireHeader *header,
                            double deadline);

/* Echoes requests until the client leaves, sends anything else, or takes `timeout` seconds over one. */
void stream_echo(Socket *socket, double timeout);
