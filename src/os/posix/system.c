#include "os/system.h"

#include "os/file.h"
#include "os/posix/self.h"
#include "os/sysfs.h"

#include <dlfcn.h>
#include <errno.h>
#include <iconv.h>
#include <inttypes.h>
#include <langinfo.h>
#include <locale.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

const char os_cuda_library[] = "libcuda.so.1";
const char os_nvml_library[] = "libnvidia-ml.so.1";

void os_init(int *count, char ***arguments) { /* NOLINT(readability-non-const-parameter): Windows sets it */
    (void)arguments;
    self_init(*count);
    signal(SIGXFSZ, SIG_IGN); /* a file past its size limit is then an ordinary write error */
    /* If a launcher left SIGCHLD ignored, waitpid could not say how a worker ended. */
    signal(SIGCHLD, SIG_DFL);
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

#define STEAL_COLUMN 8

static uint64_t stolen_ticks(int32_t cpu) {
    FILE *const file = os_open_file("/proc/stat");
    if (file == NULL) {
        return 0;
    }
    const Label name = label("cpu%" PRId32 " ", cpu);
    uint64_t ticks = 0;
    for (char line[512]; fgets(line, sizeof line, file) != NULL && strncmp(line, "cpu", 3) == 0;) {
        char *rest = (char *)text_after(line, name.text);
        for (uint32_t column = 0; rest != NULL && column < STEAL_COLUMN; column++) {
            ticks = strtoull(rest, &rest, 10);
        }
    }
    fclose(file);
    return ticks;
}

Interference os_interference(int32_t cpu) {
    struct rusage usage;
    return (Interference){.switches = getrusage(RUSAGE_THREAD, &usage) == 0 ? (uint64_t)usage.ru_nivcsw : 0,
                          .stolen_seconds = (double)stolen_ticks(cpu) / (double)sysconf(_SC_CLK_TCK)};
}

void os_set_variable(const char *name, const char *value) {
    setenv(name, value, 1);
}

uint32_t os_cpu_count(void) {
    cpu_set_t allowed;
    const long count = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed)
                                                                           : sysconf(_SC_NPROCESSORS_ONLN);
    return (uint32_t)MAX(count, 1);
}

uint32_t os_process_id(void) {
    return (uint32_t)getpid();
}

void os_unset_variable(const char *name) {
    unsetenv(name);
}

LongLabel os_own_host_name(void) {
    LongLabel name = {{0}};
    return gethostname(name.text, sizeof name.text - 1) == 0 ? name : (LongLabel){"unknown"};
}

HostFacts os_host_facts(void) {
    return (HostFacts){0};
}

/* A battery is asked last, since firmware answers slowly. One whose scope is "Device" powers a mouse or the
 * like. Under load a battery may drain while the machine is plugged in. */
bool os_read_power_source(bool *on_battery) {
    const SystemPath supplies = system_path("/sys/class/power_supply");
    TextList names = sysfs_list(supplies.text);
    TextList batteries = {0};
    bool is_plugged_in = false;
    FOR_EACH(name, names.items, names.count) {
        const SystemPath supply = sysfs_path(supplies.text, *name);
        if (strcmp(sysfs_text(supply.text, "scope").text, "Device") == 0) {
            continue;
        }
        if (strcmp(sysfs_text(supply.text, "type").text, "Battery") == 0) {
            text_list_add(&batteries, supply.text);
        } else {
            is_plugged_in = is_plugged_in || sysfs_number(supply.text, "online") > 0;
        }
    }
    *on_battery = false;
    for (size_t i = 0; i < batteries.count && !is_plugged_in && !*on_battery; i++) {
        *on_battery = strcmp(sysfs_text(batteries.items[i], "status").text, "Discharging") == 0;
    }
    const bool has_battery = batteries.count > 0;
    text_list_free(&batteries);
    text_list_free(&names);
    return has_battery;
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

bool os_input_has_data(void) {
    struct stat input;
    if (fstat(STDIN_FILENO, &input) != 0) {
        return false;
    }
    if (S_ISREG(input.st_mode)) {
        const off_t offset = lseek(STDIN_FILENO, 0, SEEK_CUR);
        return offset >= 0 && offset < input.st_size;
    }
    /* Some shells make their pipes of sockets. */
    int unread = 0;
    return (S_ISFIFO(input.st_mode) || S_ISSOCK(input.st_mode)) &&
           ioctl(STDIN_FILENO, FIONREAD, &unread) == 0 && unread > 0;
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
        return FAIL_NULL(error, CAUSE_INVALID,
                         "it is UTF-16, which this system cannot convert; save it as UTF-8");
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
        return FAIL_NULL(error, CAUSE_INVALID, "its UTF-16 is damaged or cut off");
    }
    return decoded;
}
