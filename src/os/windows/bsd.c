#include "os/bsd.h"

#include "os/socket.h"
#include "os/windows/win32.h"

void bsd_start(void) {
    WSADATA details;
    WSAStartup(MAKEWORD(2, 2), &details); /* if it fails, so does the next call, with the cause */
}

void os_allow_many_sockets(void) {
}

bool bsd_would_block(int code) {
    return code == WSAEWOULDBLOCK;
}

/* Windows' own sentences for the commonest two are too long for a label. */
Label bsd_describe(int code) {
    return code == WSAECONNREFUSED ? label("Connection refused")
           : code == WSAEADDRINUSE ? label("Address already in use")
                                   : describe_failure((DWORD)code);
}

Label bsd_describe_lookup(int code) {
    return describe_failure((DWORD)code);
}

void bsd_set_nonblocking(BsdSocket handle) {
    u_long on = 1;
    ioctlsocket(handle, (long)FIONBIO, &on);
}

/* Winsock forbids using a socket after its recv has timed out, so select does the waiting. */
void bsd_prepare(BsdSocket handle) {
    bsd_set_nonblocking(handle);
}

/* Before Windows 10 2004, WSAPoll never reports a failure to connect. */
bool bsd_wait(BsdSocket handle, BsdReadiness readiness, double seconds) {
    fd_set ready = {1, {handle}};
    fd_set failed = ready;
    const long microseconds = (long)(seconds * 1e6);
    struct timeval limit = {microseconds / 1000000, microseconds % 1000000};
    return (readiness == BSD_READABLE ? select(0, &ready, NULL, NULL, &limit)
                                      : select(0, NULL, &ready, &failed, &limit)) > 0;
}

int64_t bsd_send(BsdSocket handle, const uint8_t *data, size_t size) {
    return send(handle, (const char *)data, (int)size, 0);
}

int64_t bsd_receive(BsdSocket handle, uint8_t *data, size_t size) {
    bsd_wait(handle, BSD_READABLE, SOCKET_TICK_SECONDS);
    return recv(handle, (char *)data, (int)size, 0);
}
