/* TCP. No call blocks for longer than it says, and deadlines are on the clock of os_now. */
#pragma once

#include "util/error.h"

typedef struct Socket Socket;

/* A tick: the longest that a call waits, so that its caller can check deadlines and interrupts. */
#define SOCKET_TICK_SECONDS 0.1

typedef enum { IP_NONE, IP_V4, IP_V6 } IpVersion;

/* Which kind of address `text` spells out in the standard form. Asks no name server. */
IpVersion os_ip_version(const char *text);

/* Port 0 is the system's choice. Failures here and in os_connect have CAUSE_UNSUPPORTED. */
Socket *os_listen(const char *host, uint16_t port, double deadline, Error *error);
/* NULL if no client connected within a tick. */
Socket *os_accept(Socket *listener);
/* Connections have TCP_NODELAY, so that they send without waiting to fill a packet. */
Socket *os_connect(const char *host, uint16_t port, double deadline, Error *error);
void os_close_socket(Socket *socket);

/* Waits up to `seconds` until any has bytes or a client, or has ended, and marks those that have. A NULL
 * socket is passed over. */
void os_wait_for_sockets(Socket *const *sockets, size_t count, double seconds, bool *is_ready);
/* Lets this process hold as many sockets as the system allows. */
void os_allow_many_sockets(void);

#define SOCKET_ENDED (-1)

/* These wait up to a tick. They return the bytes moved, which may be none, or SOCKET_ENDED. */
int64_t os_send(Socket *socket, const uint8_t *data, size_t size);
int64_t os_receive(Socket *socket, uint8_t *data, size_t size);

typedef struct {
    char host[64]; /* numeric; empty if unknown */
    uint16_t port;
} SocketAddress;

SocketAddress os_local_address(const Socket *socket);
SocketAddress os_peer_address(const Socket *socket);
