#include "os/interference.h"

#include "os/file.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#define STEAL_COLUMN 8

static uint64_t stolen_ticks(int32_t cpu) {
    FILE *const file = os_open_file("/proc/stat");
    if (file == NULL) {
        return 0;
    }
    const Label name = label("cpu%" PRId32 " ", cpu);
    uint64_t ticks = 0;
    for (char line[512]; fgets(line, sizeof line, file) != NULL && strncmp(line, "cpu", 3) == 0;) {
        if (strncmp(line, name.text, strlen(name.text)) == 0) {
            char *rest = line + strlen(name.text);
            for (uint32_t column = 0; column < STEAL_COLUMN; column++) {
                ticks = strtoull(rest, &rest, 10);
            }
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
