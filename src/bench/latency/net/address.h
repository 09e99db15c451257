/* Parsing and printing HOST:PORT. Nothing here asks a name server. */
#pragma once

#include "util/error.h"

#define DEFAULT_PORT 7337
#define LOOPBACK_HOST "127.0.0.1"
/* The most that DNS allows. */
#define HOST_NAME_BYTES 254

typedef struct {
    char host[HOST_NAME_BYTES + 1]; /* without brackets */
    uint16_t port;
} Address;

/* HOST[:PORT], with an IPv6 host in brackets. */
bool address_parse_server(const char *text, Address *address, Error *error);
/* [HOST:]PORT. The host is loopback by default, and the port may be 0. */
bool address_parse_listener(const char *text, Address *address, Error *error);

typedef struct {
    char text[HOST_NAME_BYTES + sizeof "[]:65535"];
} AddressText;

AddressText address_text(const char *host, uint16_t port);

/* `host` is a numeric address, as the system writes it. */
bool address_is_loopback(const char *host);
