#include "bench/latency/net/stream.h"

#include "os/system.h"

#include <string.h>

static bool is_over(double deadline) {
    return os_now() >= deadline || os_interrupted();
}

StreamStatus stream_send(Socket *socket, const uint8_t *data, size_t size, double deadline) {
    for (size_t done = 0;;) {
        const int64_t sent = os_send(socket, data + done, size - done);
        if (sent == SOCKET_ENDED) {
            return STREAM_CLOSED;
        }
        done += (size_t)sent;
        if (done == size) {
            return STREAM_DONE;
        }
        if (is_over(deadline)) {
            return STREAM_TIMED_OUT;
        }
    }
}

StreamStatus stream_receive(Socket *socket, uint8_t buffer[WIRE_MAX_BYTES], size_t *count, WireHeader *header,
                            double deadline) {
    for (;;) {
        const WireStatus status = wire_parse(buffer, *count, header);
        if (status != WIRE_PARTIAL) {
            return status == WIRE_WHOLE ? STREAM_DONE : STREAM_MALFORMED;
        }
        if (is_over(deadline)) {
            return STREAM_TIMED_OUT;
        }
        const int64_t received = os_receive(socket, buffer + *count, WIRE_MAX_BYTES - *count);
        if (received == SOCKET_ENDED) {
            return STREAM_CLOSED;
        }
        *count += (size_t)received;
    }
}

void stream_echo(Socket *socket, double timeout) {
    uint8_t buffer[WIRE_MAX_BYTES] = {0};
    WireHeader header = {0};
    for (size_t count = 0; !os_interrupted();) {
        const double deadline = os_now() + timeout;
        if (stream_receive(socket, buffer, &count, &header, deadline) != STREAM_DONE ||
            header.kind != WIRE_REQUEST) {
            return;
        }
        wire_write_header(buffer, (WireHeader){WIRE_ECHO, header.bytes});
        if (stream_send(socket, buffer, header.bytes, deadline) != STREAM_DONE) {
            return;
        }
        count -= header.bytes;
        memmove(buffer, buffer + header.bytes, count);
    }
}
