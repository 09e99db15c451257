#include "bench/latency/test_file.h"

#include "inventory/sysfs.h"
#include "os/system.h"
#include "util/json.h"
#include "util/units.h"

#include <inttypes.h>
#include <stdlib.h>

/* As large as a hard disk's cache, and still written within FILL_SECONDS by most disks. */
#define FILE_MAX_BYTES (256 * MIB)
/* With less room than this, the directory is better left alone. */
#define FILE_MIN_BYTES (8 * MIB)
/* The file takes at most one part in so many of what is free. */
#define FREE_SPACE_PARTS 4
/* A quarter of the ladder's time for storage. */
#define FILL_SECONDS 1.0
#define BLOCK_WORDS (SCRATCH_BLOCK_BYTES / sizeof(uint64_t))

/* SplitMix64. Unlike the transfers' pattern, its output gives a compressing drive nothing to work with. */
static uint64_t noise(uint64_t index) {
    uint64_t bits = index * UINT64_C(0x9E3779B97F4A7C15);
    bits = (bits ^ (bits >> 30)) * UINT64_C(0xBF58476D1CE4E5B9);
    bits = (bits ^ (bits >> 27)) * UINT64_C(0x94D049BB133111EB);
    return bits ^ (bits >> 31);
}

/* Where a block's stretch of noise starts: no other block has it, nor this one at any other time. */
static uint64_t block_origin(const Specimen *specimen, uint64_t block) {
    return specimen->seed + specimen->rewrites[block] * FILE_MAX_BYTES + block * BLOCK_WORDS;
}

uint64_t specimen_draw(Specimen *specimen) {
    specimen->draws++;
    const uint64_t blocks = specimen->bytes / SCRATCH_BLOCK_BYTES;
    return noise(specimen->seed - specimen->draws) % blocks * SCRATCH_BLOCK_BYTES;
}

void specimen_renew(Specimen *specimen, uint64_t offset, uint8_t *data, uint64_t bytes) {
    for (uint64_t at = 0; at < bytes; at += SCRATCH_BLOCK_BYTES) {
        const uint64_t block = (offset + at) / SCRATCH_BLOCK_BYTES;
        specimen->rewrites[block]++;
        const uint64_t origin = block_origin(specimen, block);
        uint64_t *const words = (uint64_t *)(data + at);
        for (uint64_t i = 0; i < BLOCK_WORDS; i++) {
            words[i] = noise(origin + i);
        }
    }
}

bool specimen_check(const Specimen *specimen, uint64_t offset, const uint8_t *data, uint64_t bytes,
                    Error *error) {
    for (uint64_t at = 0; at < bytes; at += SCRATCH_BLOCK_BYTES) {
        const uint64_t origin = block_origin(specimen, (offset + at) / SCRATCH_BLOCK_BYTES);
        const uint64_t *const words = (const uint64_t *)(data + at);
        for (uint64_t i = 0; i < BLOCK_WORDS; i++) {
            if (words[i] != noise(origin + i)) {
                return FAIL(error, CAUSE_CORRUPT,
                            "the scratch file gave back other data than was written, near byte %" PRIu64,
                            offset + at + i * sizeof *words);
            }
        }
    }
    return true;
}

static void close_file(Specimen *specimen) {
    if (specimen->scratch != NULL) {
        os_scratch_close(specimen->scratch);
    }
    specimen->scratch = NULL;
}

static bool choose_size(Specimen *specimen, Error *error) {
    const uint64_t free_bytes = MIN(os_scratch_free_bytes(specimen->scratch),
                                    specimen->volume.is_memory ? os_free_memory() : UINT64_MAX);
    const uint64_t limit = os_file_size_limit();
    if (free_bytes < FILE_MIN_BYTES * FREE_SPACE_PARTS) {
        return FAIL(error, CAUSE_NO_ROOM, "it is nearly full, with %s free where %s are needed",
                    format_size(free_bytes).text, format_size(FILE_MIN_BYTES * FREE_SPACE_PARTS).text);
    }
    if (limit < FILE_MIN_BYTES) {
        return FAIL(error, CAUSE_NO_ROOM, "the file size limit (ulimit -f) is %s where %s are needed",
                    format_size(limit).text, format_size(FILE_MIN_BYTES).text);
    }
    specimen->bytes = MIN(MIN(free_bytes / FREE_SPACE_PARTS, limit), FILE_MAX_BYTES) / MIB * MIB;
    return true;
}

static bool create_in(Specimen *specimen, const char *directory, Error *error) {
    close_file(specimen);
    TEXT_SET(specimen->directory, "%s", directory);
    specimen->scratch = os_scratch_create(directory, error);
    if (specimen->scratch == NULL) {
        return false;
    }
    specimen->volume = os_scratch_volume(specimen->scratch, system_path("%s", "").text);
    return choose_size(specimen, error);
}

static bool create_in_temporary_directory(Specimen *specimen, Error *error) {
    char directory[PATH_BYTES];
    char in_memory[PATH_BYTES] = "";
    error_set(error, CAUSE_UNSUPPORTED, "the system has no temporary directory");
    for (uint32_t i = 0; os_temporary_directory(i, directory); i++) {
        if (directory[0] == '\0' || !create_in(specimen, directory, error)) {
            continue;
        }
        if (!specimen->volume.is_memory) {
            return true;
        }
        if (in_memory[0] == '\0') {
            TEXT_SET(in_memory, "%s", directory);
        }
    }
    return in_memory[0] != '\0' && create_in(specimen, in_memory, error);
}

/* A slow disk gets a shorter file. Syncing whenever it has doubled keeps a cache from hiding how slow. */
static bool fill(Specimen *specimen, Error *error) {
    const double deadline = os_now() + FILL_SECONDS;
    uint64_t done = 0;
    do {
        specimen_renew(specimen, done, specimen->buffer, MIB);
        if (!os_scratch_access(specimen->scratch, ACCESS_WRITE, done, specimen->buffer, MIB, error)) {
            return false;
        }
        done += MIB;
        if ((done & (done - 1)) == 0 && !os_scratch_sync(specimen->scratch, error)) {
            return false;
        }
    } while (done < specimen->bytes && os_now() < deadline);
    specimen->bytes = done;
    return os_scratch_sync(specimen->scratch, error);
}

static bool prepare(Specimen *specimen, const char *directory, bool persistent, Error *error) {
    if (!(directory[0] != '\0' ? create_in(specimen, directory, error)
                               : create_in_temporary_directory(specimen, error))) {
        return false;
    }
    if (persistent) {
        specimen->persistent = os_scratch_map_persistent(specimen->scratch, specimen->bytes, error);
        if (specimen->persistent == NULL) {
            return false;
        }
    }
    specimen->buffer = os_map_memory(SPECIMEN_BUFFER_BYTES, false, -1);
    if (specimen->buffer == NULL) {
        return FAIL(error, CAUSE_NO_ROOM, "there is no memory for a buffer of %s",
                    format_size(SPECIMEN_BUFFER_BYTES).text);
    }
    /* What an earlier run left in the same sectors must not pass. */
    specimen->seed = noise((uint64_t)(os_now() * GIGA));
    specimen->rewrites = allocate(specimen->bytes / SCRATCH_BLOCK_BYTES, sizeof *specimen->rewrites);
    return fill(specimen, error);
}

static void release(Driver *driver, void *kept) {
    (void)driver;
    Specimen *const specimen = kept;
    close_file(specimen);
    if (specimen->buffer != NULL) {
        os_unmap_memory(specimen->buffer, SPECIMEN_BUFFER_BYTES);
    }
    free(specimen->rewrites);
    free(specimen);
}

Specimen *specimen_get(WorkerContext *worker, const char *directory, bool persistent, Error *error) {
    char key[sizeof worker->kept_key];
    TEXT_SET(key, "%s %s", persistent ? "persistent" : "storage", directory);
    Specimen *specimen = lab_find(worker, key);
    if (specimen == NULL) {
        specimen = allocate(1, sizeof *specimen);
        lab_keep(worker, key, specimen, release);
        if (!prepare(specimen, directory, persistent, &specimen->failure)) {
            close_file(specimen);
        }
    }
    if (specimen->scratch != NULL) {
        return specimen;
    }
    *error = specimen->failure;
    specimen_blame(specimen, error);
    if (directory[0] == '\0' && !cause_is_fault(error->cause)) {
        TEXT_APPEND(error->text, "; name another directory with --dir");
    }
    return NULL;
}

void specimen_describe(const Specimen *specimen, Outcome *outcome) {
    const Volume *const volume = &specimen->volume;
    json_put_text(outcome->facts, "directory", specimen->directory);
    json_put_text(outcome->facts, "file_system", volume->file_system.text);
    json_put_text(outcome->facts, "storage_device", volume->device.text);
    json_put_text(outcome->facts, "storage_model", volume->model.text);
    json_put_integer(outcome->facts, "file_bytes", (int64_t)specimen->bytes);

    char device[3 * sizeof(Label)] = "";
    if (volume->device.text[0] != '\0') {
        TEXT_SET(device, " on %s", volume->device.text);
    }
    if (volume->model.text[0] != '\0') {
        TEXT_APPEND(device, " (%s)", volume->model.text);
    }
    outcome_detail(outcome, "%s file in %s, %s%s", format_size(specimen->bytes).text, specimen->directory,
                   volume->file_system.text[0] != '\0' ? volume->file_system.text : "unknown file system",
                   device);
}

bool specimen_blame(const Specimen *specimen, Error *error) {
    return FAIL(error, error->cause, "'%.200s': %s", specimen->directory, error->text);
}
