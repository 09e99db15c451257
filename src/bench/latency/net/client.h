/* The client of `busmeter serve`. Failures have CAUSE_UNSUPPORTED, since this host is not at fault. */
#pragma once

#include "bench/latency/net/address.h"
#include "bench/latency/net/wire.h"
#include "os/socket.h"

/* Covers the look-up, the connection and the handshake: a lost SYN is sent again after 1 s, and Windows takes
 * 2 s to accept a refusal. With two echoes that only just arrive, a pass still ends within a step's 10 s. */
#define CONNECT_SECONDS 3
#define ECHO_SECONDS 2

Socket *client_connect(const Address *address, double deadline, Error *error);

/* Sends an empty request, to check that the other end is `busmeter serve`. */
bool client_handshake(Socket *socket, double deadline, Error *error);

/* A PingPongExchange, whose context is the Socket. */
bool client_exchange(void *context, const uint8_t *request, uint8_t echo[WIRE_MAX_BYTES], uint32_t bytes,
                     Error *error);
