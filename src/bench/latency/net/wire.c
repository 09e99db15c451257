#include "bench/latency/net/wire.h"

#include "os/system.h"

#include <string.h>

static const uint8_t signature[] = {'b', 'u', 's', 'm', 1};

enum { KIND_AT = sizeof signature, LENGTH_AT };

WireStatus wire_parse(const uint8_t *data, size_t size, WireHeader *header) {
    if (size > 0 && memcmp(data, signature, MIN(size, sizeof signature)) != 0) {
        return WIRE_MALFORMED;
    }
    if (size < WIRE_HEADER_BYTES) {
        return WIRE_PARTIAL;
    }
    const uint8_t kind = data[KIND_AT];
    const uint32_t bytes = (uint32_t)data[LENGTH_AT] << 8 | data[LENGTH_AT + 1];
    if (kind < WIRE_REQUEST || kind > WIRE_FULL || bytes < WIRE_HEADER_BYTES || bytes > WIRE_MAX_BYTES) {
        return WIRE_MALFORMED;
    }
    if (size < bytes) {
        return WIRE_PARTIAL;
    }
    *header = (WireHeader){(WireKind)kind, bytes};
    return WIRE_WHOLE;
}

void wire_write_header(uint8_t *message, WireHeader header) {
    memcpy(message, signature, sizeof signature);
    message[KIND_AT] = (uint8_t)header.kind;
    message[LENGTH_AT] = (uint8_t)(header.bytes >> 8);
    message[LENGTH_AT + 1] = (uint8_t)header.bytes;
}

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
