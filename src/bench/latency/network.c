/* The rows for the network: TCP ping-pong with `busmeter serve`, or with a thread of this process. */

#include "bench/latency/net/client.h"
#include "bench/latency/net/ping_pong.h"
#include "bench/latency/net/stream.h"
#include "bench/latency/rows.h"

#include <stdlib.h>
#include <string.h>

/* As large as a default ping. */
#define SMALL_MESSAGE_BYTES 64

typedef struct {
    PingPong ping_pong;  /* its context is the socket */
    Socket *echo_socket; /* over loopback only */
    double deadline;     /* for the answer to the handshake */
    Probe *probe;
    Error *error;
    bool ok;
} PingPongRun;

static void run_client(PingPongRun *run) {
    Socket *const socket = run->ping_pong.context;
    run->ping_pong.began = os_now();
    run->ok = client_handshake(socket, run->deadline, run->error) &&
              ping_pong_measure(&run->ping_pong, run->probe->result, run->error);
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
static bool connect_to_self(PingPongRun *run) {
    const double deadline = run->deadline;
    Socket *const listener = os_listen(LOOPBACK_HOST, 0, deadline, run->error);
    if (listener == NULL) {
        return false;
    }
    Socket *const socket = os_connect(LOOPBACK_HOST, os_local_address(listener).port, deadline, run->error);
    while (socket != NULL && run->echo_socket == NULL && os_now() < deadline) {
        run->echo_socket = os_accept(listener);
    }
    os_close_socket(listener);
    if (socket != NULL && run->echo_socket == NULL) {
        os_close_socket(socket);
        return SKIP(run->error, "the connection never arrived");
    }
    run->ping_pong.context = socket;
    return socket != NULL;
}

static bool measure_loopback(HostContext *host, PingPongRun *run) {
    if (thread_pool_grow(host->pool, 2) < 2) {
        return FAIL(run->error, CAUSE_NO_ROOM, "the system has no thread to spare for the echo");
    }
    if (!connect_to_self(run)) {
        return SKIP(run->error, "cannot use %s: %s; is the loopback interface up?", LOOPBACK_HOST,
                    run->error->text);
    }
    const bool shares_core = host->topology.layout.cores < 2;
    run->probe->result->loopback = flag_fact(true, true);
    run->probe->result->echo_core = shares_core ? 0 : 1;
    probe_add_detail(run->probe, "TCP to a thread on %s core, with no wire",
                     shares_core ? "the same" : "another");
    thread_pool_run(host->pool, 2, run_either_end, run);
    return run->ok;
}

static bool measure_server(const char *target, PingPongRun *run) {
    Address address;
    if (!address_parse_server(target, &address, run->error)) {
        return false;
    }
    Socket *const socket = client_connect(&address, run->deadline, run->error);
    if (socket == NULL) {
        return false;
    }
    /* Packets to one of this host's own addresses take the loopback interface too. */
    const SocketAddress server = os_peer_address(socket);
    const bool is_here =
        address_is_loopback(server.host) || strcmp(server.host, os_local_address(socket).host) == 0;
    const AddressText reached = address_text(server.host, server.port);
    run->probe->result->loopback = flag_fact(true, is_here);
    text_assign(&run->probe->result->address, "%s", reached.text);
    probe_add_detail(run->probe, "TCP to %s%s", reached.text, is_here ? " on this host, with no wire" : "");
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
static bool measure(Probe *probe, Error *error) {
    const PingPong *const params = probe->params;
    probe_add_detail(probe, "%s",
                     params->one_way ? "half a round trip" : label("%u bytes each way", params->bytes).text);
    const char *const target = probe->result->target;
    const char *const key = text_format("server %s", target);
    const Error *const known = worker_cache_find(probe->worker, key);
    PingPongRun run = {
        .ping_pong = *params, .deadline = os_now() + CONNECT_SECONDS, .probe = probe, .error = error};
    if (known != NULL) {
        *error = *known;
    } else if (!(target[0] == '\0' ? measure_loopback(probe->worker->host, &run)
                                   : measure_server(target, &run)) &&
               error->cause == CAUSE_UNSUPPORTED) {
        worker_cache_keep(probe->worker, key, memcpy(allocate(1, sizeof *error), error, sizeof *error),
                          release_error);
    }
    text_free(key);
    return run.ok;
}

/* Only busmeter-mpi measures this row; see mpi/fabric.c. */
static bool skip_fabric(Probe *probe, Error *error) {
    (void)probe;
    return SKIP(
        error,
        "needs MPI and a second node; build busmeter-mpi with make mpi, and run mpirun -n 2 --map-by node "
        "busmeter-mpi, or srun -N 2 busmeter-mpi");
}

/* The small message goes first, so that a path which loses only full-sized packets still gives one figure. */
const LatencyRow network_rows[] = {
    {"network-round-trip", "Network round trip", SECTION_NETWORK, measure, 500000,
     "within a datacenter; 150 ms from California to the Netherlands and back",
     &(const PingPong){client_exchange, .bytes = SMALL_MESSAGE_BYTES}, .scope = ROW_PER_SERVER,
     .multi_pass = true},
    {"network-4k", "Send 4 KiB over the network", SECTION_NETWORK, measure, 10000, "over 10 Gb/s Ethernet",
     &(const PingPong){client_exchange, .bytes = LARGE_MESSAGE_BYTES, .one_way = true},
     .scope = ROW_PER_SERVER, .multi_pass = true},
    {"fabric-4k", "Send 4 KiB over an HPC fabric", SECTION_NETWORK, skip_fabric, 1040,
     .quoted_also = "MVAPICH2 over 100 Gb/s Omni-Path or EDR InfiniBand"},
    {0}};
