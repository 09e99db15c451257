/* Preloaded, it gives scratch files the habits that $ODD_DISK lists. If $ODD_DISK_IN is set, only the files
 * in that directory have them. */
#undef _FORTIFY_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <time.h>
#include <unistd.h>

#define REAL(name) ((__typeof__(&(name)))dlsym(RTLD_NEXT, #name))
#define BLOCK 4096
#define MIB (1024L * 1024)

/* The latest scratch file, and its second descriptor. */
static int scratch = -1, durable = -1;

static char *mapping;
static size_t mapped_bytes;

static bool has(const char *habit) {
    const char *const habits = getenv("ODD_DISK");
    return habits != NULL && strstr(habits, habit) != NULL;
}

static bool acts(int descriptor, const char *habit) {
    return descriptor >= 0 && (descriptor == scratch || descriptor == durable) && has(habit);
}

static bool is_odd(const char *path) {
    const char *const directory = getenv("ODD_DISK_IN");
    return directory == NULL || strncmp(path, directory, strlen(directory)) == 0;
}

static int refuse(int reason) {
    errno = reason;
    return -1;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's names are reserved */
int open(const char *path, int flags, ...) {
    const bool is_new = (flags & O_TMPFILE) == O_TMPFILE;
    va_list arguments;
    va_start(arguments, flags);
    const mode_t mode = is_new || (flags & O_CREAT) != 0 ? va_arg(arguments, mode_t) : 0;
    va_end(arguments);
    if ((flags & O_DSYNC) != 0 && scratch >= 0) {
        return durable = has("no-reopening") ? refuse(ENOENT) : REAL(open)(path, flags, mode);
    }
    if (is_new) {
        scratch = durable = -1;
    }
    if (!is_new || !is_odd(path)) {
        return REAL(open)(path, flags, mode);
    }
    const bool is_direct = (flags & O_DIRECT) != 0;
    if (has("read-only") || has("no-tmpfile")) {
        return refuse(has("read-only") ? EROFS : EOPNOTSUPP);
    }
    if (is_direct && has("refuses-direct-open")) {
        return refuse(EINVAL);
    }
    return scratch = REAL(open)(path, has("ignores-direct") ? flags & ~O_DIRECT : flags, mode);
}

int mkostemp(char *path, int flags) {
    const int descriptor = REAL(mkostemp)(path, flags);
    /* As in Linux, the refusal leaves the file behind. */
    if (descriptor >= 0 && (flags & O_DIRECT) != 0 && has("refuses-direct-open")) {
        close(descriptor);
        return refuse(EINVAL);
    }
    return scratch = descriptor;
}

/* Tells the test which process to look at. */
static void hang(void) {
    const char *const path = getenv("ODD_DISK_MARK");
    if (path != NULL) {
        char target[64];
        snprintf(target, sizeof target, "/proc/%d/fd/%d", getpid(), scratch);
        if (symlink(target, path) != 0) {
            abort();
        }
    }
    for (;;) {
        pause();
    }
}

ssize_t pread(int descriptor, void *data, size_t size, off_t offset) {
    if (acts(descriptor, "hangs")) {
        hang();
    }
    if (acts(descriptor, "io-error")) {
        return refuse(EIO);
    }
    if (acts(descriptor, "reads-nothing")) {
        return (ssize_t)size;
    }
    const ssize_t length = REAL(pread)(descriptor, data, size, acts(descriptor, "misplaces") ? 0 : offset);
    if (length > 0 && acts(descriptor, "flips-a-bit")) {
        ((char *)data)[length - 1] ^= 1;
    }
    return length;
}

ssize_t pwrite(int descriptor, const void *data, size_t size, off_t offset) {
    if (acts(descriptor, "refuses-direct-access") && (fcntl(descriptor, F_GETFL) & O_DIRECT) != 0) {
        return refuse(EINVAL);
    }
    if (offset >= MIB && (acts(descriptor, "no-space") || acts(descriptor, "over-quota"))) {
        return refuse(has("no-space") ? ENOSPC : EDQUOT);
    }
    if (size == BLOCK && acts(descriptor, "loses-writes")) {
        return (ssize_t)size;
    }
    if (acts(descriptor, "slow")) {
        usleep(250000);
    }
    return REAL(pwrite)(descriptor, data, size, offset);
}

int fstatvfs(int descriptor, struct statvfs *space) {
    const int result = REAL(fstatvfs)(descriptor, space);
    if (acts(descriptor, "nearly-full") || acts(descriptor, "small")) {
        space->f_bavail = (has("nearly-full") ? 20UL : 40UL) * MIB / space->f_frsize;
    }
    return result;
}

int fstatfs(int descriptor, struct statfs *system) {
    const int result = REAL(fstatfs)(descriptor, system);
    if (acts(descriptor, "in-memory")) {
        system->f_type = RAMFS_MAGIC;
    }
    return result;
}

void *mmap(void *address, size_t size, int protection, int flags, int descriptor, off_t offset) {
    if ((flags & MAP_SYNC) != 0 && acts(descriptor, "dax")) {
        mapped_bytes = size;
        return mapping = REAL(mmap)(address, size, protection, MAP_SHARED, descriptor, offset);
    }
    /* A sanitizer maps memory before the C library is ready to look up a name. */
    const long mapped = syscall(SYS_mmap, address, size, protection, flags, descriptor, offset);
    return (void *)mapped; /* NOLINT(performance-no-int-to-ptr) */
}

/* The clock is read between a mapping's writes and their check. */
int clock_gettime(clockid_t clock, struct timespec *now) {
    struct stat file;
    if (mapping != NULL && has("decays") && fstat(scratch, &file) == 0 &&
        (size_t)file.st_size == mapped_bytes) {
        for (size_t at = 0; at < mapped_bytes; at += 256) {
            void **const node = (void **)(mapping + at);
            node[0] = node;
            node[1] = NULL;
        }
    }
    return (int)syscall(SYS_clock_gettime, clock, now);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
