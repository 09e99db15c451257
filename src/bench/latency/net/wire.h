/* The messages of busmeter serve, as pure functions of bytes. A message is "busm", the version 1, its kind,
 * its whole length in two bytes with the high one first, and then any payload. */
#pragma once

#include "util/util.h"

#define WIRE_HEADER_BYTES 8
/* The largest that any row sends. */
#define WIRE_MAX_BYTES 4096

/* An echo differs from its request in kind, so that a plain echo service cannot pass for ours. */
typedef enum { WIRE_REQUEST = 1, WIRE_ECHO, WIRE_FULL } WireKind;

typedef enum {
    WIRE_WHOLE,
    WIRE_PARTIAL, /* sound so far */
    WIRE_MALFORMED
} WireStatus;

typedef struct {
    WireKind kind;
    uint32_t bytes; /* with the header */
} WireHeader;

/* Looks at the first message in `size` bytes of any origin. Fills in `header` when that is whole. */
WireStatus wire_parse(const uint8_t *data, size_t size, WireHeader *header);

void wire_write_header(uint8_t *message, WireHeader header);
