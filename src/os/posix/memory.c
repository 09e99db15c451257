/* Mapping memory, the size of its pages, and how much is free. */
#include "os/system.h"

#include "os/sysfs.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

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

uint8_t *os_map_aliased(uint64_t bytes, uint64_t piece_bytes, Error *error) {
    /* glibc before 2.27 has no wrapper for this call. */
    const int piece = (int)syscall(SYS_memfd_create, "busmeter", 0);
    uint8_t *const memory =
        piece >= 0 && ftruncate(piece, (off_t)piece_bytes) == 0 ? os_map_memory(bytes, false, -1) : NULL;
    bool ok = memory != NULL;
    for (uint64_t offset = 0; ok && offset < bytes; offset += piece_bytes) {
        ok = mmap(memory + offset, piece_bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED | MAP_POPULATE,
                  piece, 0) != MAP_FAILED;
    }
    if (!ok) {
        error_set(error, CAUSE_UNSUPPORTED, "the system refused to map aliased memory: %s", strerror(errno));
    }
    if (!ok && memory != NULL) {
        os_unmap_memory(memory, bytes);
    }
    close(piece);
    return ok ? memory : NULL;
}

void os_unmap_memory(uint8_t *memory, uint64_t bytes) {
    munmap(memory, round_up(bytes, HUGE_PAGE_BYTES));
}

void os_forbid_huge_pages(uint8_t *memory, uint64_t bytes) {
    madvise(memory, round_up(bytes, HUGE_PAGE_BYTES), MADV_NOHUGEPAGE);
}

static double huge_share(uintptr_t address) {
    FILE *const file = os_open_file("/proc/self/smaps");
    if (file == NULL) {
        return NAN;
    }
    double resident = 0;
    double huge = 0;
    bool is_ours = false;
    for (char line[PATH_BYTES]; fgets(line, sizeof line, file) != NULL;) {
        char *rest = NULL;
        const uint64_t start = strtoull(line, &rest, 16);
        if (*rest == '-') {
            is_ours = start <= address && address < strtoull(rest + 1, NULL, 16);
        } else if (is_ours && text_after(line, "Rss:") != NULL) {
            resident = strtod(strchr(line, ':') + 1, NULL);
        } else if (is_ours && text_after(line, "AnonHugePages:") != NULL) {
            huge = strtod(strchr(line, ':') + 1, NULL);
        }
    }
    fclose(file);
    return resident > 0 ? huge / resident : NAN;
}

PageInfo os_pages_at(const uint8_t *memory) {
    const double huge_bytes = sysfs_number("/sys/kernel/mm/transparent_hugepage", "hpage_pmd_size");
    return (PageInfo){.small_bytes = (uint64_t)sysconf(_SC_PAGESIZE),
                      .huge_bytes = huge_bytes > 0 ? (uint64_t)huge_bytes : HUGE_PAGE_BYTES,
                      .huge_share = huge_share((uintptr_t)memory)};
}

typedef struct {
    const char *membership, *mount, *limit, *in_use;
} CgroupLimit;

/* The least room under any limit from this process's control group up to the root. Page cache does not
 * count as used, since the kernel gives it back. */
static double room_in_cgroups(const char *root, const CgroupLimit *kind) {
    char directory[PATH_BYTES];
    os_format_path(directory, "%s/proc/self/cgroup", root);
    char text[4096] = "\n";
    const char *const group =
        os_read_text(directory, text + 1, sizeof text - 1) ? text_after_key(text, kind->membership) : NULL;
    double room = INFINITY;
    if (group == NULL) {
        return room;
    }
    os_format_path(directory, "%s%s%.*s", root, kind->mount, (int)strcspn(group, "\n"), group);
    for (; strlen(directory) >= strlen(root) + strlen(kind->mount); *strrchr(directory, '/') = '\0') {
        const double used = fmax(sysfs_number_after(directory, "memory.stat", kind->in_use), 0);
        room = fmin(room, sysfs_number(directory, kind->limit) - used);
    }
    return room;
}

/* A number that cannot be read is NAN, which fmin and fmax pass over. */
uint64_t os_free_memory(void) {
    static const CgroupLimit kinds[] = {
        {"\n0::", "/sys/fs/cgroup", "memory.max", "anon "},
        /* Past memory.high the kernel throttles the process, which would distort the measurement. */
        {"\n0::", "/sys/fs/cgroup", "memory.high", "anon "},
        {":memory:", "/sys/fs/cgroup/memory", "memory.limit_in_bytes", "total_rss "}};
    double room = fmin(sysfs_number_after("/proc", "meminfo", "MemAvailable:") * KIB, 0x1p63);
    FOR_EACH(kind, kinds, COUNT_OF(kinds)) {
        /* The real limits apply even when BUSMETER_SYSROOT describes another machine. */
        room = fmin(room, fmin(room_in_cgroups("", kind), room_in_cgroups(system_path("%s", "").text, kind)));
    }
    return (uint64_t)fmax(room, 0);
}
