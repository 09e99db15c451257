/* The rows for storage: reads and writes of a scratch file, each timed by itself. */
#include "bench/latency/rows.h"
#include "bench/latency/test_file.h"

#include <string.h>

/* Reads are checked only between bursts, since a drive would use a pause after each read to read ahead. */
#define BURST_ACCESSES (TEST_FILE_BUFFER_BYTES / MIB)
/* With the file's creation, four rows that never settle then take under 4 s. */
#define ROW_SECONDS 0.4
#define SLOW_ROW_SECONDS 0.7
/* With fewer samples, the 99th percentile is the maximum. A row that lacks them gets SLOW_ROW_SECONDS. */
#define TAIL_SAMPLES 100
/* A drive's times differ by 5% and more from one run to the next. */
#define STORAGE_SPREAD 0.02
/* Writes are read back and checked for this long at most. */
#define READ_BACK_SECONDS 0.1

typedef struct {
    ScratchAccess access;
    uint64_t bytes; /* of one access. Single blocks are chosen at random, and larger sizes in sequence */
} StorageParams;

typedef struct {
    TestFile *file;
    ScratchAccess access;
    uint64_t bytes;
    double start;
    bool is_settled;
    size_t count;
    uint64_t offsets[PASS_SAMPLES_MAX];
} AccessSeries;

static bool wants_more(const AccessSeries *series) {
    const double seconds = series->count < TAIL_SAMPLES ? SLOW_ROW_SECONDS : ROW_SECONDS;
    return series->count == 0 ||
           (series->count < PASS_SAMPLES_MAX && !series->is_settled && os_now() < series->start + seconds);
}

static bool time_access(AccessSeries *series, uint8_t *data, Probe *probe) {
    TestFile *const file = series->file;
    const uint64_t offset = series->bytes == SCRATCH_BLOCK_BYTES
                                ? test_file_random_offset(file)
                                : series->count * series->bytes % file->bytes;
    series->offsets[series->count++] = offset;
    if (series->access != ACCESS_READ) {
        test_file_new_contents(file, offset, data, series->bytes);
    }
    const double start = os_now();
    const bool ok =
        os_scratch_access(file->scratch, series->access, offset, data, series->bytes, probe->error);
    probe_add_sample(probe, (os_now() - start) * GIGA);
    series->is_settled = result_is_settled(&probe->result->base, probe->passes, STORAGE_SPREAD);
    return ok;
}

static bool run_burst(AccessSeries *series, Probe *probe) {
    uint8_t *const buffer = series->file->buffer;
    /* This maps the pages, and exposes a read that delivers nothing. */
    for (uint64_t at = 0; at < BURST_ACCESSES * series->bytes; at += SCRATCH_BLOCK_BYTES) {
        memset(buffer + at, 0, sizeof(uint64_t));
    }
    const uint64_t *const offsets = series->offsets + series->count;
    size_t done = 0;
    for (; done < BURST_ACCESSES && wants_more(series); done++) {
        if (!time_access(series, buffer + done * series->bytes, probe)) {
            return false;
        }
    }
    for (size_t i = 0; series->access == ACCESS_READ && i < done; i++) {
        if (!test_file_check(series->file, offsets[i], buffer + i * series->bytes, series->bytes,
                             probe->error)) {
            return false;
        }
    }
    return true;
}

static bool read_back(const AccessSeries *series, Probe *probe) {
    const TestFile *const file = series->file;
    const double deadline = os_now() + READ_BACK_SECONDS;
    for (size_t i = 0; i < series->count && (i == 0 || os_now() < deadline); i++) {
        const uint64_t offset = series->offsets[i];
        if (!os_scratch_access(file->scratch, ACCESS_READ, offset, file->buffer, series->bytes,
                               probe->error) ||
            !test_file_check(file, offset, file->buffer, series->bytes, probe->error)) {
            return false;
        }
    }
    return true;
}

/* NULL if nothing suggests that a cache served the accesses. */
static const char *why_cached(const TestFile *file) {
    if (file->volume.is_memory) {
        return "the file is in memory";
    }
    switch (os_scratch_direct_io(file->scratch, file->bytes)) {
    case DIRECT_IO_REFUSED:
        return "the file system refuses direct I/O";
    case DIRECT_IO_IGNORED:
        return "the file system ignores direct I/O";
    default:
        return file->volume.own_cache;
    }
}

static void describe(const AccessSeries *series, Probe *probe) {
    const TestFile *const file = series->file;
    const char *const cached = why_cached(file);
    probe->result->bytes = series->bytes;
    test_file_describe(file, probe);
    probe->result->cached = flag_fact(true, cached != NULL);
    text_assign(&probe->result->cached_because, "%s", cached != NULL ? cached : "");
    probe_add_detail(probe, "%s%s", cached != NULL ? "cached since " : "direct I/O",
                     probe->result->cached_because);
    if (series->access == ACCESS_DURABLE_WRITE) {
        text_assign(&probe->result->sync_method, "%s", os_scratch_sync_method(file->scratch));
        probe_add_detail(probe, "%s", os_scratch_sync_method(file->scratch));
    }
    probe->result->network_mount = flag_fact(true, file->volume.is_remote);
    if (file->volume.is_remote) {
        probe_add_detail(probe, "a network mount, which the server's RAM may serve");
    }
}

static bool measure(Probe *probe) {
    const StorageParams *const params = probe->params;
    TestFile *const file = test_file_get(probe, false);
    if (file == NULL) {
        return false;
    }
    AccessSeries series = {.file = file, .access = params->access, .bytes = params->bytes, .start = os_now()};
    bool ok = true;
    while (ok && wants_more(&series)) {
        ok = run_burst(&series, probe);
    }
    /* The sync keeps the next row from paying for this one's writes. */
    if (ok && series.access != ACCESS_READ) {
        ok = os_scratch_sync(file->scratch, probe->error) && read_back(&series, probe);
    }
    if (!ok) {
        test_file_prefix_error(file, probe->error);
        worker_cache_clear(probe->worker); /* after a failed write, what the file holds is unknown */
        return false;
    }
    describe(&series, probe);
    return true;
}

#define ACCESS(...)                                                                                          \
    SECTION_STORAGE, measure, .scope = ROW_PER_DIRECTORY, .params = (&(const StorageParams){__VA_ARGS__})

/* Reads come first, since writes scatter the file where a file system copies on write. */
const LatencyRow storage_rows[] = {
    {"storage-read-4k", "Read 4 KiB at random", ACCESS(ACCESS_READ, SCRATCH_BLOCK_BYTES), .quoted_ns = 120e3,
     .quoted_also = "that is an NVMe SSD's p99; SATA SSD 500 us at p99.9, hard disk 10 ms"},
    {"storage-read-1mb", "Read 1 MiB in sequence", ACCESS(ACCESS_READ, MIB), .quoted_ns = 208e3,
     .quoted_also = "that is 1 MB from an NVMe SSD; SATA SSD 1.8 ms, hard disk 5 ms"},
    {"storage-write-4k", "Write 4 KiB at random", ACCESS(ACCESS_WRITE, SCRATCH_BLOCK_BYTES),
     .quoted_ns = 30e3,
     .quoted_also = "that is an NVMe SSD's best case, with p99 at 500 us; SATA SSD 500 us at p99.9"},
    {"storage-write-4k-durable", "Write 4 KiB at random, durably",
     ACCESS(ACCESS_DURABLE_WRITE, SCRATCH_BLOCK_BYTES)},
    {0}};
