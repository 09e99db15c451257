/* serve's side of a connection, over a socket in memory: however the bytes are split, it echoes exactly the
 * well-formed requests that come first. The input's first two bytes say how much each call moves. */
#include "bench/latency/net/wire.h"
#include "fuzz.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Where the protocol puts things, stated apart from the code under test. */
enum { KIND_AT = 5, LENGTH_AT, PAYLOAD_AT = 8, LONGEST = 4096 };

struct Socket {
    const uint8_t *requests;
    uint8_t *replies;
    size_t size, received, sent;
    size_t receive_step, send_step;
};

int64_t os_receive(Socket *socket, uint8_t *data, size_t size) {
    REQUIRE(size > 0);
    const size_t count = MIN(MIN(size, socket->receive_step), socket->size - socket->received);
    memcpy(data, socket->requests + socket->received, count);
    socket->received += count;
    return count > 0 ? (int64_t)count : SOCKET_ENDED;
}

int64_t os_send(Socket *socket, const uint8_t *data, size_t size) {
    const size_t count = MIN(size, socket->send_step);
    REQUIRE(socket->sent + count <= socket->received);
    memcpy(socket->replies + socket->sent, data, count);
    socket->sent += count;
    return (int64_t)count;
}

/* Turns the leading requests into their echoes, and returns their length. */
static size_t answer(uint8_t *bytes, size_t size) {
    size_t done = 0;
    while (size - done >= PAYLOAD_AT && memcmp(bytes + done, "busm\1\1", LENGTH_AT) == 0) {
        const size_t length = 256U * bytes[done + LENGTH_AT] + bytes[done + LENGTH_AT + 1];
        if (length < PAYLOAD_AT || length > LONGEST || length > size - done) {
            break;
        }
        bytes[done + KIND_AT] = 2;
        done += length;
    }
    return done;
}

static size_t step_of(uint8_t byte) {
    return 1 + (size_t)byte * byte;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size < 2) {
        return 0;
    }
    Socket socket = {.requests = data + 2,
                     .replies = allocate(size, 1),
                     .size = size - 2,
                     .receive_step = step_of(data[0]),
                     .send_step = step_of(data[1])};
    /* The server's inbox would hide a read past the bytes that have come. */
    WireHeader header;
    REQUIRE(wire_parse(socket.requests, socket.size, &header) != WIRE_WHOLE || header.bytes <= socket.size);
    stream_echo(&socket, INFINITY);
    uint8_t *const expected = (uint8_t *)input_text(socket.requests, socket.size);
    REQUIRE(socket.sent == answer(expected, socket.size));
    REQUIRE(memcmp(socket.replies, expected, socket.sent) == 0);
    free(expected);
    free(socket.replies);
    return 0;
}
