#include "os/process.h"

#include "os/posix/self.h"
#include "os/system.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* The child talks over its standard input, a socket, since drivers print to standard output. */
#define CHANNEL STDIN_FILENO
#define REAP_INTERVAL_MILLISECONDS 1

struct Child {
    pid_t id;
    int channel, log;
    LogSink sink;
};

/* If the caller has closed a standard stream, a new descriptor may have taken its number. */
static int move_above_stderr(int descriptor) {
    const int moved = fcntl(descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    close(descriptor);
    return moved;
}

static bool open_pair(int pair[2]) {
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, pair) != 0) {
        return false;
    }
    pair[0] = move_above_stderr(pair[0]);
    pair[1] = move_above_stderr(pair[1]);
    return pair[0] >= 0 && pair[1] >= 0;
}

static int spawn(pid_t *id, const char *flag, const char *value, int channel, int log) {
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, channel, CHANNEL);
    posix_spawn_file_actions_adddup2(&actions, log, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, log, STDERR_FILENO);
    /* In a group of its own, the child never sees the terminal's Ctrl-C, not even while it starts. */
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
    const TextList *const command = self_command();
    char **const arguments = allocate(command->count + 3, sizeof *arguments);
    for (size_t i = 0; i < command->count; i++) {
        arguments[i] = (char *)command->items[i];
    }
    arguments[command->count] = (char *)flag;
    arguments[command->count + 1] = (char *)value;
    const int failure = posix_spawn(id, "/proc/self/exe", &actions, &attributes, arguments, environ);
    free(arguments);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return failure;
}

Child *os_start_child(const char *flag, const char *value, LogSink log, Error *error) {
    int channels[2] = {-1, -1};
    int logs[2] = {-1, -1};
    pid_t id = 0;
    const bool paired = open_pair(channels) && open_pair(logs);
    const int failure = paired ? spawn(&id, flag, value, channels[1], logs[1]) : errno;
    close(channels[1]);
    close(logs[1]);
    if (!paired || failure != 0) {
        close(channels[0]);
        close(logs[0]);
        return FAIL_NULL(error, CAUSE_NO_WORKER, "cannot start a worker process: %s", strerror(failure));
    }
    Child *const child = allocate(1, sizeof *child);
    *child = (Child){.id = id, .channel = channels[0], .log = logs[0], .sink = log};
    return child;
}

static bool send_all(int descriptor, const char *data, size_t size) {
    while (size > 0) {
        const ssize_t sent = send(descriptor, data, size, MSG_NOSIGNAL);
        if (sent < 0 && errno != EINTR) {
            return false;
        }
        data += MAX(sent, 0);
        size -= (size_t)MAX(sent, 0);
    }
    return true;
}

bool os_child_write(Child *child, const void *data, size_t size) {
    return send_all(child->channel, data, size);
}

static bool forward_log(Child *child) {
    char text[4096];
    const ssize_t length = recv(child->log, text, sizeof text, MSG_DONTWAIT);
    if (length > 0 && child->sink != NULL) {
        child->sink(text, (size_t)length);
    }
    if (length == 0) {
        close(child->log);
        child->log = -1;
    }
    return length > 0;
}

/* False at the deadline, or on a signal. */
static bool poll_until(struct pollfd *watched, size_t count, double deadline) {
    const double milliseconds = ceil((deadline - os_now()) * 1000);
    return poll(watched, count, (int)CLAMP(milliseconds, 0, INT32_MAX)) > 0;
}

bool os_wait_for_children(Child *const *children, size_t count, double seconds) {
    const double deadline = os_now() + seconds;
    struct pollfd *const channels = allocate(2 * count, sizeof *channels);
    struct pollfd *const logs = channels + count;
    bool ready = false;
    do {
        for (size_t i = 0; i < count; i++) {
            channels[i] = (struct pollfd){.fd = children[i]->channel, .events = POLLIN};
            logs[i] = (struct pollfd){.fd = children[i]->log, .events = POLLIN};
        }
        if (!poll_until(channels, 2 * count, deadline)) {
            break;
        }
        for (size_t i = 0; i < count; i++) {
            if (logs[i].revents != 0) {
                forward_log(children[i]);
            }
            ready = ready || channels[i].revents != 0;
        }
    } while (!ready && os_now() < deadline);
    free(channels);
    return ready;
}

int64_t os_child_read(Child *child, void *data, size_t size) {
    const ssize_t length = recv(child->channel, data, size, MSG_DONTWAIT);
    return length > 0 ? length : length < 0 && errno == EAGAIN ? 0 : CHILD_ENDED;
}

static bool reap(Child *child, double seconds, int *status) {
    const double deadline = os_now() + seconds;
    while (waitpid(child->id, status, WNOHANG) == 0) {
        if (os_now() >= deadline) {
            return false;
        }
        if (!forward_log(child)) {
            poll(NULL, 0, REAP_INTERVAL_MILLISECONDS);
        }
    }
    return true;
}

bool os_child_is_stopped(const Child *child) {
    siginfo_t state = {0};
    return waitid(P_PID, (id_t)child->id, &state, WSTOPPED | WNOHANG | WNOWAIT) == 0 && state.si_pid != 0;
}

void os_child_close_input(Child *child) {
    shutdown(child->channel, SHUT_WR);
}

Label os_end_child(Child *child, double seconds) {
    close(child->channel);
    int status = 0;
    Label ending = label("stuck in the kernel");
    if (reap(child, seconds, &status) ||
        (kill(child->id, SIGKILL) == 0 && reap(child, CHILD_KILL_SECONDS, &status))) {
        ending = WIFSIGNALED(status) ? label("%s", strsignal(WTERMSIG(status)))
                                     : label("exit code %d", WEXITSTATUS(status));
        while (forward_log(child)) {
        }
    }
    close(child->log);
    free(child);
    return ending;
}

void os_become_child(void) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    prctl(PR_SET_NAME, "busmeter");
    /* A scheduler signals every process of a job, and only the parent should react. */
    signal(SIGINT, SIG_IGN);
    signal(SIGTERM, SIG_IGN);
    signal(SIGHUP, SIG_IGN);
    /* Dumping gigabytes of buffers would turn a crash into a hang. */
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
}

bool os_parent_write(const void *data, size_t size) {
    return send_all(CHANNEL, data, size);
}

bool os_parent_has_sent(double seconds) {
    return poll_until(&(struct pollfd){.fd = CHANNEL, .events = POLLIN}, 1, os_now() + seconds);
}

bool os_parent_read(void *data, size_t size) {
    for (size_t done = 0; done < size;) {
        const ssize_t length = read(CHANNEL, (char *)data + done, size - done);
        if (length == 0 || (length < 0 && errno != EINTR)) {
            return false;
        }
        done += (size_t)MAX(length, 0);
    }
    return true;
}
