#include "os/socket.h"

#include "os/bsd.h"
#include "os/system.h"

#include <stdlib.h>

struct Socket {
    BsdSocket handle;
};

IpVersion os_ip_version(const char *text) {
    struct in6_addr address;
    bsd_start();
    return inet_pton(AF_INET, text, &address) == 1    ? IP_V4
           : inet_pton(AF_INET6, text, &address) == 1 ? IP_V6
                                                      : IP_NONE;
}

static void set_option(BsdSocket handle, int level, int option, int value) {
    setsockopt(handle, level, option, (const char *)&value, sizeof value);
}

static bool fail_with(int code, Error *error) {
    return FAIL(error, CAUSE_UNSUPPORTED, "%s", bsd_describe(code).text);
}

static Socket *wrap(BsdSocket handle) {
    Socket *const wrapped = allocate(1, sizeof *wrapped);
    wrapped->handle = handle;
    return wrapped;
}

typedef bool (*SocketOpener)(BsdSocket handle, const struct addrinfo *address, double seconds, Error *error);

/* Tries each of the host's addresses. They share the time, so that a dead one leaves some for the next. */
static Socket *open_first(const char *host, uint16_t port, double deadline, SocketOpener opener,
                          Error *error) {
    struct addrinfo *const addresses = bsd_look_up(host, port, deadline, error);
    if (addresses == NULL) {
        return NULL;
    }
    uint32_t left = 0;
    for (const struct addrinfo *address = addresses; address != NULL; address = address->ai_next) {
        left++;
    }
    Socket *opened = NULL;
    for (const struct addrinfo *address = addresses; address != NULL && opened == NULL;
         address = address->ai_next, left--) {
        const BsdSocket handle = socket(address->ai_family, SOCK_STREAM, IPPROTO_TCP);
        if (handle == BSD_NO_SOCKET) {
            fail_with(bsd_last_error(), error);
            continue;
        }
        bsd_set_nonblocking(handle);
        const double seconds = (deadline - os_now()) / left;
        if (opener(handle, address, MAX(seconds, 0), error)) {
            opened = wrap(handle);
        } else {
            bsd_close(handle);
        }
    }
    freeaddrinfo(addresses);
    return opened;
}

static bool start_listening(BsdSocket handle, const struct addrinfo *address, double seconds, Error *error) {
    (void)seconds;
    set_option(handle, SOL_SOCKET, BSD_BIND_OPTION, 1);
    if (address->ai_family == AF_INET6) {
        set_option(handle, IPPROTO_IPV6, IPV6_V6ONLY, 0); /* systems differ on whether [::] includes IPv4 */
    }
    return (bind(handle, address->ai_addr, (socklen_t)address->ai_addrlen) == 0 &&
            listen(handle, SOMAXCONN) == 0) ||
           fail_with(bsd_last_error(), error);
}

Socket *os_listen(const char *host, uint16_t port, double deadline, Error *error) {
    return open_first(host, port, deadline, start_listening, error);
}

static void prepare(BsdSocket handle) {
    set_option(handle, IPPROTO_TCP, TCP_NODELAY, 1);
    bsd_prepare(handle);
}

Socket *os_accept(Socket *listener) {
    if (!bsd_wait(listener->handle, BSD_READABLE, SOCKET_TICK_SECONDS)) {
        return NULL;
    }
    const BsdSocket handle = accept(listener->handle, NULL, NULL);
    if (handle == BSD_NO_SOCKET) {
        /* With no descriptors left, the listener stays readable and the caller would spin. */
        os_sleep(SOCKET_TICK_SECONDS);
        return NULL;
    }
    prepare(handle);
    return wrap(handle);
}

static bool connect_to(BsdSocket handle, const struct addrinfo *address, double seconds, Error *error) {
    int code = connect(handle, address->ai_addr, (socklen_t)address->ai_addrlen) == 0 ? 0 : bsd_last_error();
    if (bsd_would_block(code)) {
        if (!bsd_wait(handle, BSD_WRITABLE, seconds)) {
            return FAIL(error, CAUSE_UNSUPPORTED, "no answer; the host may be down or behind a firewall");
        }
        socklen_t size = sizeof code;
        getsockopt(handle, SOL_SOCKET, SO_ERROR, (char *)&code, &size);
    }
    prepare(handle);
    return code == 0 || fail_with(code, error);
}

Socket *os_connect(const char *host, uint16_t port, double deadline, Error *error) {
    return open_first(host, port, deadline, connect_to, error);
}

void os_close_socket(Socket *socket) {
    bsd_close(socket->handle);
    free(socket);
}

void os_wait_for_sockets(Socket *const *sockets, size_t count, double seconds, bool *is_ready) {
    struct pollfd *const watched = allocate(count, sizeof *watched);
    for (size_t i = 0; i < count; i++) {
        watched[i] =
            (struct pollfd){.fd = sockets[i] != NULL ? sockets[i]->handle : BSD_NO_SOCKET, .events = POLLIN};
    }
    const bool any = bsd_poll(watched, count, (int)(seconds * 1000)) > 0;
    for (size_t i = 0; i < count; i++) {
        is_ready[i] = any && sockets[i] != NULL && watched[i].revents != 0;
    }
    free(watched);
}

int64_t os_send(Socket *socket, const uint8_t *data, size_t size) {
    const int64_t sent = bsd_send(socket->handle, data, size);
    if (sent < 0 && bsd_would_block(bsd_last_error())) {
        bsd_wait(socket->handle, BSD_WRITABLE, SOCKET_TICK_SECONDS);
        return 0;
    }
    return sent < 0 ? SOCKET_ENDED : sent;
}

int64_t os_receive(Socket *socket, uint8_t *data, size_t size) {
    const int64_t received = bsd_receive(socket->handle, data, size);
    return received > 0 ? received : received < 0 && bsd_would_block(bsd_last_error()) ? 0 : SOCKET_ENDED;
}

static SocketAddress read_address(const Socket *socket, bool of_peer) {
    struct sockaddr_storage storage;
    struct sockaddr *const address = (struct sockaddr *)&storage;
    socklen_t size = sizeof storage;
    const int code =
        of_peer ? getpeername(socket->handle, address, &size) : getsockname(socket->handle, address, &size);
    SocketAddress result = {0};
    char port[sizeof "65535"];
    if (code != 0 || getnameinfo(address, size, result.host, sizeof result.host, port, sizeof port,
                                 NI_NUMERICHOST | NI_NUMERICSERV) != 0) {
        return (SocketAddress){0};
    }
    result.port = (uint16_t)strtoul(port, NULL, 10);
    return result;
}

SocketAddress os_local_address(const Socket *socket) {
    return read_address(socket, false);
}

SocketAddress os_peer_address(const Socket *socket) {
    return read_address(socket, true);
}
