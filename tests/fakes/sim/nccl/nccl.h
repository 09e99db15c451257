/* The NCCL stand-in. It is part of the CUDA stand-in's library, to which libnccl.so.2 is a link. Ranks meet
 * in a shared file, which the unique id names, so they may be on different simulated machines. */
#pragma once

#include "backend/cuda/nccl_abi.h"
#include "common/ledger.h"
#include "cuda/stream.h"

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define EXPORT_NCCL(name, parameters) __attribute__((visibility("default"))) ncclResult_t name parameters;
#define EXPORT_NCCL_TEXT(name, parameters) __attribute__((visibility("default"))) const char *name parameters;
/* NOLINTEND(bugprone-macro-parentheses) */
NCCL_FUNCTIONS(EXPORT_NCCL)
NCCL_TEXT_FUNCTIONS(EXPORT_NCCL_TEXT)

/* Of each part of a buffer, only this many elements at either end are written, moved and checked. */
enum { WINDOW_ELEMENTS = 64, MOST_RANKS = 256, WIDEST_ELEMENT = 8 };

typedef struct {
    Counter joined, queued, sent; /* `joined` is its process; the others count collectives */
    Counter left;
    uint64_t host;
    int gpu;
    char uuid[48];
    double inside, network; /* bytes a second */
} Seat;

typedef uint8_t Mailbox[2 * WINDOW_ELEMENTS * WIDEST_ELEMENT];

typedef struct {
    _Atomic uint32_t changes; /* what waiting ranks sleep on */
    Seat seats[MOST_RANKS];
    Mailbox mailboxes[]; /* by the parity of the collective, the sender and the receiver */
} Meeting;

typedef struct ncclComm {
    Meeting *meeting;
    size_t mapped_bytes;
    int rank, ranks;
    uint64_t queued;
    double rate, latency;
} Communicator;

/* One collective: what this rank sends to each, and where it puts what each sends. */
typedef struct Exchange {
    Communicator *communicator;
    uint64_t number, count;
    ncclDataType_t type;
    int reduction; /* over all senders, into the first output; or -1 */
    uint8_t *inputs[MOST_RANKS], *outputs[MOST_RANKS];
} Exchange;

/* communicator.c */
void announce_change(Meeting *meeting);
/* Whether every rank's counter at that offset in its seat has reached `number`. Waits a moment if not. */
bool have_all_reached(const Communicator *communicator, size_t offset, uint64_t number);
/* As in a real rank that dies, whose peers fail a while before its process is seen to end. */
void drop_connections(const Communicator *communicator);
ncclResult_t nccl_fail(ncclResult_t result, const char *text);

/* exchange.c */
uint32_t type_width(ncclDataType_t type);
void run_exchange(const Operation *operation);
/* Whether the other ranks have queued all the collectives that are on the stream. */
bool peers_are_ready(const Stream *stream);

/* The product's kernel, on those ends of each part. */
void run_collective_kernel(const Operation *operation);
