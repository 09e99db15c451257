/* A kernel that misleads, for tests/e2e/latency/test_ladder_memory.py. Each variable turns on one part.
 *
 * FAKE_AFFINITY  "ignored": binding succeeds and does nothing. "astray": it also reads back as set, but every
 *                thread is on CPU 0. "kept": threads seem to be where they are bound, on CPUs that need not
 * exist. FAKE_MEMINFO   the text of /proc/meminfo. FAKE_LOAD      "busy": involuntary switches and every
 * CPU's steal time rise with each look. "idle": they do not.
 */
#include <dlfcn.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#define REAL(name) (__extension__(__typeof__(&(name))) dlsym(RTLD_NEXT, #name))
#define RISE 1000

static _Thread_local cpu_set_t binding;

static bool is_set_to(const char *name, const char *value) {
    const char *const text = getenv(name);
    return text != NULL && strcmp(text, value) == 0;
}

static bool remembers_binding(void) {
    return is_set_to("FAKE_AFFINITY", "kept") || is_set_to("FAKE_AFFINITY", "astray");
}

static size_t within_binding(size_t size) {
    return size < sizeof binding ? size : sizeof binding;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's names are reserved */
int sched_setaffinity(pid_t thread, size_t size, const cpu_set_t *cpus) {
    if (getenv("FAKE_AFFINITY") == NULL) {
        return REAL(sched_setaffinity)(thread, size, cpus);
    }
    CPU_ZERO(&binding);
    memcpy(&binding, cpus, within_binding(size));
    return 0;
}

int sched_getaffinity(pid_t thread, size_t size, cpu_set_t *cpus) {
    if (!remembers_binding()) {
        return REAL(sched_getaffinity)(thread, size, cpus);
    }
    memset(cpus, CPU_COUNT(&binding) == 0 ? 0xFF : 0, size);
    if (CPU_COUNT(&binding) > 0) {
        memcpy(cpus, &binding, within_binding(size));
    }
    return 0;
}

int sched_getcpu(void) {
    if (!remembers_binding()) {
        return REAL(sched_getcpu)();
    }
    for (size_t cpu = 0; cpu < CPU_SETSIZE && is_set_to("FAKE_AFFINITY", "kept"); cpu++) {
        if (CPU_ISSET(cpu, &binding)) {
            return (int)cpu;
        }
    }
    return 0;
}

static long load(long *looks) {
    return is_set_to("FAKE_LOAD", "busy") ? ++*looks * RISE : 0;
}

int getrusage(__rusage_who_t who, struct rusage *usage) {
    static long looks;
    const int status = REAL(getrusage)(who, usage);
    if (getenv("FAKE_LOAD") != NULL) {
        usage->ru_nivcsw = load(&looks);
    }
    return status;
}

static FILE *open_statistics(void) {
    static long looks;
    const long stolen = load(&looks);
    FILE *const file = tmpfile();
    fprintf(file, "cpu  1 2 3 4 5 6 7 8 9 10\n");
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
        fprintf(file, "cpu%d 1 2 3 4 5 6 7 %ld 9 10\n", cpu, stolen);
    }
    fseek(file, 0, SEEK_SET);
    return file;
}

FILE *fopen(const char *path, const char *mode) {
    char *const meminfo = getenv("FAKE_MEMINFO");
    if (meminfo != NULL && strcmp(path, "/proc/meminfo") == 0) {
        return fmemopen(meminfo, strlen(meminfo), "r");
    }
    const bool is_faked = getenv("FAKE_LOAD") != NULL && strcmp(path, "/proc/stat") == 0;
    return is_faked ? open_statistics() : REAL(fopen)(path, mode);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
