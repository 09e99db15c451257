#include "os/bsd.h"

#include "os/socket.h"

#include <fcntl.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/time.h>

void bsd_start(void) {
}

void os_allow_many_sockets(void) {
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
    }
}

bool bsd_would_block(int code) {
    return code == EAGAIN || code == EINTR || code == EINPROGRESS;
}

Label bsd_describe(int code) {
    return label("%s", strerror(code));
}

Label bsd_describe_lookup(int code) {
    return label("%s", gai_strerror(code));
}

void bsd_set_nonblocking(BsdSocket handle) {
    fcntl(handle, F_SETFL, O_NONBLOCK);
}

/* The socket blocks with a timeout, so that a timed message needs no extra call to poll. */
void bsd_prepare(BsdSocket handle) {
    const struct timeval tick = {.tv_usec = (suseconds_t)(SOCKET_TICK_SECONDS * 1e6)};
    setsockopt(handle, SOL_SOCKET, SO_RCVTIMEO, &tick, sizeof tick);
    fcntl(handle, F_SETFL, 0);
}

bool bsd_wait(BsdSocket handle, BsdReadiness readiness, double seconds) {
    struct pollfd wanted = {.fd = handle, .events = readiness == BSD_READABLE ? POLLIN : POLLOUT};
    return poll(&wanted, 1, (int)(seconds * 1000)) > 0;
}

int64_t bsd_send(BsdSocket handle, const uint8_t *data, size_t size) {
    return send(handle, data, size, MSG_DONTWAIT | MSG_NOSIGNAL);
}

int64_t bsd_receive(BsdSocket handle, uint8_t *data, size_t size) {
    return recv(handle, data, size, 0);
}
