/* The far end of the network rows. */
#ifndef BUSMETER_NET_SERVER_H
#define BUSMETER_NET_SERVER_H

#include "os/socket.h"

/* Echoes for each client until an interrupt, and returns when all have been dropped. */
void server_run(Socket *listener, double patience);

#endif
