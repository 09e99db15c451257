/* The far end of the network rows. */
#pragma once

#include "os/socket.h"

/* Echoes for each client until an interrupt, and returns when all have been dropped. */
void server_run(Socket *listener, double patience);
