/* The near end of the network rows. Trouble with the server has CAUSE_UNSUPPORTED: it is no fault here. */
#pragma once

#include "bench/latency/net/address.h"
#include "bench/latency/net/wire.h"
#include "os/socket.h"

/* For looking up, connecting and greeting together: a lost SYN is sent again after 1 s, and Windows takes 2 s
 * to believe a refusal. With two echoes that only just arrive, a task still ends within a step's 10 s. */
#define REACH_SECONDS 3
#define ECHO_SECONDS 2

Socket *client_connect(const Address *address, double deadline, Error *error);

/* Finds out with an empty request whether busmeter serve is there. */
bool client_greet(Socket *socket, double deadline, Error *error);

/* An Exchange, whose context is the Socket. */
bool client_exchange(void *context, const uint8_t *request, uint8_t echo[WIRE_MAX_BYTES], uint32_t bytes,
                     Error *error);
