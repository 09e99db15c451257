/* The message format of `busmeter serve`; no I/O. A message is "busm", the version 1, a byte for its kind,
 * its whole length as two big-endian bytes, and then any payload. */
#pragma once

#include "util/util.h"

#define WIRE_HEADER_BYTES 8
/* The largest that any row sends. */
#define WIRE_MAX_BYTES 4096

/* An echo differs from its request in kind, so that a plain echo service cannot pass for ours. */
typedef enum { WIRE_REQUEST = 1, WIRE_ECHO, WIRE_FULL } WireKind;

typedef enum {
    WIRE_WHOLE,
    WIRE_PARTIAL, /* valid so far */
    WIRE_MALFORMED
} WireStatus;

typedef struct {
    WireKind kind;
    uint32_t bytes; /* with the header */
} WireHeader;

/* Parses the first message in `size` untrusted bytes. Fills in `header` if the message is whole. */
WireStatus wire_parse(const uint8_t *data, size_t size, WireHeader *header);

void wire_write_header(uint8_t *message, WireHeader header);
