#include "bench/latency/net/address.h"

#include "os/socket.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define DIGITS "0123456789"
#define NAME_CHARACTERS DIGITS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ-_."

static bool consists_of(const char *text, const char *characters) {
    return text[0] != '\0' && text[strspn(text, characters)] == '\0';
}

/* A resolver accepts 7337, 10.1, 010.0.0.1 and 0x7f as addresses, but none is the host that a user meant. */
static bool ends_in_number(const char *host) {
    const char *const dot = strrchr(host, '.');
    const char *const last = dot != NULL ? dot + 1 : host;
    return consists_of(last, DIGITS) || strncasecmp(last, "0x", 2) == 0;
}

static bool check_name(const char *host, Error *error) {
    if (!consists_of(host, NAME_CHARACTERS) || host[0] == '-' || host[0] == '.' ||
        strstr(host, "..") != NULL) {
        return FAIL(error, CAUSE_INVALID, "expected a host's name or address, such as node2:%d",
                    DEFAULT_PORT);
    }
    return !ends_in_number(host) || os_ip_version(host) == IP_V4 ||
           FAIL(error, CAUSE_INVALID, "expected a host's name or a whole address, such as 192.0.2.7:%d",
                DEFAULT_PORT);
}

/* A link-local address has its interface after a '%'. */
static bool check_ipv6(const char *host, Error *error) {
    const size_t length = strcspn(host, "%");
    return (os_ip_version(label("%.*s", (int)length, host).text) == IP_V6 &&
            (host[length] == '\0' || consists_of(host + length + 1, NAME_CHARACTERS))) ||
           FAIL(error, CAUSE_INVALID, "expected an IPv6 address between the brackets");
}

/* Sets `port` to what follows the colon, or to NULL. */
static bool parse_host(const char *text, Address *address, const char **port, Error *error) {
    const bool has_brackets = text[0] == '[';
    const size_t length = strcspn(text + has_brackets, has_brackets ? "]" : ":");
    const char *rest = text + has_brackets + length;
    if (has_brackets ? *rest++ != ']' || (*rest != '\0' && *rest != ':')
                     : strchr(text, ':') != strrchr(text, ':')) {
        return FAIL(error, CAUSE_INVALID,
                    "expected HOST:PORT, with an IPv6 address in brackets, as in [::1]:%d", DEFAULT_PORT);
    }
    if (length > HOST_NAME_BYTES) {
        return FAIL(error, CAUSE_INVALID, "a host's name has at most %d characters", HOST_NAME_BYTES);
    }
    TEXT_SET(address->host, "%.*s", (int)length, text + has_brackets);
    *port = *rest == ':' ? rest + 1 : NULL;
    return (has_brackets ? check_ipv6 : check_name)(address->host, error);
}

static bool parse_port(const char *text, uint32_t least, Address *address, Error *error) {
    const unsigned long port = strtoul(text, NULL, 10);
    address->port = (uint16_t)port;
    return (consists_of(text, DIGITS) && port >= least && port <= UINT16_MAX) ||
           FAIL(error, CAUSE_INVALID, "expected a port from %u to %d", least, UINT16_MAX);
}

bool address_parse_server(const char *text, Address *address, Error *error) {
    const char *port = NULL;
    address->port = DEFAULT_PORT;
    return parse_host(text, address, &port, error) && (port == NULL || parse_port(port, 1, address, error));
}

bool address_parse_listener(const char *text, Address *address, Error *error) {
    const char *port = text;
    TEXT_SET(address->host, "%s", LOOPBACK_HOST);
    if (!consists_of(text, DIGITS) && !parse_host(text, address, &port, error)) {
        return false;
    }
    return port != NULL ? parse_port(port, 0, address, error)
                        : FAIL(error, CAUSE_INVALID, "expected PORT or HOST:PORT, such as %s",
                               address_text(address->host, DEFAULT_PORT).text);
}

AddressText address_text(const char *host, uint16_t port) {
    const bool is_ipv6 = strchr(host, ':') != NULL;
    AddressText text;
    TEXT_SET(text.text, "%s%s%s:%u", is_ipv6 ? "[" : "", host, is_ipv6 ? "]" : "", port);
    return text;
}

bool address_is_loopback(const char *host) {
    static const char mapped[] = "::ffff:";
    const char *const ipv4 = strncmp(host, mapped, strlen(mapped)) == 0 ? host + strlen(mapped) : host;
    return strcmp(host, "::1") == 0 || strncmp(ipv4, "127.", strlen("127.")) == 0;
}
