/* For socket.c and lookup.c: BSD sockets, and the places where POSIX and Winsock part ways. */
#pragma once

#include "util/error.h"

#ifdef _WIN32
#include <winsock2.h>
#include <ws2tcpip.h>
typedef SOCKET BsdSocket;
#else
#include <arpa/inet.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
typedef int BsdSocket;
#endif

#define BSD_NO_SOCKET ((BsdSocket)(-1))

/* Before any other call. It may be repeated. */
void bsd_start(void);
void bsd_close(BsdSocket handle);

int bsd_last_error(void);
/* Whether it only means "not yet". */
bool bsd_is_delay(int code);
Label bsd_describe(int code);
/* For a code from getaddrinfo. */
Label bsd_describe_lookup(int code);

/* The option that lets a restarted server have its port back at once, and lets no other take it meanwhile. */
extern const int bsd_port_claim;

void bsd_never_block(BsdSocket handle);
/* Readies a connection for bsd_send and bsd_receive. */
void bsd_prepare(BsdSocket handle);

typedef enum { BSD_READABLE, BSD_WRITABLE } Readiness;

/* Also true once the socket has failed. */
bool bsd_wait(BsdSocket handle, Readiness readiness, double seconds);

/* As send, which here never waits; and as recv, which waits up to a tick. */
int64_t bsd_send(BsdSocket handle, const uint8_t *data, size_t size);
int64_t bsd_receive(BsdSocket handle, uint8_t *data, size_t size);

/* As getaddrinfo, but with a deadline. The caller frees the list with freeaddrinfo. */
struct addrinfo *bsd_look_up(const char *host, uint16_t port, double deadline, Error *error);
