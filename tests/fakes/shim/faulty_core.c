/* Stands in front of the C library and libsnappy, with the fault that CORE_FAULT names. */
#include <dlfcn.h>
#include <snappy-c.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* Hundreds of nanoseconds on any machine. */
#define CALLS_PER_SLOW_READ 16

static bool has_fault(const char *name) {
    const char *const fault = getenv("CORE_FAULT");
    return fault != NULL && strcmp(fault, name) == 0;
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): the C library's names are reserved
int clock_gettime(clockid_t clock, struct timespec *now) {
    for (int call = has_fault("clock") ? CALLS_PER_SLOW_READ : 0; call > 0; call--) {
        syscall(SYS_clock_gettime, clock, now);
    }
    return (int)syscall(SYS_clock_gettime, clock, now);
}

snappy_status snappy_compress(const char *input, size_t input_length, char *compressed,
                              size_t *compressed_length) {
    __typeof__(snappy_compress) *const real =
        (__typeof__(snappy_compress) *)dlsym(RTLD_NEXT, "snappy_compress");
    const snappy_status status = real(input, input_length, compressed, compressed_length);
    if (has_fault("snappy")) {
        compressed[5] ^= 1; /* in the first literal, so that the block still decompresses */
    }
    return status;
}
