#include "bench/latency/net/ping_pong.h"

#include "backend/pattern.h"
#include "bench/common/worker_context.h"
#include "os/system.h"

#include <math.h>
#include <string.h>

/* Lets the cores speed up and the buffers settle. On a slow link, the handshake has used up this time. */
#define WARM_UP_SECONDS 0.02
/* Two rows in three passes then fit the network's 1.5 s. Loopback reaches the sample limit sooner. */
#define SAMPLING_SECONDS 0.15
/* Three passes then give the six samples that an interval needs, and a link of 150 ms takes under 4 s. */
#define LEAST_SAMPLES 2

/* Every word differs from the last message's, so that stale data in the echo's buffer fails the check. */
static void write_request(uint8_t *message, uint32_t bytes, uint32_t serial) {
    wire_write_header(message, (WireHeader){WIRE_REQUEST, bytes});
    for (uint32_t at = WIRE_HEADER_BYTES; at < bytes; at += (uint32_t)sizeof(uint32_t)) {
        const uint32_t word = pattern_word(at, serial * PATTERN_LAP);
        memcpy(message + at, &word, sizeof word);
    }
}

static bool check_echo(const uint8_t *expected, const uint8_t *echo, uint32_t bytes, Error *error) {
    if (memcmp(expected, echo, bytes) == 0) {
        return true;
    }
    uint32_t at = 0;
    while (expected[at] == echo[at]) {
        at++;
    }
    return FAIL(error, CAUSE_CORRUPT, "byte %u of %u came back as 0x%02x, not 0x%02x", at, bytes, echo[at],
                expected[at]);
}

bool ping_pong_measure(const PingPong *ping_pong, LatencyResult *result, Error *error) {
    _Alignas(64) uint8_t request[WIRE_MAX_BYTES];
    _Alignas(64) uint8_t echo[WIRE_MAX_BYTES] = {0};
    const double warm = ping_pong->began + WARM_UP_SECONDS;
    const double end = fmax(warm, os_now()) + SAMPLING_SECONDS;
    for (uint32_t serial = 1; result_wants_samples(&result->base, LEAST_SAMPLES, end); serial++) {
        write_request(request, ping_pong->bytes, serial);
        const double start = os_now();
        if (!ping_pong->exchange(ping_pong->context, request, echo, ping_pong->bytes, error)) {
            return false;
        }
        const double seconds = os_now() - start;
        wire_write_header(request, (WireHeader){WIRE_ECHO, ping_pong->bytes});
        if (!check_echo(request, echo, ping_pong->bytes, error)) {
            return false;
        }
        if (start >= warm) {
            result_add_sample(&result->base, seconds * GIGA / (ping_pong->one_way ? 2 : 1));
        }
        /* A network's tail is what matters, so each pass has enough for a 99th percentile of its own. */
        if (result_is_settled(&result->base, 1, SETTLED_SPREAD)) {
            break;
        }
    }
    result->bytes = ping_pong->bytes;
    result->verified = flag_fact(true, true);
    return true;
}
