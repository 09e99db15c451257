/* Hides the differences between POSIX sockets and Winsock. Private to os/. */
#pragma once

#include "util/error.h"

#ifdef _WIN32
#include <winsock2.h>
#include <ws2tcpip.h>
typedef SOCKET BsdSocket;
#define bsd_close closesocket
#define bsd_last_error WSAGetLastError
#define bsd_poll(watched, count, milliseconds) WSAPoll(watched, (ULONG)(count), milliseconds)
#define BSD_BIND_OPTION SO_EXCLUSIVEADDRUSE
#else
#include <arpa/inet.h>
#include <errno.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>
typedef int BsdSocket;
#define bsd_close close
#define bsd_poll poll
#define bsd_last_error() errno
/* Lets a restarted server bind its port at once, and lets no other program take it. */
#define BSD_BIND_OPTION SO_REUSEADDR
#endif

#define BSD_NO_SOCKET ((BsdSocket)(-1))

/* Must precede any other socket call. It may be repeated. */
void bsd_start(void);

/* Whether the error code only means "try again". */
bool bsd_would_block(int code);
Label bsd_describe(int code);
/* Describes a code from getaddrinfo. */
Label bsd_describe_lookup(int code);

void bsd_set_nonblocking(BsdSocket handle);
/* Readies a connection for bsd_send and bsd_receive. */
void bsd_prepare(BsdSocket handle);

typedef enum { BSD_READABLE, BSD_WRITABLE } BsdReadiness;

/* Returns whether the socket is ready or has failed. */
bool bsd_wait(BsdSocket handle, BsdReadiness readiness, double seconds);

/* Like send and recv. bsd_send never waits; bsd_receive waits up to SOCKET_TICK_SECONDS. */
int64_t bsd_send(BsdSocket handle, const uint8_t *data, size_t size);
int64_t bsd_receive(BsdSocket handle, uint8_t *data, size_t size);

/* As getaddrinfo, but with a deadline. The caller frees the list with freeaddrinfo. */
struct addrinfo *bsd_look_up(const char *host, uint16_t port, double deadline, Error *error);
