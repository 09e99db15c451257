#include "bench/latency/test_file.h"

#include "bench/latency/random.h"
#include "os/sysfs.h"
#include "util/units.h"

#include <inttypes.h>
#include <stdlib.h>

/* As large as a hard disk's cache, and still written within FILL_SECONDS by most disks. */
#define FILE_MAX_BYTES (256 * MIB)
/* With less room than this, the directory is better left alone. */
#define FILE_MIN_BYTES (8 * MIB)
/* The file takes at most a quarter of the free space. */
#define FREE_SPACE_PARTS 4
/* A quarter of the ladder's time for storage. */
#define FILL_SECONDS 1.0
#define BLOCK_WORDS (SCRATCH_BLOCK_BYTES / sizeof(uint64_t))

/* The index of a block's first random word. It differs for every block and after every rewrite. The
 * transfers' pattern would not do, since a drive could compress it. */
static uint64_t block_origin(const TestFile *file, uint64_t block) {
    return file->seed + file->rewrites[block] * FILE_MAX_BYTES + block * BLOCK_WORDS;
}

uint64_t test_file_random_offset(TestFile *file) {
    file->offsets_drawn++;
    const uint64_t blocks = file->bytes / SCRATCH_BLOCK_BYTES;
    return random_at(file->seed - file->offsets_drawn) % blocks * SCRATCH_BLOCK_BYTES;
}

void test_file_new_contents(TestFile *file, uint64_t offset, uint8_t *data, uint64_t bytes) {
    for (uint64_t at = 0; at < bytes; at += SCRATCH_BLOCK_BYTES) {
        const uint64_t block = (offset + at) / SCRATCH_BLOCK_BYTES;
        file->rewrites[block]++;
        const uint64_t origin = block_origin(file, block);
        uint64_t *const words = (uint64_t *)(data + at);
        for (uint64_t i = 0; i < BLOCK_WORDS; i++) {
            words[i] = random_at(origin + i);
        }
    }
}

bool test_file_check(const TestFile *file, uint64_t offset, const uint8_t *data, uint64_t bytes,
                     Error *error) {
    for (uint64_t at = 0; at < bytes; at += SCRATCH_BLOCK_BYTES) {
        const uint64_t origin = block_origin(file, (offset + at) / SCRATCH_BLOCK_BYTES);
        const uint64_t *const words = (const uint64_t *)(data + at);
        for (uint64_t i = 0; i < BLOCK_WORDS; i++) {
            if (words[i] != random_at(origin + i)) {
                return FAIL(error, CAUSE_CORRUPT,
                            "the scratch file gave back other data than was written, near byte %" PRIu64,
                            offset + at + i * sizeof *words);
            }
        }
    }
    return true;
}

static void close_file(TestFile *file) {
    if (file->scratch != NULL) {
        os_scratch_close(file->scratch);
    }
    file->scratch = NULL;
}

static bool choose_size(TestFile *file, Error *error) {
    const uint64_t free_bytes =
        MIN(os_scratch_free_bytes(file->scratch), file->volume.is_memory ? os_free_memory() : UINT64_MAX);
    const uint64_t limit = os_file_size_limit();
    if (free_bytes < FILE_MIN_BYTES * FREE_SPACE_PARTS) {
        return FAIL(error, CAUSE_NO_ROOM, "it is nearly full, with %s free where %s are needed",
                    format_size(free_bytes).text, format_size(FILE_MIN_BYTES * FREE_SPACE_PARTS).text);
    }
    if (limit < FILE_MIN_BYTES) {
        return FAIL(error, CAUSE_NO_ROOM, "the file size limit (ulimit -f) is %s where %s are needed",
                    format_size(limit).text, format_size(FILE_MIN_BYTES).text);
    }
    file->bytes = MIN(MIN(free_bytes / FREE_SPACE_PARTS, limit), FILE_MAX_BYTES) / MIB * MIB;
    return true;
}

static bool create_in(TestFile *file, const char *directory, Error *error) {
    close_file(file);
    TEXT_SET(file->directory, "%s", directory);
    file->scratch = os_scratch_create(directory, error);
    if (file->scratch == NULL) {
        return false;
    }
    file->volume = os_scratch_volume(file->scratch);
    return choose_size(file, error);
}

static bool create_in_temporary_directory(TestFile *file, Error *error) {
    char directory[PATH_BYTES];
    char in_memory[PATH_BYTES] = "";
    error_set(error, CAUSE_UNSUPPORTED, "the system has no temporary directory");
    for (uint32_t i = 0; os_temporary_directory(i, directory); i++) {
        if (directory[0] == '\0' || !create_in(file, directory, error)) {
            continue;
        }
        if (!file->volume.is_memory) {
            return true;
        }
        if (in_memory[0] == '\0') {
            TEXT_SET(in_memory, "%s", directory);
        }
    }
    return in_memory[0] != '\0' && create_in(file, in_memory, error);
}

/* A slow disk gets a shorter file. The file is synced whenever it doubles, so no cache hides the slowness. */
static bool fill(TestFile *file, Error *error) {
    const double deadline = os_now() + FILL_SECONDS;
    uint64_t done = 0;
    do {
        test_file_new_contents(file, done, file->buffer, MIB);
        if (!os_scratch_access(file->scratch, ACCESS_WRITE, done, file->buffer, MIB, error)) {
            return false;
        }
        done += MIB;
        if ((done & (done - 1)) == 0 && !os_scratch_sync(file->scratch, error)) {
            return false;
        }
    } while (done < file->bytes && os_now() < deadline);
    file->bytes = done;
    return os_scratch_sync(file->scratch, error);
}

static bool prepare(TestFile *file, const char *directory, bool persistent, Error *error) {
    if (!(directory[0] != '\0' ? create_in(file, directory, error)
                               : create_in_temporary_directory(file, error))) {
        return false;
    }
    if (persistent) {
        file->persistent = os_scratch_map_persistent(file->scratch, file->bytes, error);
        if (file->persistent == NULL) {
            return false;
        }
    }
    file->buffer = os_map_memory(TEST_FILE_BUFFER_BYTES, false, NO_NODE);
    if (file->buffer == NULL) {
        return FAIL(error, CAUSE_NO_ROOM, "there is no memory for a buffer of %s",
                    format_size(TEST_FILE_BUFFER_BYTES).text);
    }
    /* A new seed, so that what an earlier run left in the same sectors fails the check. */
    file->seed = random_at((uint64_t)(os_now() * GIGA));
    file->rewrites = allocate(file->bytes / SCRATCH_BLOCK_BYTES, sizeof *file->rewrites);
    return fill(file, error);
}

static void release(Driver *driver, void *kept) {
    (void)driver;
    TestFile *const file = kept;
    close_file(file);
    if (file->buffer != NULL) {
        os_unmap_memory(file->buffer, TEST_FILE_BUFFER_BYTES);
    }
    free(file->rewrites);
    free(file);
}

TestFile *test_file_get(Probe *probe, bool persistent) {
    const char *const directory = probe->result->target;
    Error *const error = probe->error;
    const char *const key = text_format("%s %s", persistent ? "persistent" : "storage", directory);
    TestFile *file = worker_cache_find(probe->worker, key);
    if (file == NULL) {
        file = allocate(1, sizeof *file);
        worker_cache_keep(probe->worker, key, file, release);
        if (!prepare(file, directory, persistent, &file->failure)) {
            close_file(file);
        }
    }
    text_free(key);
    if (file->scratch != NULL) {
        return file;
    }
    *error = file->failure;
    test_file_prefix_error(file, error);
    if (directory[0] == '\0' && !cause_is_fault(error->cause)) {
        TEXT_APPEND(error->text, "; name another directory with --dir");
    }
    return NULL;
}

void test_file_describe(const TestFile *file, Probe *probe) {
    const Volume *const volume = &file->volume;
    text_assign(&probe->result->directory, "%s", file->directory);
    text_assign(&probe->result->file_system, "%s", volume->file_system.text);
    text_assign(&probe->result->storage_device, "%s", volume->device.text);
    text_assign(&probe->result->storage_model, "%s", volume->model.text);
    probe->result->file_bytes = file->bytes;

    probe_add_detail(probe, "%s file in %s, %s", format_size(file->bytes).text, file->directory,
                     volume->file_system.text[0] != '\0' ? volume->file_system.text : "unknown file system");
    if (volume->device.text[0] != '\0') {
        text_extend(&probe->result->detail, " on %s", volume->device.text);
    }
    if (volume->model.text[0] != '\0') {
        text_extend(&probe->result->detail, " (%s)", volume->model.text);
    }
}

bool test_file_prefix_error(const TestFile *file, Error *error) {
    return FAIL(error, error->cause, "'%s': %s", file->directory, error->text);
}
