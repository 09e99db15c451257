/* The echo server behind `busmeter serve`. */
#pragma once

#include "os/socket.h"

/* Serves until an interrupt, and returns once every client is dropped. `timeout` is stream_echo's. */
void server_run(Socket *listener, double timeout);
