/* TCP ping-pong with busmeter serve, or with a thread of our own. */
#include "bench/latency/network.h"

#include "bench/latency/net/client.h"
#include "bench/latency/net/ping_pong.h"
#include "bench/latency/net/stream.h"
#include "os/system.h"

#include <stdlib.h>
#include <string.h>

/* As large as a default ping. */
#define SMALL_MESSAGE_BYTES 64

typedef struct {
    Rally rally;        /* its context is the socket */
    Socket *far_socket; /* where the echo is ours */
    double deadline;    /* for the answer to the greeting */
    Outcome *outcome;
    Error *error;
    bool ok;
} Match;

static void play(Match *match) {
    Socket *const socket = match->rally.context;
    match->rally.began = os_now();
    match->ok = client_greet(socket, match->deadline, match->error) &&
                rally_play(&match->rally, match->outcome, match->error);
    os_close_socket(socket);
}

static void play_either_end(void *context, uint32_t member) {
    Match *const match = context;
    if (member == 0) {
        play(match);
    } else {
        stream_echo(match->far_socket, REACH_SECONDS);
        os_close_socket(match->far_socket);
    }
}

/* The port is open only until our own connection has been taken. */
static bool connect_to_self(Match *match) {
    const double deadline = match->deadline;
    Socket *const listener = os_listen(LOOPBACK_HOST, 0, deadline, match->error);
    if (listener == NULL) {
        return false;
    }
    Socket *const socket = os_connect(LOOPBACK_HOST, os_local_address(listener).port, deadline, match->error);
    while (socket != NULL && match->far_socket == NULL && os_now() < deadline) {
        match->far_socket = os_accept(listener);
    }
    os_close_socket(listener);
    if (socket != NULL && match->far_socket == NULL) {
        os_close_socket(socket);
        return FAIL(match->error, CAUSE_UNSUPPORTED, "the connection never arrived");
    }
    match->rally.context = socket;
    return socket != NULL;
}

static bool play_over_loopback(HostContext *host, Match *match) {
    if (thread_pool_grow(host->pool, 2) < 2) {
        return FAIL(match->error, CAUSE_NO_ROOM, "the system has no thread to spare for the echo");
    }
    if (!connect_to_self(match)) {
        return FAIL(match->error, CAUSE_UNSUPPORTED, "cannot use %s: %s; is the loopback interface up?",
                    LOOPBACK_HOST, match->error->text);
    }
    const bool shares_core = host->topology.shape.cores < 2;
    json_put_flag(match->outcome->facts, "loopback", true);
    json_put_integer(match->outcome->facts, "echo_core", shares_core ? 0 : 1);
    outcome_detail(match->outcome, "TCP to a thread on %s core, with no wire",
                   shares_core ? "the same" : "another");
    thread_pool_run(host->pool, 2, play_either_end, match);
    return match->ok;
}

static bool play_with_server(const char *target, Match *match) {
    Address address;
    if (!address_parse_server(target, &address, match->error)) {
        return false;
    }
    Socket *const socket = client_connect(&address, match->deadline, match->error);
    if (socket == NULL) {
        return false;
    }
    /* Packets to one of this host's own addresses take the loopback interface too. */
    const SocketAddress server = os_peer_address(socket);
    const bool is_here =
        address_is_loopback(server.host) || strcmp(server.host, os_local_address(socket).host) == 0;
    const AddressText reached = address_text(server.host, server.port);
    json_put_flag(match->outcome->facts, "loopback", is_here);
    json_put_text(match->outcome->facts, "address", reached.text);
    outcome_detail(match->outcome, "TCP to %s%s", reached.text, is_here ? " on this host, with no wire" : "");
    match->rally.context = socket;
    play(match);
    return match->ok;
}

static void forget_trouble(Driver *driver, void *trouble) {
    (void)driver;
    free(trouble);
}

/* Each task connects anew, since a server drops idle clients. The lab keeps a server's trouble instead, so
 * that the next row does not wait for it again. */
static bool measure(WorkerContext *worker, const Task *task, uint32_t bytes, bool one_way, Outcome *outcome,
                    Error *error) {
    char key[sizeof worker->kept_key];
    TEXT_SET(key, "server %s", task->target);
    const Error *const known = lab_find(worker, key);
    if (known != NULL) {
        *error = *known;
        return false;
    }
    Match match = {.rally = {.exchange = client_exchange, .bytes = bytes, .one_way = one_way},
                   .deadline = os_now() + REACH_SECONDS,
                   .outcome = outcome,
                   .error = error};
    if (task->target[0] == '\0' ? play_over_loopback(worker->host, &match)
                                : play_with_server(task->target, &match)) {
        return true;
    }
    if (error->cause == CAUSE_UNSUPPORTED) {
        lab_keep(worker, key, memcpy(allocate(1, sizeof *error), error, sizeof *error), forget_trouble);
    }
    return false;
}

static bool probe_round_trip(WorkerContext *worker, const Task *task, Outcome *outcome, Error *error) {
    outcome_detail(outcome, "%d bytes each way", SMALL_MESSAGE_BYTES);
    return measure(worker, task, SMALL_MESSAGE_BYTES, false, outcome, error);
}

static bool probe_4k(WorkerContext *worker, const Task *task, Outcome *outcome, Error *error) {
    outcome_detail(outcome, "half a round trip");
    return measure(worker, task, LARGE_MESSAGE_BYTES, true, outcome, error);
}

static bool probe_fabric(WorkerContext *worker, const Task *task, Outcome *outcome, Error *error) {
    (void)worker, (void)task, (void)outcome;
    return FAIL(
        error, CAUSE_UNSUPPORTED,
        "needs MPI and a second node; build busmeter-mpi with make mpi, and run mpirun -n 2 --map-by node "
        "busmeter-mpi, or srun -N 2 busmeter-mpi");
}

/* The small message goes first: a path that loses only full-sized packets then still gives one figure. */
enum { ROW_ROUND_TRIP, ROW_4K, ROW_FABRIC };

static const Row rows[] = {
    [ROW_ROUND_TRIP] = {"network-round-trip", "Network round trip", SECTION_NETWORK, probe_round_trip,
                        .quoted_ns = 500000,
                        .quoted_also =
                            "within a datacenter; 150 ms from California to the Netherlands and back",
                        .each = EACH_SERVER, .repeats = true},
    [ROW_4K] = {"network-4k", "Send 4 KiB over the network", SECTION_NETWORK, probe_4k, .quoted_ns = 10000,
                .quoted_also = "over 10 Gb/s Ethernet", .each = EACH_SERVER, .repeats = true},
    [ROW_FABRIC] = {"fabric-4k", "Send 4 KiB over an HPC fabric", SECTION_NETWORK, probe_fabric,
                    .quoted_ns = 1040, .quoted_also = "MVAPICH2 over 100 Gb/s Omni-Path or EDR InfiniBand",
                    .each = EACH_MACHINE},
};

const RowTable network_rows = {rows, COUNT_OF(rows)};
const Row *const fabric_row = &rows[ROW_FABRIC];
