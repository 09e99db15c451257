/* Each client has a thread, so none waits for another, and a message costs no more than a recv and a send. */
#include "bench/latency/net/server.h"

#include "bench/latency/net/wire.h"
#include "os/system.h"
#include "os/thread_pool.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

/* Well within the usual limit of 1,024 descriptors. */
#define CLIENTS_MAX 256
/* A run needs one connection at a time. This lets a node's jobs overlap, but no host take every slot. */
#define CLIENTS_PER_HOST 16
#define POLL_SECONDS 0.01

typedef struct {
    atomic_bool taken; /* the rest may be written only while this is false */
    Socket *socket;
    SocketAddress client;
    double timeout;
} ClientSlot;

static void *serve_client(void *context) {
    ClientSlot *const slot = context;
    Socket *const socket = slot->socket;
    stream_echo(socket, slot->timeout);
    slot->taken = false; /* before closing, so that a client can reconnect at once */
    os_close_socket(socket);
    return NULL;
}

static ClientSlot *find_free_slot(ClientSlot *slots, const SocketAddress *client) {
    ClientSlot *free_slot = NULL;
    uint32_t held = 0;
    for (ClientSlot *slot = slots; slot < slots + CLIENTS_MAX; slot++) {
        if (slot->taken) {
            held += strcmp(slot->client.host, client->host) == 0;
        } else {
            free_slot = slot;
        }
    }
    return held < CLIENTS_PER_HOST ? free_slot : NULL;
}

static bool start_client(ClientSlot *slots, Socket *socket, double timeout) {
    const SocketAddress client = os_peer_address(socket);
    ClientSlot *const slot = find_free_slot(slots, &client);
    if (slot == NULL) {
        return false;
    }
    slot->socket = socket;
    slot->client = client;
    slot->timeout = timeout;
    slot->taken = true;
    if (!os_run_detached(serve_client, slot)) {
        slot->taken = false;
        return false;
    }
    return true;
}

/* A new connection has room for these few bytes, so this does not wait. */
static void refuse_client(Socket *socket) {
    uint8_t message[WIRE_HEADER_BYTES];
    wire_write_header(message, (WireHeader){WIRE_FULL, sizeof message});
    os_send(socket, message, sizeof message);
    os_close_socket(socket);
}

void server_run(Socket *listener, double timeout) {
    ClientSlot *const slots = allocate(CLIENTS_MAX, sizeof *slots);
    while (!os_interrupted()) {
        Socket *const socket = os_accept(listener);
        if (socket != NULL && !start_client(slots, socket, timeout)) {
            refuse_client(socket);
        }
    }
    for (const ClientSlot *slot = slots; slot < slots + CLIENTS_MAX; slot++) {
        while (slot->taken) {
            os_sleep(POLL_SECONDS);
        }
    }
    free(slots);
}
