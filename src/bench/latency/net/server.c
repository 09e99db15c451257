/* Each client has a thread, so none waits for another, and a message costs no more than a recv and a send. */
#include "bench/latency/net/server.h"

#include "bench/latency/net/stream.h"
#include "os/detached.h"
#include "os/system.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

/* Well within the usual limit of 1,024 descriptors. */
#define SEATS 256
/* A run needs one at a time. This lets a node's jobs overlap, and keeps one host from taking all. */
#define SEATS_PER_HOST 16
#define LOOK_AGAIN_SECONDS 0.01

typedef struct {
    atomic_bool taken; /* the rest may be written only while this is false */
    Socket *socket;
    SocketAddress client;
    double patience;
} Seat;

static void *serve_client(void *context) {
    Seat *const seat = context;
    Socket *const socket = seat->socket;
    stream_echo(socket, seat->patience);
    seat->taken = false; /* first, so that a client that sees the end can come straight back */
    os_close_socket(socket);
    return NULL;
}

static Seat *find_seat(Seat *seats, const SocketAddress *client) {
    Seat *vacant = NULL;
    uint32_t held = 0;
    for (Seat *seat = seats; seat < seats + SEATS; seat++) {
        if (seat->taken) {
            held += strcmp(seat->client.host, client->host) == 0;
        } else {
            vacant = seat;
        }
    }
    return held < SEATS_PER_HOST ? vacant : NULL;
}

static bool admit(Seat *seats, Socket *socket, double patience) {
    const SocketAddress client = os_peer_address(socket);
    Seat *const seat = find_seat(seats, &client);
    if (seat == NULL) {
        return false;
    }
    seat->socket = socket;
    seat->client = client;
    seat->patience = patience;
    seat->taken = true;
    if (!os_run_detached(serve_client, seat)) {
        seat->taken = false;
        return false;
    }
    return true;
}

/* A new connection has room for these few bytes, so this does not wait. */
static void turn_away(Socket *socket) {
    uint8_t message[WIRE_HEADER_BYTES];
    wire_write_header(message, (WireHeader){WIRE_FULL, sizeof message});
    os_send(socket, message, sizeof message);
    os_close_socket(socket);
}

void server_run(Socket *listener, double patience) {
    Seat *const seats = allocate(SEATS, sizeof *seats);
    while (!os_interrupted()) {
        Socket *const socket = os_accept(listener);
        if (socket != NULL && !admit(seats, socket, patience)) {
            turn_away(socket);
        }
    }
    for (const Seat *seat = seats; seat < seats + SEATS; seat++) {
        while (seat->taken) {
            os_sleep(LOOK_AGAIN_SECONDS);
        }
    }
    free(seats);
}
