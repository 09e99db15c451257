#include "bench/latency/mpi/fabric.h"

#include "bench/latency/net/ping_pong.h"
#include "bench/latency/rows.h"
#include "os/system.h"
#include "util/units.h"

#include <mpi.h>
#include <string.h>

/* A rank that waits for its turn sleeps, so as not to take a core from the two that are timed. */
#define POLL_SECONDS 0.001
/* A healthy exchange ends within so many polls, and so never reads the clock. */
#define POLLS_PER_CLOCK 1024

/* Each rank gets TAG_START, which it answers with its host's name, then many TAG_PING, then TAG_STOP. */
typedef enum { TAG_START, TAG_PING, TAG_STOP, TAG_EXIT } FabricTag;

typedef struct {
    int rank;
    double timeout;
    bool stuck;
} FabricPeer;

typedef struct {
    char text[MPI_MAX_PROCESSOR_NAME];
} ProcessorName;

static ProcessorName own_host(void) {
    ProcessorName name = {{0}};
    int length = 0;
    MPI_Get_processor_name(name.text, &length);
    return name;
}

static int rank_count(void) {
    int count = 0;
    MPI_Comm_size(MPI_COMM_WORLD, &count);
    return count;
}

static void send_tag(int rank, FabricTag tag) {
    MPI_Send(NULL, 0, MPI_BYTE, rank, (int)tag, MPI_COMM_WORLD);
}

/* Polls, as a blocking call would, but gives up on a rank that does not answer. */
/* NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker): it knows no way to end a request but a wait. */
static bool round_trip(FabricPeer *peer, FabricTag tag, const void *request, int request_bytes, void *answer,
                       int answer_bytes, Error *error) {
    MPI_Request requests[2];
    MPI_Status statuses[COUNT_OF(requests)];
    MPI_Isend(request, request_bytes, MPI_BYTE, peer->rank, (int)tag, MPI_COMM_WORLD, &requests[0]);
    MPI_Irecv(answer, answer_bytes, MPI_BYTE, peer->rank, (int)tag, MPI_COMM_WORLD, &requests[1]);
    double deadline = 0;
    for (uint32_t polls = 1;; polls++) {
        int done = 0;
        MPI_Testall(COUNT_OF(requests), requests, &done, statuses);
        if (done) {
            return true;
        }
        if (polls % POLLS_PER_CLOCK == 0) {
            deadline = deadline > 0 ? deadline : os_now() + peer->timeout;
            if (os_now() > deadline) {
                MPI_Cancel(&requests[1]); /* or a late answer could land in a buffer that is gone */
                peer->stuck = true;
                return FAIL(error, CAUSE_HUNG, "no answer within %s", format_time(peer->timeout).text);
            }
        }
    }
}
/* NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker) */

static bool exchange(void *context, const uint8_t *request, uint8_t echo[WIRE_MAX_BYTES], uint32_t bytes,
                     Error *error) {
    return round_trip(context, TAG_PING, request, (int)bytes, echo, (int)bytes, error);
}

static bool measure_peer(FabricPeer *peer, LatencyResult *result, Error *error) {
    const ProcessorName ours = own_host();
    ProcessorName theirs = {{0}};
    text_assign(&result->from_host, "%s", ours.text);
    if (!round_trip(peer, TAG_START, NULL, 0, theirs.text, sizeof theirs.text - 1, error)) {
        return false;
    }
    const bool is_here = strcmp(ours.text, theirs.text) == 0;
    text_assign(&result->to_host, "%s", theirs.text);
    result->loopback = flag_fact(true, is_here);
    text_assign(&result->detail, "half an MPI round trip from %s to %s%s", ours.text, theirs.text,
                is_here ? ", one host, with no fabric" : "");
    const bool ok =
        ping_pong_measure(&(PingPong){exchange, peer, LARGE_MESSAGE_BYTES, true, os_now()}, result, error);
    if (!peer->stuck) {
        send_tag(peer->rank, TAG_STOP);
    }
    return ok;
}

bool fabric_measure(Report *report, double timeout) {
    FabricPeer peer = {.timeout = timeout};
    Error error = {0};
    for (peer.rank = 1; peer.rank < rank_count(); peer.rank++) {
        LatencyResult *const result = row_add_result(row_named("fabric-4k"), report);
        result->bytes = LARGE_MESSAGE_BYTES;
        text_assign(&result->target, "rank %d", peer.rank);
        const bool was_stuck = peer.stuck;
        if (was_stuck || !measure_peer(&peer, result, &error)) {
            result_fail(&result->base, &error);
        }
        if (peer.stuck && !was_stuck) {
            error_set(&error, CAUSE_STOPPED, "the exchange with rank %d never ended", peer.rank);
        }
        latency_summarise(result);
    }
    return !peer.stuck;
}

void fabric_dismiss(void) {
    for (int rank = 1; rank < rank_count(); rank++) {
        send_tag(rank, TAG_EXIT);
    }
}

static void wait_for_message(void) {
    for (int has_message = 0;; os_sleep(POLL_SECONDS)) {
        MPI_Iprobe(0, MPI_ANY_TAG, MPI_COMM_WORLD, &has_message, MPI_STATUS_IGNORE);
        if (has_message) {
            return;
        }
    }
}

void fabric_echo(void) {
    const ProcessorName name = own_host();
    _Alignas(64) uint8_t message[LARGE_MESSAGE_BYTES];
    for (MPI_Status status = {.MPI_TAG = TAG_STOP}; status.MPI_TAG != TAG_EXIT;) {
        if (status.MPI_TAG == TAG_STOP) {
            wait_for_message();
        }
        MPI_Recv(message, sizeof message, MPI_BYTE, 0, MPI_ANY_TAG, MPI_COMM_WORLD, &status);
        if (status.MPI_TAG == TAG_PING) {
            wire_write_header(message, (WireHeader){WIRE_ECHO, sizeof message});
            MPI_Send(message, sizeof message, MPI_BYTE, 0, TAG_PING, MPI_COMM_WORLD);
        } else if (status.MPI_TAG == TAG_START) {
            MPI_Send(name.text, (int)strlen(name.text), MPI_BYTE, 0, TAG_START, MPI_COMM_WORLD);
        }
    }
}
