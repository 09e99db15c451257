/* The rows for the network: TCP ping-pong with `busmeter serve`, or with a thread of this process. */
#include "bench/latency/net/address.h"
#include "bench/latency/net/ping_pong.h"
#include "bench/latency/rows.h"

#include <stdlib.h>
#include <string.h>

/* As large as a default ping. */
#define SMALL_MESSAGE_BYTES 64
/* Covers the look-up, the connection and the handshake: a lost SYN is sent again after 1 s, and Windows takes
 * 2 s to accept a refusal. With two echoes that only just arrive, a pass still ends within a step's 10 s. */
#define CONNECT_SECONDS 3
#define ECHO_SECONDS 2

static StreamStatus round_trip(Socket *socket, const uint8_t *request, uint32_t bytes,
                               uint8_t answer[WIRE_MAX_BYTES], WireHeader *header, double deadline) {
    size_t count = 0;
    const StreamStatus status = stream_send(socket, request, bytes, deadline);
    return status == STREAM_DONE ? stream_receive(socket, answer, &count, header, deadline) : status;
}

/* Sends an empty request, to check that the other end is `busmeter serve`. */
static bool handshake(Probe *probe, Socket *socket, double deadline) {
    uint8_t request[WIRE_HEADER_BYTES];
    uint8_t answer[WIRE_MAX_BYTES] = {0};
    WireHeader header = {0};
    wire_write_header(request, (WireHeader){WIRE_REQUEST, sizeof request});
    const StreamStatus status = round_trip(socket, request, sizeof request, answer, &header, deadline);
    if (status == STREAM_DONE && header.kind == WIRE_ECHO && header.bytes == sizeof request) {
        return true;
    }
    return SKIP(
        probe, "%s",
        status == STREAM_TIMED_OUT ? "the server took the connection but stayed silent; is it busmeter serve?"
        : status == STREAM_CLOSED  ? "the server closed the connection unanswered; is it busmeter serve?"
        : header.kind == WIRE_FULL ? "the server has all the clients that it takes; try again later"
                                   : "the server is not busmeter serve; check the port");
}

/* Any answer counts as an echo, since the handshake identified the server. The caller checks the bytes. */
static bool exchange(void *context, const uint8_t *request, uint8_t echo[WIRE_MAX_BYTES], uint32_t bytes,
                     Error *error) {
    WireHeader header = {0};
    switch (round_trip(context, request, bytes, echo, &header, os_now() + ECHO_SECONDS)) {
    case STREAM_TIMED_OUT:
        return FAIL(
            error, CAUSE_UNSUPPORTED,
            "the server answered, but then %u bytes got no echo within %d s; check it, and the path's MTU",
            bytes, ECHO_SECONDS);
    case STREAM_CLOSED:
        return FAIL(
            error, CAUSE_UNSUPPORTED,
            "the server answered, but then closed the connection; it was stopped, or its --timeout is "
            "too short");
    default:
        return true;
    }
}

typedef struct {
    PingPong ping_pong;  /* its context is the socket */
    Socket *echo_socket; /* over loopback only */
    double deadline;     /* for the answer to the handshake */
    Probe *probe;
    bool ok;
} PingPongRun;

static void run_client(PingPongRun *run) {
    Socket *const socket = run->ping_pong.context;
    run->ping_pong.began = os_now();
    run->ok = handshake(run->probe, socket, run->deadline) &&
              ping_pong_measure(&run->ping_pong, run->probe->result, run->probe->error);
    os_close_socket(socket);
}

static void run_either_end(void *context, uint32_t thread) {
    PingPongRun *const run = context;
    if (thread == 0) {
        run_client(run);
    } else {
        stream_echo(run->echo_socket, CONNECT_SECONDS);
        os_close_socket(run->echo_socket);
    }
}

/* The port is open only until our own connection has been taken. */
static bool connect_to_self(Probe *probe, PingPongRun *run) {
    Socket *const listener = os_listen(LOOPBACK_HOST, 0, run->deadline, probe->error);
    if (listener == NULL) {
        return false;
    }
    Socket *const socket =
        os_connect(LOOPBACK_HOST, os_local_address(listener).port, run->deadline, probe->error);
    while (socket != NULL && run->echo_socket == NULL && os_now() < run->deadline) {
        run->echo_socket = os_accept(listener);
    }
    os_close_socket(listener);
    if (socket != NULL && run->echo_socket == NULL) {
        os_close_socket(socket);
        return SKIP(probe, "the connection never arrived");
    }
    run->ping_pong.context = socket;
    return socket != NULL;
}

static bool measure_loopback(Probe *probe, PingPongRun *run) {
    HostContext *const host = probe->worker->host;
    if (thread_pool_grow(host->pool, 2) < 2) {
        return FAIL(probe->error, CAUSE_NO_ROOM, "the system has no thread to spare for the echo");
    }
    if (!connect_to_self(probe, run)) {
        return SKIP(probe, "cannot use %s: %s; is the loopback interface up?", LOOPBACK_HOST,
                    probe->error->text);
    }
    const bool shares_core = host->topology.layout.cores < 2;
    probe->result->loopback = flag_fact(true, true);
    probe->result->echo_core = shares_core ? 0 : 1;
    probe_add_detail(probe, "TCP to a thread on %s core, with no wire", shares_core ? "the same" : "another");
    thread_pool_run(host->pool, 2, run_either_end, run);
    return run->ok;
}

static bool measure_server(Probe *probe, PingPongRun *run) {
    Address address;
    if (!address_parse_server(probe->result->target, &address, probe->error)) {
        return false;
    }
    Socket *const socket = os_connect(address.host, address.port, run->deadline, probe->error);
    if (socket == NULL) {
        return SKIP(
            probe, "cannot reach %s: %s; check the address, and run busmeter serve --listen 0.0.0.0:%u there",
            address_text(address.host, address.port).text, probe->error->text, address.port);
    }
    /* Packets to one of this host's own addresses take the loopback interface too. */
    const SocketAddress server = os_peer_address(socket);
    const bool is_here =
        address_is_loopback(server.host) || strcmp(server.host, os_local_address(socket).host) == 0;
    const AddressText reached = address_text(server.host, server.port);
    probe->result->loopback = flag_fact(true, is_here);
    text_assign(&probe->result->address, "%s", reached.text);
    probe_add_detail(probe, "TCP to %s%s", reached.text, is_here ? " on this host, with no wire" : "");
    run->ping_pong.context = socket;
    run_client(run);
    return run->ok;
}

static void release_error(Driver *driver, void *error) {
    (void)driver;
    free(error);
}

/* Each pass connects anew, since a server drops idle clients. A failure to reach the server is cached, so
 * that the next row does not wait for it again. */
static bool measure(Probe *probe) {
    const PingPong *const params = probe->params;
    probe_add_detail(probe, "%s",
                     params->one_way ? "half a round trip" : label("%u bytes each way", params->bytes).text);
    const char *const target = probe->result->target;
    const char *const key = text_format("server %s", target);
    const Error *const known = worker_cache_find(probe->worker, key);
    PingPongRun run = {.ping_pong = *params, .deadline = os_now() + CONNECT_SECONDS, .probe = probe};
    if (known != NULL) {
        *probe->error = *known;
    } else if (!(target[0] == '\0' ? measure_loopback : measure_server)(probe, &run) &&
               probe->error->cause == CAUSE_UNSUPPORTED) {
        worker_cache_keep(probe->worker, key, memcpy(allocate(1, sizeof *known), probe->error, sizeof *known),
                          release_error);
    }
    text_free(key);
    return run.ok;
}

/* Only busmeter-mpi measures this row; see mpi/fabric.c. */
static bool skip_fabric(Probe *probe) {
    return SKIP(
        probe,
        "needs MPI and a second node; build busmeter-mpi with make mpi, and run mpirun -n 2 --map-by node "
        "busmeter-mpi, or srun -N 2 busmeter-mpi");
}

/* A silent server is a reason to skip, and must not look like a hang under a short --timeout. */
#define PER_SERVER                                                                                           \
    .scope = ROW_PER_SERVER, .multi_pass = true, .extra_seconds = CONNECT_SECONDS + 2 * ECHO_SECONDS

/* The small message goes first, so that a path which loses only full-sized packets still gives one figure. */
const LatencyRow network_rows[] = {
    {"network-round-trip", "Network round trip", SECTION_NETWORK, measure, 500000,
     "within a datacenter; 150 ms from California to the Netherlands and back",
     &(const PingPong){exchange, .bytes = SMALL_MESSAGE_BYTES}, PER_SERVER},
    {"network-4k", "Send 4 KiB over the network", SECTION_NETWORK, measure, 10000, "over 10 Gb/s Ethernet",
     &(const PingPong){exchange, .bytes = LARGE_MESSAGE_BYTES, .one_way = true}, PER_SERVER},
    {"fabric-4k", "Send 4 KiB over an HPC fabric", SECTION_NETWORK, skip_fabric, 1040,
     .quoted_also = "MVAPICH2 over 100 Gb/s Omni-Path or EDR InfiniBand"},
    {0}};
