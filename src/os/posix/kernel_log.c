/* /dev/kmsg, where each read gives one record. A saved copy of it is read in the same way. */
#include "os/file.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

/* The kernel refuses a read that has less room than this. */
#define RECORD_BYTES (8 * KIB)
/* Twice the largest buffer that a kernel can be built with, so that a flood cannot keep the reader here. */
#define LOG_BYTES_MAX (64 * MIB)

bool os_read_kernel_log(const char *path, LineReader read_line, void *context) {
    const int descriptor = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (descriptor < 0) {
        return false;
    }
    char buffer[2 * RECORD_BYTES + 1];
    size_t kept = 0;
    ssize_t bytes = 0;
    for (uint64_t total = 0; total<LOG_BYTES_MAX; total += bytes> 0 ? (uint64_t)bytes : RECORD_BYTES) {
        bytes = read(descriptor, buffer + kept, RECORD_BYTES);
        /* EPIPE says that records were overwritten meanwhile, and the next read goes on after them. */
        if (bytes == 0 || (bytes < 0 && errno != EPIPE && errno != EINTR)) {
            break;
        }
        char *line = buffer;
        char *const end = buffer + kept + MAX(bytes, 0);
        for (char *newline = NULL; (newline = memchr(line, '\n', (size_t)(end - line))) != NULL;
             line = newline + 1) {
            *newline = '\0';
            read_line(line, context);
        }
        kept = MIN((size_t)(end - line), RECORD_BYTES);
        memmove(buffer, line, kept);
    }
    const int reason = errno;
    close(descriptor);
    errno = reason;
    return bytes >= 0 || reason == EAGAIN;
}
