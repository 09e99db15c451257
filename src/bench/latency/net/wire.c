#include "bench/latency/net/wire.h"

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
