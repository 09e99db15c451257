#include "bench/latency/mpi/fabric.h"

#include "bench/latency/net/ping_pong.h"
#include "bench/latency/network.h"
#include "os/system.h"
#include "util/units.h"

#include <mpi.h>
#include <stdlib.h>
#include <string.h>

/* A rank that waits for its turn sleeps, so as not to take a core from the two that are timed. */
#define LOOK_AGAIN_SECONDS 0.001
/* Keeps the clock out of the polling of a sound exchange. */
#define POLLS_PER_CLOCK 1024

/* A turn is TAG_WAKE, answered with the host's name, then any number of TAG_PING, then TAG_REST. */
typedef enum { TAG_WAKE, TAG_PING, TAG_REST, TAG_LEAVE } Tag;

typedef struct {
    int rank;
    double timeout;
    bool stuck;
} Peer;

typedef struct {
    char text[MPI_MAX_PROCESSOR_NAME];
} HostName;

static HostName own_host(void) {
    HostName name = {{0}};
    int length = 0;
    MPI_Get_processor_name(name.text, &length);
    return name;
}

static int rank_count(void) {
    int count = 0;
    MPI_Comm_size(MPI_COMM_WORLD, &count);
    return count;
}

static void tell(int rank, Tag tag) {
    MPI_Send(NULL, 0, MPI_BYTE, rank, (int)tag, MPI_COMM_WORLD);
}

/* Polls, as a blocking call would, but gives up on a rank that does not answer. */
/* NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker): it knows no way to end a request but a wait. */
static bool converse(Peer *peer, Tag tag, const void *question, int question_bytes, void *answer,
                     int answer_bytes, Error *error) {
    MPI_Request requests[2];
    MPI_Status statuses[COUNT_OF(requests)];
    MPI_Isend(question, question_bytes, MPI_BYTE, peer->rank, (int)tag, MPI_COMM_WORLD, &requests[0]);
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
    return converse(context, TAG_PING, request, (int)bytes, echo, (int)bytes, error);
}

static bool play(Peer *peer, Outcome *outcome, Error *error) {
    const HostName ours = own_host();
    HostName theirs = {{0}};
    json_put_text(outcome->facts, "from_host", ours.text);
    if (!converse(peer, TAG_WAKE, NULL, 0, theirs.text, sizeof theirs.text - 1, error)) {
        return false;
    }
    const bool is_here = strcmp(ours.text, theirs.text) == 0;
    json_put_text(outcome->facts, "to_host", theirs.text);
    json_put_flag(outcome->facts, "loopback", is_here);
    outcome_detail(outcome, "half an MPI round trip from %s to %s%s", ours.text, theirs.text,
                   is_here ? ", one host, with no fabric" : "");
    const bool ok = rally_play(&(Rally){exchange, peer, LARGE_MESSAGE_BYTES, true, os_now()}, outcome, error);
    if (!peer->stuck) {
        tell(peer->rank, TAG_REST);
    }
    return ok;
}

static Reading *add_reading(Report *report, int rank) {
    Reading *const reading = APPEND(report->readings, report->reading_count);
    *reading = reading_blank(TEST_LATENCY, fabric_row->name, HOST);
    reading->bytes = LARGE_MESSAGE_BYTES;
    json_put_text(reading->facts, "target", label("rank %d", rank).text);
    json_put_text(reading->facts, "section", section_names[fabric_row->section]);
    json_put_text(reading->facts, "title", fabric_row->title);
    json_put_real(reading->facts, "quoted_ns", fabric_row->quoted_ns);
    json_put_text(reading->facts, "quoted_also", fabric_row->quoted_also);
    return reading;
}

static void measure_peer(Peer *peer, Reading *reading) {
    Outcome *const outcome = allocate(1, sizeof *outcome);
    outcome->facts = reading->facts;
    Error error;
    if (play(peer, outcome, &error)) {
        for (uint32_t i = 0; i < outcome->count; i++) {
            *APPEND(reading->samples, reading->sample_count) = outcome->samples[i];
        }
        reading_summarise(reading);
    } else {
        reading_fail(reading, &error);
    }
    free(outcome);
}

bool fabric_measure(Report *report, double timeout) {
    Peer peer = {.timeout = timeout};
    Error given_up = {0};
    for (peer.rank = 1; peer.rank < rank_count(); peer.rank++) {
        Reading *const reading = add_reading(report, peer.rank);
        if (peer.stuck) {
            reading_fail(reading, &given_up);
        } else {
            measure_peer(&peer, reading);
            error_set(&given_up, CAUSE_STOPPED, "the exchange with rank %d never ended", peer.rank);
        }
    }
    return !peer.stuck;
}

void fabric_dismiss(void) {
    for (int rank = 1; rank < rank_count(); rank++) {
        tell(rank, TAG_LEAVE);
    }
}

static void sleep_until_called(void) {
    for (int called = 0;; os_sleep(LOOK_AGAIN_SECONDS)) {
        MPI_Iprobe(0, MPI_ANY_TAG, MPI_COMM_WORLD, &called, MPI_STATUS_IGNORE);
        if (called) {
            return;
        }
    }
}

void fabric_echo(void) {
    const HostName name = own_host();
    _Alignas(64) uint8_t message[LARGE_MESSAGE_BYTES];
    for (MPI_Status status = {.MPI_TAG = TAG_REST}; status.MPI_TAG != TAG_LEAVE;) {
        if (status.MPI_TAG == TAG_REST) {
            sleep_until_called();
        }
        MPI_Recv(message, sizeof message, MPI_BYTE, 0, MPI_ANY_TAG, MPI_COMM_WORLD, &status);
        if (status.MPI_TAG == TAG_PING) {
            wire_write_header(message, (WireHeader){WIRE_ECHO, sizeof message});
            MPI_Send(message, sizeof message, MPI_BYTE, 0, TAG_PING, MPI_COMM_WORLD);
        } else if (status.MPI_TAG == TAG_WAKE) {
            MPI_Send(name.text, (int)strlen(name.text), MPI_BYTE, 0, TAG_WAKE, MPI_COMM_WORLD);
        }
    }
}
