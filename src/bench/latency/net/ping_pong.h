/* Timed and verified ping-pong, over whatever carries the messages. */
#pragma once

#include "bench/latency/net/wire.h"
#include "model/latency_result.h"

#define LARGE_MESSAGE_BYTES 4096

/* Sends a request of `bytes`, and waits for its echo. */
typedef bool (*PingPongExchange)(void *context, const uint8_t *request, uint8_t echo[WIRE_MAX_BYTES],
                                 uint32_t bytes, Error *error);

typedef struct {
    PingPongExchange exchange;
    void *context;
    uint32_t bytes; /* each way, with the header; a multiple of 4 */
    bool one_way;   /* a sample is half a round trip */
    double began;   /* when the first message left; warm-up counts from then */
} PingPong;

/* Adds samples to the result, and sets its `bytes` and `verified`. */
bool ping_pong_measure(const PingPong *ping_pong, LatencyResult *result, Error *error);
