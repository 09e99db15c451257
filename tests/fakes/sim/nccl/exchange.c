/* Moves and reduces a collective's data. The arithmetic is written apart from the product's. */
#include "nccl/nccl.h"

#include "cuda/host_kernels.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { FLIPPED_BIT = 0x01 };

static const struct {
    uint32_t width;
    int mantissa_bits, exponent_bits;
} FORMATS[] = {{1, 0, 0},  {1, 0, 0},  {4, 0, 0},   {4, 0, 0}, {8, 0, 0}, {8, 0, 0},
               {2, 10, 5}, {4, 23, 8}, {8, 52, 11}, {2, 7, 8}, {1, 3, 4}, {1, 2, 5}};

uint32_t type_width(ncclDataType_t type) {
    return FORMATS[type].width;
}

static double decode(ncclDataType_t type, const uint8_t *bytes) {
    const int mantissa_bits = FORMATS[type].mantissa_bits;
    const int exponent_bits = FORMATS[type].exponent_bits;
    uint64_t bits = 0;
    memcpy(&bits, bytes, FORMATS[type].width);
    if (mantissa_bits == 0) {
        return (double)bits;
    }
    const int exponent = (int)(bits >> mantissa_bits & ((1U << exponent_bits) - 1));
    const uint64_t one = UINT64_C(1) << mantissa_bits;
    const double size = exponent == 0 ? 0
                                      : ldexp((double)(one | (bits & (one - 1))),
                                              exponent - (1 << (exponent_bits - 1)) + 1 - mantissa_bits);
    return bits >> (mantissa_bits + exponent_bits) ? -size : size;
}

/* Drops the bits that do not fit, so that a sum which is not exact comes out wrong. */
static void encode(ncclDataType_t type, double value, uint8_t *bytes) {
    const int mantissa_bits = FORMATS[type].mantissa_bits;
    const int exponent_bits = FORMATS[type].exponent_bits;
    uint64_t bits = mantissa_bits == 0 && value < 0x1p63 ? (uint64_t)value : 0;
    if (mantissa_bits > 0 && value != 0 && isfinite(value)) {
        int exponent = 0;
        const double fraction = frexp(fabs(value), &exponent) * 2 - 1;
        bits = (uint64_t)(value < 0) << (mantissa_bits + exponent_bits) |
               (uint64_t)(exponent - 2 + (1 << (exponent_bits - 1))) << mantissa_bits |
               (uint64_t)ldexp(fraction, mantissa_bits);
    }
    memcpy(bytes, &bits, FORMATS[type].width);
}

static void reduce_into(const Exchange *exchange, uint8_t *total, const uint8_t *more, uint64_t bytes) {
    for (uint64_t at = 0; at < bytes; at += type_width(exchange->type)) {
        const double a = decode(exchange->type, total + at);
        const double b = decode(exchange->type, more + at);
        const double results[] = {a + b, a * b, fmax(a, b), fmin(a, b)};
        encode(exchange->type, results[exchange->reduction], total + at);
    }
}

static uint8_t *mailbox(const Exchange *exchange, int sender, int receiver) {
    const size_t ranks = (size_t)exchange->communicator->ranks;
    return exchange->communicator->meeting
        ->mailboxes[(exchange->number % 2 * ranks + (size_t)sender) * ranks + (size_t)receiver];
}

static void deliver(const Operation *operation, uint8_t *output, uint8_t *arrived, uint64_t window,
                    uint64_t last) {
    if (operation->damage == DAMAGE_ZEROS || operation->damage == DAMAGE_ONES) {
        memset(arrived, operation->damage == DAMAGE_ONES ? 0xFF : 0, 2 * window);
    }
    if (operation->damage != DAMAGE_DROP && window > 0) {
        memcpy(output, arrived, window);
        memcpy(output + last, arrived + window, window);
        output[last] ^= operation->damage == DAMAGE_FLIP ? FLIPPED_BIT : 0;
    }
}

void run_exchange(const Operation *operation) {
    Exchange *const exchange = operation->exchange;
    const Communicator *const communicator = exchange->communicator;
    const uint64_t width = type_width(exchange->type);
    const uint64_t window = (exchange->count < WINDOW_ELEMENTS ? exchange->count : WINDOW_ELEMENTS) * width;
    const uint64_t last = exchange->count * width - window;
    for (int peer = 0; peer < communicator->ranks; peer++) {
        if (exchange->inputs[peer] != NULL) {
            memcpy(mailbox(exchange, communicator->rank, peer), exchange->inputs[peer], window);
            memcpy(mailbox(exchange, communicator->rank, peer) + window, exchange->inputs[peer] + last,
                   window);
        }
    }
    communicator->meeting->seats[communicator->rank].sent = exchange->number;
    announce_change(communicator->meeting);
    while (!have_all_reached(communicator, offsetof(Seat, sent), exchange->number)) {
    }
    for (int peer = 0; peer < communicator->ranks; peer++) {
        uint8_t *const arrived = mailbox(exchange, peer, communicator->rank);
        if (exchange->outputs[peer] != NULL && exchange->reduction < 0) {
            deliver(operation, exchange->outputs[peer], arrived, window, last);
        } else if (exchange->outputs[peer] != NULL && peer > 0) {
            reduce_into(exchange, mailbox(exchange, 0, communicator->rank), arrived, 2 * window);
        }
    }
    if (exchange->reduction >= 0 && exchange->outputs[0] != NULL) {
        deliver(operation, exchange->outputs[0], mailbox(exchange, 0, communicator->rank), window, last);
    }
    free(exchange);
}

bool peers_are_ready(const Stream *stream) {
    const Exchange *latest = NULL;
    for (const Operation *operation = stream->head; operation != NULL; operation = operation->next) {
        latest = operation->kind == OPERATION_COLLECTIVE ? operation->exchange : latest;
    }
    return latest == NULL || have_all_reached(latest->communicator, offsetof(Seat, queued), latest->number);
}

void run_collective_kernel(const Operation *operation) {
    CollectiveData whole;
    memcpy(&whole, operation->arguments, sizeof whole);
    VerifyResult *const tally = operation->tally;
    const uint64_t checked = tally != NULL ? tally->checked_bytes : 0;
    for (uint64_t part = 0; part < whole.parts; part++) {
        /* A short part is done whole, in one piece. */
        const bool is_long = whole.part_elements > 2 * (uint64_t)WINDOW_ELEMENTS;
        for (uint64_t end = 0; end <= is_long; end++) {
            const uint64_t start = end * (whole.part_elements - WINDOW_ELEMENTS);
            CollectiveData piece = whole;
            piece.parts = 1;
            piece.part_elements = is_long ? WINDOW_ELEMENTS : whole.part_elements;
            piece.first += part * whole.part_stride + start;
            collective_kernel(operation->to.data + (part * whole.part_elements + start) * whole.width, piece,
                              tally);
        }
    }
    if (tally != NULL) {
        tally->checked_bytes = checked + whole.parts * whole.part_elements * whole.width;
    }
}
