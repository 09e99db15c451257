/* Reads and writes of a scratch file, one at a time, each timed. */
#include "bench/latency/rows.h"
#include "bench/latency/test_file.h"
#include "os/system.h"
#include "util/json.h"

#include <string.h>

/* Reads are checked between bursts, since a drive would use a pause after each to read ahead. */
#define BURST_ACCESSES (SPECIMEN_BUFFER_BYTES / MIB)
/* Four rows and the file then fit the ladder's 4 s for storage. */
#define ROW_SECONDS 0.4
#define SLOW_ROW_SECONDS 0.7
/* With fewer, the 99th percentile is the maximum. */
#define TAIL_SAMPLES 100
/* What was written is read back for as long as the row can spare. */
#define READ_BACK_SECONDS 0.1

typedef struct {
    Specimen *specimen;
    ScratchAccess access;
    uint64_t bytes; /* of one access: a block at random, or more in sequence */
    double start;
    size_t count;
    uint64_t offsets[OUTCOME_SAMPLES_MAX];
} Series;

static bool wants_more(const Series *series) {
    const double seconds = series->count < TAIL_SAMPLES ? SLOW_ROW_SECONDS : ROW_SECONDS;
    return series->count == 0 || (series->count < OUTCOME_SAMPLES_MAX && os_now() < series->start + seconds);
}

static bool time_access(Series *series, uint8_t *data, Outcome *outcome, Error *error) {
    Specimen *const specimen = series->specimen;
    const uint64_t offset = series->bytes == SCRATCH_BLOCK_BYTES
                                ? specimen_draw(specimen)
                                : series->count * series->bytes % specimen->bytes;
    series->offsets[series->count++] = offset;
    if (series->access != ACCESS_READ) {
        specimen_renew(specimen, offset, data, series->bytes);
    }
    const double start = os_now();
    const bool ok = os_scratch_access(specimen->scratch, series->access, offset, data, series->bytes, error);
    outcome_add(outcome, (os_now() - start) * GIGA);
    return ok;
}

static bool run_burst(Series *series, Outcome *outcome, Error *error) {
    uint8_t *const buffer = series->specimen->buffer;
    /* This maps the pages, and exposes a read that delivers nothing. */
    for (uint64_t at = 0; at < BURST_ACCESSES * series->bytes; at += SCRATCH_BLOCK_BYTES) {
        memset(buffer + at, 0, sizeof(uint64_t));
    }
    const uint64_t *const offsets = series->offsets + series->count;
    size_t done = 0;
    for (; done < BURST_ACCESSES && wants_more(series); done++) {
        if (!time_access(series, buffer + done * series->bytes, outcome, error)) {
            return false;
        }
    }
    for (size_t i = 0; series->access == ACCESS_READ && i < done; i++) {
        if (!specimen_check(series->specimen, offsets[i], buffer + i * series->bytes, series->bytes, error)) {
            return false;
        }
    }
    return true;
}

static bool read_back(const Series *series, Error *error) {
    const Specimen *const specimen = series->specimen;
    const double deadline = os_now() + READ_BACK_SECONDS;
    for (size_t i = 0; i < series->count && (i == 0 || os_now() < deadline); i++) {
        const uint64_t offset = series->offsets[i];
        if (!os_scratch_access(specimen->scratch, ACCESS_READ, offset, specimen->buffer, series->bytes,
                               error) ||
            !specimen_check(specimen, offset, specimen->buffer, series->bytes, error)) {
            return false;
        }
    }
    return true;
}

/* NULL if there is no reason to think so. */
static const char *why_cached(const Specimen *specimen) {
    if (specimen->volume.is_memory) {
        return "the file is in memory";
    }
    switch (os_scratch_direct_io(specimen->scratch, specimen->bytes)) {
    case DIRECT_IO_REFUSED:
        return "the file system refuses direct I/O";
    case DIRECT_IO_IGNORED:
        return "the file system ignores direct I/O";
    default:
        return specimen->volume.own_cache;
    }
}

static void describe(const Series *series, Outcome *outcome) {
    const Specimen *const specimen = series->specimen;
    const char *const cached = why_cached(specimen);
    outcome->bytes = series->bytes;
    specimen_describe(specimen, outcome);
    json_put_flag(outcome->facts, "cached", cached != NULL);
    json_put_text(outcome->facts, "cached_because", cached);
    outcome_detail(outcome, "%s%s", cached != NULL ? "cached since " : "direct I/O",
                   cached != NULL ? cached : "");
    if (series->access == ACCESS_DURABLE_WRITE) {
        json_put_text(outcome->facts, "sync_method", os_scratch_sync_method(specimen->scratch));
        outcome_detail(outcome, "%s", os_scratch_sync_method(specimen->scratch));
    }
    json_put_flag(outcome->facts, "network_mount", specimen->volume.is_remote);
    if (specimen->volume.is_remote) {
        outcome_detail(outcome, "a network mount, which the server's RAM may serve");
    }
}

static bool measure(WorkerContext *worker, const Task *task, ScratchAccess access, uint64_t bytes,
                    Outcome *outcome, Error *error) {
    Specimen *const specimen = specimen_get(worker, task->target, false, error);
    if (specimen == NULL) {
        return false;
    }
    Series series = {.specimen = specimen, .access = access, .bytes = bytes, .start = os_now()};
    bool ok = true;
    while (ok && wants_more(&series)) {
        ok = run_burst(&series, outcome, error);
    }
    /* The sync keeps the next row from paying for this one's writes. */
    if (ok && access != ACCESS_READ) {
        ok = os_scratch_sync(specimen->scratch, error) && read_back(&series, error);
    }
    if (!ok) {
        specimen_blame(specimen, error);
        lab_clear(worker); /* after a failed write, what the file holds is unknown */
        return false;
    }
    describe(&series, outcome);
    return true;
}

static bool read_block(WorkerContext *worker, const Task *task, Outcome *outcome, Error *error) {
    return measure(worker, task, ACCESS_READ, SCRATCH_BLOCK_BYTES, outcome, error);
}

static bool read_in_sequence(WorkerContext *worker, const Task *task, Outcome *outcome, Error *error) {
    return measure(worker, task, ACCESS_READ, MIB, outcome, error);
}

static bool write_block(WorkerContext *worker, const Task *task, Outcome *outcome, Error *error) {
    return measure(worker, task, ACCESS_WRITE, SCRATCH_BLOCK_BYTES, outcome, error);
}

static bool write_block_durably(WorkerContext *worker, const Task *task, Outcome *outcome, Error *error) {
    return measure(worker, task, ACCESS_DURABLE_WRITE, SCRATCH_BLOCK_BYTES, outcome, error);
}

/* Reads come first: where a file system copies on write, the writes scatter the file. */
static const Row rows[] = {
    {"storage-read-4k", "Read 4 KiB at random", SECTION_STORAGE, read_block, .quoted_ns = 120e3,
     .quoted_also = "that is an NVMe SSD's p99; SATA SSD 500 us at p99.9, hard disk 10 ms",
     .each = EACH_DIRECTORY},
    {"storage-read-1mb", "Read 1 MiB in sequence", SECTION_STORAGE, read_in_sequence, .quoted_ns = 208e3,
     .quoted_also = "that is 1 MB from an NVMe SSD; SATA SSD 1.8 ms, hard disk 5 ms", .each = EACH_DIRECTORY},
    {"storage-write-4k", "Write 4 KiB at random", SECTION_STORAGE, write_block, .quoted_ns = 30e3,
     .quoted_also = "that is an NVMe SSD's best case, with p99 at 500 us; SATA SSD 500 us at p99.9",
     .each = EACH_DIRECTORY},
    {"storage-write-4k-durable", "Write 4 KiB at random, durably", SECTION_STORAGE, write_block_durably,
     .each = EACH_DIRECTORY},
};

const RowTable storage_rows = {rows, COUNT_OF(rows)};
