/* The scratch file that a directory's rows share: choosing its place and size, and knowing what it holds. */
#pragma once

#include "bench/latency/probe.h"
#include "os/scratch.h"

#define TEST_FILE_BUFFER_BYTES (8 * MIB)

typedef struct {
    Scratch *scratch;
    char directory[PATH_BYTES];
    Volume volume;
    uint64_t bytes;      /* whole MiB, all written and synced */
    uint8_t *buffer;     /* fit for direct I/O */
    uint8_t *persistent; /* the file's mapping, if it was opened as persistent memory */
    uint64_t seed, offsets_drawn;
    uint16_t *rewrites; /* how often each block has had new contents */
    Error failure;      /* from creating it; kept, so that each row need not fill the disk again to fail */
} TestFile;

/* The worker's cache owns the file, which is created at the first call. It is in the result's `target`, or
 * else in the system's temporary directory on disk. */
TestFile *test_file_get(Probe *probe, bool persistent);

uint64_t test_file_random_offset(TestFile *file);
/* Puts new contents for that part of the file in `data`, for the caller to write. */
void test_file_new_contents(TestFile *file, uint64_t offset, uint8_t *data, uint64_t bytes);
/* Fails with CAUSE_CORRUPT unless `data` is what that part should hold. */
bool test_file_check(const TestFile *file, uint64_t offset, const uint8_t *data, uint64_t bytes,
                     Error *error);

/* Adds the directory, the device, the file system and the file's size. */
void test_file_describe(const TestFile *file, Probe *probe);
/* Puts the directory before the error's text, and returns false. */
bool test_file_prefix_error(const TestFile *file, Error *error);
