/* Timed and verified ping-pong, over whatever carries the messages. */
#pragma once

#include "bench/common/worker_context.h"
#include "bench/latency/net/wire.h"

/* Sends a request of `bytes`, and waits for its echo. */
typedef bool (*Exchange)(void *context, const uint8_t *request, uint8_t echo[WIRE_MAX_BYTES], uint32_t bytes,
                         Error *error);

typedef struct {
    Exchange exchange;
    void *context;
    uint32_t bytes; /* each way, with the header; a multiple of 4 */
    bool one_way;   /* a sample is half a round trip */
    double began;   /* when the first message left; warm-up counts from then */
} Rally;

bool rally_play(const Rally *rally, Outcome *outcome, Error *error);
