#include "os/system.h"

#include "os/file.h"

#include <dlfcn.h>
#include <errno.h>
#include <iconv.h>
#include <langinfo.h>
#include <locale.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

const char os_cuda_library[] = "libcuda.so.1";
const char os_nvml_library[] = "libnvidia-ml.so.1";

void os_init(int *count, char ***arguments) { /* NOLINT(readability-non-const-parameter): Windows sets it */
    (void)count, (void)arguments;
    signal(SIGXFSZ, SIG_IGN); /* a file past its size limit is then an ordinary write error */
    signal(SIGCHLD,
           SIG_DFL); /* if a launcher left SIGCHLD ignored, waitpid could not say how a worker ended */
    /* hwloc's plug-ins would load GPU drivers into a process that must not hang on one. */
    setenv("HWLOC_PLUGINS_PATH", "", 0);
}

double os_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / GIGA;
}

void os_sleep(double seconds) {
    poll(NULL, 0, (int)(seconds * 1000));
}

void os_yield(void) {
    sched_yield();
}

void os_unset_variable(const char *name) {
    unsetenv(name);
}

void os_host_name(char *name, size_t size) {
    char whole[256] = "";
    text_set(name, size, "%s", gethostname(whole, sizeof whole - 1) == 0 ? whole : "unknown");
}

HostFacts os_host_facts(void) {
    return (HostFacts){0};
}

bool os_has_unix_tree(void) {
    return true;
}

bool os_has_memory_policies(void) {
    return true;
}

bool os_has_luids(void) {
    return os_exists("/dev/dxg"); /* under WSL */
}

void *os_load_library(const char *name, Error *error) {
    void *const library = dlopen(name, RTLD_NOW | RTLD_LOCAL);
    if (library == NULL) {
        error_set(error, CAUSE_UNSUPPORTED, "the driver's library is not installed (%s)", dlerror());
    }
    return library;
}

AnyFunction os_find_function(void *library, const char *name) {
    return (AnyFunction)dlsym(library, name);
}

uint8_t *os_map_memory(uint64_t bytes, bool huge_pages, int32_t node) {
    (void)node;
    const uint64_t length = round_up(bytes, HUGE_PAGE_BYTES);
    uint8_t *const mapped =
        mmap(NULL, length + HUGE_PAGE_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapped == MAP_FAILED) {
        return NULL;
    }
    const uint64_t head = round_up((uintptr_t)mapped, HUGE_PAGE_BYTES) - (uintptr_t)mapped;
    if (head > 0) {
        munmap(mapped, head);
    }
    munmap(mapped + head + length, HUGE_PAGE_BYTES - head);
    if (huge_pages) {
        madvise(mapped + head, length, MADV_HUGEPAGE);
    }
    return mapped + head;
}

void os_unmap_memory(uint8_t *memory, uint64_t bytes) {
    munmap(memory, round_up(bytes, HUGE_PAGE_BYTES));
}

/* The number after `key` in a small file. */
static uint64_t read_number(const char *directory, const char *name, const char *key, uint64_t fallback) {
    char path[PATH_BYTES];
    char text[8192];
    os_format_path(path, "%s/%s", directory, name);
    const char *const found = os_read_text(path, text, sizeof text) ? strstr(text, key) : NULL;
    if (found == NULL) {
        return fallback;
    }
    char *end = NULL;
    const uint64_t number = strtoull(found + strlen(key), &end, 10);
    return end == found + strlen(key) ? fallback : number;
}

typedef struct {
    const char *membership, *mount, *limit, *in_use;
} CgroupLimit;

/* The least room under any limit from this process's control group up to the root. Page cache does not
 * count as used, since the kernel gives it back. */
static uint64_t room_in_cgroups(const char *root, const CgroupLimit *kind) {
    char directory[PATH_BYTES];
    os_format_path(directory, "%s/proc/self/cgroup", root);
    char text[4096] = "\n";
    const char *const entry =
        os_read_text(directory, text + 1, sizeof text - 1) ? strstr(text, kind->membership) : NULL;
    uint64_t room = UINT64_MAX;
    if (entry == NULL) {
        return room;
    }
    const char *const group = entry + strlen(kind->membership);
    os_format_path(directory, "%s%s%.*s", root, kind->mount, (int)strcspn(group, "\n"), group);
    for (; strlen(directory) >= strlen(root) + strlen(kind->mount); *strrchr(directory, '/') = '\0') {
        const uint64_t limit = read_number(directory, kind->limit, "", UINT64_MAX);
        const uint64_t used = read_number(directory, "memory.stat", kind->in_use, 0);
        room = MIN(room, limit - MIN(used, limit));
    }
    return room;
}

uint64_t os_free_memory(void) {
    static const CgroupLimit kinds[] = {
        {"\n0::", "/sys/fs/cgroup", "memory.max", "anon "},
        /* Past memory.high the kernel throttles the process, which would distort the measurement. */
        {"\n0::", "/sys/fs/cgroup", "memory.high", "anon "},
        {":memory:", "/sys/fs/cgroup/memory", "memory.limit_in_bytes", "total_rss "}};
    uint64_t room = read_number("/proc", "meminfo", "MemAvailable:", UINT64_MAX / KIB) * KIB;
    /* The real limits apply even when BUSMETER_SYSROOT describes another machine. */
    const char *const roots[] = {"", getenv("BUSMETER_SYSROOT")};
    for (size_t r = 0; r < COUNT_OF(roots) && roots[r] != NULL; r++) {
        for (size_t i = 0; i < COUNT_OF(kinds); i++) {
            const uint64_t in_group = room_in_cgroups(roots[r], &kinds[i]);
            room = MIN(room, in_group);
        }
    }
    return room;
}

static volatile sig_atomic_t noted_signal;

/* Wrappers forward a signal that the terminal has already sent, so a second one ends the program only if it
 * comes this much later. */
#define SECOND_INTERRUPT_SECONDS 1

static void note_signal(int number) {
    static volatile time_t first;
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    if (noted_signal == 0) {
        first = now.tv_sec;
    } else if (number == SIGINT && now.tv_sec > first + SECOND_INTERRUPT_SECONDS) {
        signal(number, SIG_DFL);
        raise(number);
    }
    noted_signal = number;
}

void os_catch_interrupts(void) {
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP};
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        const struct sigaction action = {.sa_handler = note_signal, .sa_flags = SA_RESTART};
        struct sigaction inherited;
        /* Under nohup, SIGHUP must stay ignored. */
        if (sigaction(numbers[i], NULL, &inherited) == 0 &&
            (numbers[i] != SIGHUP || inherited.sa_handler != SIG_IGN)) {
            sigaction(numbers[i], &action, NULL);
        }
    }
}

bool os_interrupted(void) {
    return noted_signal != 0;
}

void os_resume_interrupt(void) {
    if (noted_signal != 0) {
        signal(noted_signal, SIG_DFL);
        raise(noted_signal);
    }
}

uint32_t os_terminal_width(Console console) {
    const int descriptor = console == CONSOLE_OUTPUT ? STDOUT_FILENO : STDERR_FILENO;
    const char *const kind = getenv("TERM");
    if (!isatty(descriptor) || (kind != NULL && strcmp(kind, "dumb") == 0)) {
        return 0;
    }
    struct winsize size;
    return ioctl(descriptor, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

bool os_locale_is_utf8(void) {
    /* Only LC_CTYPE is set, so that numbers keep their decimal point in every locale. */
    return setlocale(LC_CTYPE, "") != NULL && strcmp(nl_langinfo(CODESET), "UTF-8") == 0;
}

bool os_output_is_abandoned(void) {
    struct pollfd output = {.fd = STDOUT_FILENO};
    return poll(&output, 1, 0) > 0 && (output.revents & POLLERR) != 0;
}

bool os_write_found_no_reader(void) {
    return errno == EPIPE;
}

void os_send_lines_at_once(void) {
    setvbuf(stdout, NULL, _IOLBF, BUFSIZ);
}

char *os_decode_utf16(const char *text, size_t *length, Error *error) {
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    if ((intptr_t)converter == -1) {
        error_set(error, CAUSE_INVALID, "it is UTF-16, which this system cannot convert; save it as UTF-8");
        return NULL;
    }
    size_t room = 2 * *length;
    char *const decoded = allocate(room + 1, 1);
    char *in = (char *)text;
    char *out = decoded;
    const bool ok = iconv(converter, &in, length, &out, &room) != (size_t)-1;
    iconv_close(converter);
    *length = (size_t)(out - decoded);
    if (!ok) {
        free(decoded);
        error_set(error, CAUSE_INVALID, "its UTF-16 is damaged or cut off");
        return NULL;
    }
    return decoded;
}
