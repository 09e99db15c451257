/* The scratch file that a directory's rows share: choosing its place and size, and knowing what it holds. */
#pragma once

#include "bench/common/worker_context.h"
#include "os/scratch.h"

#define SPECIMEN_BUFFER_BYTES (8 * MIB)

typedef struct {
    Scratch *scratch;
    char directory[PATH_BYTES];
    Volume volume;
    uint64_t bytes;      /* whole MiB, all written and synced */
    uint8_t *buffer;     /* fit for direct I/O */
    uint8_t *persistent; /* the file's own memory, if that was asked for */
    uint64_t seed, draws;
    uint16_t *rewrites; /* how often each block has had new contents */
    Error failure;      /* in making it, kept so that each row need not fill a disk again to find out */
} Specimen;

/* The lab's own, made if need be. An empty `directory` is the system's temporary directory on disk. */
Specimen *specimen_get(WorkerContext *worker, const char *directory, bool persistent, Error *error);

/* The offset of a block, at random. */
uint64_t specimen_draw(Specimen *specimen);
/* Puts new contents for that part of the file in `data`, for the caller to write. */
void specimen_renew(Specimen *specimen, uint64_t offset, uint8_t *data, uint64_t bytes);
/* Fails with CAUSE_CORRUPT unless `data` is what that part should hold. */
bool specimen_check(const Specimen *specimen, uint64_t offset, const uint8_t *data, uint64_t bytes,
                    Error *error);

/* Adds the directory, the device, the file system and the file's size. */
void specimen_describe(const Specimen *specimen, Outcome *outcome);
/* Names the directory in `error`, and returns false. */
bool specimen_blame(const Specimen *specimen, Error *error);
