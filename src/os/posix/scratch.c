
#include "os/posix/volume.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

/* Linux's values on x86-64 and aarch64, which an older C library lacks. */
#ifndef O_TMPFILE
#define O_TMPFILE (020000000 | O_DIRECTORY)
#endif
#ifndef MAP_SHARED_VALIDATE
#define MAP_SHARED_VALIDATE 0x03
#endif
#ifndef MAP_SYNC
#define MAP_SYNC 0x80000
#endif

struct Scratch {
    int descriptor;
    int durable; /* the same file with O_DSYNC, or negative */
    bool is_direct;
    void *mapping;
    uint64_t mapped_bytes;
};

bool os_temporary_directory(uint32_t index, char directory[PATH_BYTES]) {
    const char *const places[] = {getenv("TMPDIR"), "/tmp", "/var/tmp"};
    if (index >= COUNT_OF(places)) {
        return false;
    }
    os_format_path(directory, "%s", places[index] != NULL ? places[index] : "");
    return true;
}

static bool cannot(const char *action, Error *error) {
    const int reason = errno;
    const bool is_full = reason == ENOSPC || reason == EDQUOT || reason == EFBIG;
    const Cause cause = is_full ? CAUSE_NO_ROOM : reason == EIO ? CAUSE_FAILED : CAUSE_UNSUPPORTED;
    return FAIL(error, cause, "cannot %s a scratch file: %s", action, strerror(reason));
}

/* Linux's block layer has a code for each kind of device fault: the medium, its protection data, a time-out,
 * the transport, the target, and a device that went offline. Other calls mean other things by them. */
static bool cannot_transfer(const char *action, Error *error) {
    const bool is_device_fault = errno == ENODATA || errno == EILSEQ || errno == ETIMEDOUT ||
                                 errno == ENOLINK || errno == EREMOTEIO || errno == ENODEV;
    cannot(action, error);
    error->cause = is_device_fault ? CAUSE_FAILED : error->cause;
    return false;
}

/* For file systems without O_TMPFILE, which include NFS. */
static int create_and_unlink(const char *directory, int flags) {
    char path[PATH_BYTES];
    const int descriptor =
        os_format_path(path, "%s/.busmeter-XXXXXX", directory) ? mkostemp(path, flags) : -1;
    if (descriptor >= 0 && unlink(path) == 0) {
        return descriptor;
    }
    const int reason = errno;
    if (descriptor >= 0) {
        close(descriptor);
    }
    /* Linux makes the file before it finds that it must refuse O_DIRECT. */
    if (descriptor >= 0 || reason == EINVAL) {
        unlink(path);
    }
    errno = reason;
    return -1;
}

static int create_unnamed(const char *directory, int flags) {
    const int descriptor = open(directory, O_TMPFILE | O_EXCL | O_RDWR | flags, S_IRUSR | S_IWUSR);
    /* A kernel without O_TMPFILE takes the call for an attempt to write to the directory. */
    const bool is_unknown = descriptor < 0 && (errno == EOPNOTSUPP || errno == EISDIR || errno == ENOSYS ||
                                               (errno == EINVAL && (flags & O_DIRECT) == 0));
    return is_unknown ? create_and_unlink(directory, flags) : descriptor;
}

Scratch *os_scratch_create(const char *directory, Error *error) {
    struct stat status;
    if (stat(directory, &status) == 0 && !S_ISDIR(status.st_mode)) {
        const bool is_device = S_ISBLK(status.st_mode) || S_ISCHR(status.st_mode);
        return FAIL_NULL(error, CAUSE_UNSUPPORTED, "it is a %s, not a directory",
                         is_device ? "device" : "file");
    }
    int flags = O_CLOEXEC | O_DIRECT;
    int descriptor = create_unnamed(directory, flags);
    if (descriptor < 0 && (errno == EINVAL || errno == EOPNOTSUPP)) {
        flags = O_CLOEXEC;
        descriptor = create_unnamed(directory, flags);
    }
    if (descriptor < 0) {
        cannot("create", error);
        return NULL;
    }
    Scratch *const scratch = allocate(1, sizeof *scratch);
    scratch->descriptor = descriptor;
    scratch->is_direct = (flags & O_DIRECT) != 0;
    /* O_DSYNC can write one block through a drive's cache, whereas fdatasync flushes the whole cache. Only
     * open can set the flag. */
    scratch->durable = open(label("/proc/self/fd/%d", descriptor).text, O_WRONLY | O_DSYNC | flags);
    return scratch;
}

static void close_durable(Scratch *scratch) {
    if (scratch->durable >= 0) {
        close(scratch->durable);
    }
    scratch->durable = -1;
}

void os_scratch_close(Scratch *scratch) {
    if (scratch->mapping != NULL) {
        munmap(scratch->mapping, scratch->mapped_bytes);
    }
    close_durable(scratch);
    close(scratch->descriptor);
    free(scratch);
}

Volume os_scratch_volume(const Scratch *scratch) {
    return volume_of(scratch->descriptor);
}

uint64_t os_scratch_free_bytes(const Scratch *scratch) {
    struct statvfs space;
    const bool is_known = fstatvfs(scratch->descriptor, &space) == 0 && space.f_blocks > 0;
    return is_known ? (uint64_t)space.f_bavail * space.f_frsize : UINT64_MAX;
}

uint64_t os_file_size_limit(void) {
    struct rlimit limit;
    return getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY ? limit.rlim_cur
                                                                                   : UINT64_MAX;
}

/* Some file systems accept O_DIRECT and then refuse the access. So do drives with sectors above
 * SCRATCH_BLOCK_BYTES. */
static bool give_up_direct_io(Scratch *scratch) {
    if (errno != EINVAL || !scratch->is_direct) {
        return false;
    }
    scratch->is_direct = false;
    close_durable(scratch);
    return fcntl(scratch->descriptor, F_SETFL, 0) == 0;
}

bool os_scratch_access(Scratch *scratch, ScratchAccess access, uint64_t offset, uint8_t *data, size_t size,
                       Error *error) {
    for (size_t done = 0; done < size;) {
        const bool writes_through = access == ACCESS_DURABLE_WRITE && scratch->durable >= 0;
        const int descriptor = writes_through ? scratch->durable : scratch->descriptor;
        const off_t at = (off_t)(offset + done);
        const ssize_t moved = access == ACCESS_READ ? pread(descriptor, data + done, size - done, at)
                                                    : pwrite(descriptor, data + done, size - done, at);
        if (moved == 0) {
            return access == ACCESS_READ
                       ? FAIL(error, CAUSE_CORRUPT, "the scratch file is shorter than what was written to it")
                       : FAIL(error, CAUSE_NO_ROOM, "the scratch file takes no more data");
        }
        if (moved < 0 && errno != EINTR && !give_up_direct_io(scratch)) {
            return cannot_transfer(access == ACCESS_READ ? "read" : "write", error);
        }
        done += (size_t)MAX(moved, 0);
    }
    return access != ACCESS_DURABLE_WRITE || scratch->durable >= 0 || os_scratch_sync(scratch, error);
}

bool os_scratch_sync(Scratch *scratch, Error *error) {
    return fdatasync(scratch->descriptor) == 0 || cannot_transfer("sync", error);
}

const char *os_scratch_sync_method(const Scratch *scratch) {
    return scratch->durable >= 0 ? "O_DSYNC" : "fdatasync";
}

/* Direct I/O leaves nothing in the page cache. */
static bool is_in_page_cache(int descriptor, uint64_t bytes) {
    void *const view = mmap(NULL, bytes, PROT_READ, MAP_SHARED, descriptor, 0);
    if (view == MAP_FAILED) {
        return false;
    }
    const size_t pages = divide_up(bytes, (uint64_t)sysconf(_SC_PAGESIZE));
    unsigned char *const states = allocate(pages, 1);
    const bool is_known = mincore(view, bytes, states) == 0;
    bool found = false;
    for (size_t i = 0; is_known && i < pages && !found; i++) {
        found = (states[i] & 1) != 0;
    }
    free(states);
    munmap(view, bytes);
    return found;
}

DirectIo os_scratch_direct_io(const Scratch *scratch, uint64_t bytes) {
    if (!scratch->is_direct) {
        return DIRECT_IO_REFUSED;
    }
    return is_in_page_cache(scratch->descriptor, bytes) ? DIRECT_IO_IGNORED : DIRECT_IO_WORKS;
}

uint8_t *os_scratch_map_persistent(Scratch *scratch, uint64_t bytes, Error *error) {
    void *const mapping =
        mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED_VALIDATE | MAP_SYNC, scratch->descriptor, 0);
    if (mapping != MAP_FAILED) {
        scratch->mapping = mapping;
        scratch->mapped_bytes = bytes;
        return mapping;
    }
    if (errno == EOPNOTSUPP || errno == EINVAL || errno == ENODEV) {
        error_set(error, CAUSE_UNSUPPORTED,
                  "it refuses MAP_SYNC, which takes persistent memory mounted with -o dax, and Linux 4.15");
    } else {
        cannot("map", error);
    }
    return NULL;
}
