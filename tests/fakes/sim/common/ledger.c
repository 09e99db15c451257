#include "common/ledger.h"

#include "common/calls.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum { NAME_BYTES = 112 };

/* launcher/ledger.py reads this layout. The hash alone identifies an entry, so claiming one needs no lock
 * that a killed process could keep. */
typedef struct {
    _Atomic uint64_t hash;
    Counter value;
    char name[NAME_BYTES];
} Entry;

static Entry *entries;
static size_t entry_count;

static void map_file(void) {
    const char *const path = getenv("BUSMETER_SIM_LEDGER");
    const int file = path == NULL ? -1 : open(path, O_RDWR | O_CLOEXEC);
    struct stat status;
    if (file < 0 || fstat(file, &status) != 0) {
        give_up("cannot open the file that tests/sim/run names in", "BUSMETER_SIM_LEDGER");
    }
    entries = mmap(NULL, (size_t)status.st_size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (entries == MAP_FAILED) {
        give_up("cannot map", path);
    }
    entry_count = (size_t)status.st_size / sizeof(Entry);
    close(file);
}

/* FNV-1a, never zero. */
static uint64_t hash_of(const char *name) {
    uint64_t hash = 0xCBF29CE484222325U;
    for (; *name != '\0'; name++) {
        hash = (hash ^ (uint8_t)*name) * 0x100000001B3U;
    }
    return hash | (uint64_t)1 << 63;
}

Counter *ledger(const char *format, ...) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, map_file);
    char name[NAME_BYTES] = {0};
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(name, sizeof(name), format, arguments);
    va_end(arguments);
    const uint64_t hash = hash_of(name);
    for (size_t probe = 0; probe < entry_count; probe++) {
        Entry *const entry = &entries[(hash + probe) % entry_count];
        uint64_t found = 0;
        if (atomic_compare_exchange_strong(&entry->hash, &found, hash)) {
            memcpy(entry->name, name, sizeof(name));
            return &entry->value;
        }
        if (found == hash) {
            return &entry->value;
        }
    }
    give_up("the ledger has no room for", name);
}

uint64_t real_nanoseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_BOOTTIME, &now);
    return (uint64_t)now.tv_sec * 1000000000U + (uint64_t)now.tv_nsec;
}
