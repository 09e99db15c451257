#include "os/pages.h"

#include "os/file.h"
#include "os/system.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

void os_forbid_huge_pages(uint8_t *memory, uint64_t bytes) {
    madvise(memory, round_up(bytes, HUGE_PAGE_BYTES), MADV_NOHUGEPAGE);
}

static void read_field(const char *line, const char *key, double *value) {
    if (strncmp(line, key, strlen(key)) == 0) {
        *value = (double)strtoull(line + strlen(key), NULL, 10);
    }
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
        } else if (is_ours) {
            read_field(line, "Rss:", &resident);
            read_field(line, "AnonHugePages:", &huge);
        }
    }
    fclose(file);
    return resident > 0 ? huge / resident : NAN;
}

PageInfo os_pages_at(const uint8_t *memory) {
    char text[32];
    const bool is_listed =
        os_read_text("/sys/kernel/mm/transparent_hugepage/hpage_pmd_size", text, sizeof text);
    return (PageInfo){.small_bytes = (uint64_t)sysconf(_SC_PAGESIZE),
                      .huge_bytes = is_listed ? strtoull(text, NULL, 10) : HUGE_PAGE_BYTES,
                      .huge_share = huge_share((uintptr_t)memory)};
}
