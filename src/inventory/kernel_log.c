/* The running kernel's log. */
#include "inventory/inventory.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A record's first number is its facility times 8 plus its level. Only the kernel can write facility 0. */
#define KERNEL_PRIORITIES 8

typedef struct {
    KernelLog *log;
    double uptime;
    uint64_t records;
} KernelLogReader;

/* A record is "priority,sequence,microseconds,flags;text". */
static void read_record(const char *line, void *context) {
    KernelLogReader *const reader = context;
    const char *const message = text_after_key(line, ";");
    uint64_t numbers[3] = {0};
    FOR_EACH(number, numbers, COUNT_OF(numbers)) {
        char *end = NULL;
        *number = strtoull(line, &end, 10);
        if (message == NULL || line[0] == ' ' || end == line || *end != ',') {
            return;
        }
        line = end + 1;
    }
    if (reader->records++ == 0) {
        reader->log->partial = numbers[1] > 0;
    }
    const double age = reader->uptime - (double)numbers[2] / 1e6;
    if (numbers[0] < KERNEL_PRIORITIES &&
        kernel_log_add(reader->log, message, age < 0 ? 0 : round(age)) == LINE_DRIVER_LOADED) {
        reader->log->partial = false;
    }
}

void kernel_log_read(KernelLog *log) {
    KernelLogReader reader = {log, sysfs_number(system_path("/proc").text, "uptime"), 0};
    const bool was_read = os_read_kernel_log(system_path("/dev/kmsg").text, read_record, &reader);
    log->state = was_read && reader.records > 0 ? FACT_KNOWN : FACT_UNSUPPORTED;
    if (log->state != FACT_KNOWN) {
        text_assign(&log->reason, "%s",
                    was_read                            ? "/dev/kmsg is not the kernel's log here"
                    : errno == EPERM || errno == EACCES ? "/dev/kmsg needs root here"
                    : errno == ENOENT                   ? "there is no /dev/kmsg here"
                                                        : label("/dev/kmsg: %s", strerror(errno)).text);
    }
}
