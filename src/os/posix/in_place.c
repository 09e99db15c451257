#include "os/posix/in_place.h"

#include "os/system.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* No event tells of a pipe's first reader. This is often enough not to be noticed. */
#define POLL_SECONDS 0.002

int own_output_at(const char *path) {
    struct stat named;
    struct stat own;
    for (int descriptor = STDOUT_FILENO; descriptor <= STDERR_FILENO && stat(path, &named) == 0;
         descriptor++) {
        if (fstat(descriptor, &own) == 0 && own.st_dev == named.st_dev && own.st_ino == named.st_ino) {
            return descriptor;
        }
    }
    return -1;
}

bool os_is_stream(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && !S_ISDIR(status.st_mode) &&
           (!S_ISREG(status.st_mode) || own_output_at(path) >= 0 || text_after(path, "/dev/fd/") != NULL);
}

static bool pause_until(double deadline) {
    os_sleep(POLL_SECONDS);
    errno = ETIMEDOUT;
    return os_now() < deadline && !os_interrupted();
}

static int open_stream(const char *path, double deadline) {
    struct stat status;
    const bool is_pipe = stat(path, &status) == 0 && S_ISFIFO(status.st_mode);
    int descriptor = -1;
    do {
        descriptor = open(path, O_WRONLY | O_APPEND | O_NONBLOCK | O_CLOEXEC);
    } while (descriptor < 0 && errno == ENXIO && is_pipe && pause_until(deadline));
    return descriptor;
}

/* Claims the room first, so that a full disk leaves the old contents. */
static int open_regular(const char *path, size_t bytes) {
    const int descriptor = open(path, O_WRONLY | O_CLOEXEC);
    if (descriptor >= 0 && fallocate(descriptor, FALLOC_FL_KEEP_SIZE, 0, (off_t)bytes) != 0 &&
        (errno == ENOSPC || errno == EDQUOT || errno == EFBIG)) {
        const int reason = errno;
        close(descriptor);
        errno = reason;
        return -1;
    }
    return descriptor;
}

static bool write_all(int descriptor, const char *text, size_t bytes, double deadline) {
    /* A reader that leaves costs this output, and not the others. */
    void (*const previous)(int) = signal(SIGPIPE, SIG_IGN);
    size_t done = 0;
    for (bool ok = true; ok && done < bytes;) {
        const ssize_t count = write(descriptor, text + done, bytes - done);
        done += count > 0 ? (size_t)count : 0;
        ok = count >= 0 || ((errno == EAGAIN || errno == EINTR) && pause_until(deadline));
    }
    signal(SIGPIPE, previous);
    return done == bytes;
}

bool write_in_place(const char *path, FileWriter writer, const void *context, PipeDeadlines deadlines) {
    char *text = NULL;
    size_t bytes = 0;
    FILE *const memory = open_memstream(&text, &bytes);
    if (memory == NULL) {
        return false;
    }
    writer(memory, context);
    fclose(memory);
    fflush(stdout);
    const int own = own_output_at(path);
    const bool is_regular = !os_is_stream(path);
    const int descriptor = own >= 0     ? dup(own)
                           : is_regular ? open_regular(path, bytes)
                                        : open_stream(path, deadlines.for_reader);
    const bool ok = descriptor >= 0 && write_all(descriptor, text, bytes, deadlines.for_writing) &&
                    (!is_regular || (ftruncate(descriptor, (off_t)bytes) == 0 && fsync(descriptor) == 0));
    const int reason = errno;
    if (descriptor >= 0) {
        close(descriptor);
    }
    free(text);
    errno = reason;
    return ok;
}
