#include "bench/latency/net/client.h"

#include "bench/latency/net/stream.h"
#include "os/system.h"

Socket *client_connect(const Address *address, double deadline, Error *error) {
    Socket *const socket = os_connect(address->host, address->port, deadline, error);
    if (socket == NULL) {
        error_set(error, CAUSE_UNSUPPORTED,
                  "cannot reach %s: %s; check the address, and run busmeter serve --listen 0.0.0.0:%u there",
                  address_text(address->host, address->port).text, error->text, address->port);
    }
    return socket;
}

static StreamStatus round_trip(Socket *socket, const uint8_t *request, uint32_t bytes,
                               uint8_t answer[WIRE_MAX_BYTES], WireHeader *header, double deadline) {
    size_t count = 0;
    const StreamStatus status = stream_send(socket, request, bytes, deadline);
    return status == STREAM_DONE ? stream_receive(socket, answer, &count, header, deadline) : status;
}

bool client_handshake(Socket *socket, double deadline, Error *error) {
    uint8_t request[WIRE_HEADER_BYTES];
    uint8_t answer[WIRE_MAX_BYTES] = {0};
    WireHeader header = {0};
    wire_write_header(request, (WireHeader){WIRE_REQUEST, sizeof request});
    const StreamStatus status = round_trip(socket, request, sizeof request, answer, &header, deadline);
    if (status == STREAM_DONE && header.kind == WIRE_ECHO && header.bytes == sizeof request) {
        return true;
    }
    return FAIL(
        error, CAUSE_UNSUPPORTED, "%s",
        status == STREAM_TIMED_OUT ? "the server took the connection but stayed silent; is it busmeter serve?"
        : status == STREAM_CLOSED  ? "the server closed the connection unanswered; is it busmeter serve?"
        : header.kind == WIRE_FULL ? "the server has all the clients that it takes; try again later"
                                   : "the server is not busmeter serve; check the port");
}

/* Any answer counts as an echo, since the handshake identified the server. The caller checks the bytes. */
bool client_exchange(void *context, const uint8_t *request, uint8_t echo[WIRE_MAX_BYTES], uint32_t bytes,
                     Error *error) {
    WireHeader header = {0};
    switch (round_trip(context, request, bytes, echo, &header, os_now() + ECHO_SECONDS)) {
    case STREAM_TIMED_OUT:
        return FAIL(
            error, CAUSE_UNSUPPORTED,
            "the server answered, but then %u bytes got no echo within %d s; check it, and the path's MTU",
            bytes, ECHO_SECONDS);
    case STREAM_CLOSED:
        return FAIL(
            error, CAUSE_UNSUPPORTED,
            "the server answered, but then closed the connection; it was stopped, or its --timeout is "
            "too short");
    default:
        return true;
    }
}
