/* Scratch files for timing storage. Each is unnamed or deleted on closing, so none outlives the process. */
#pragma once

#include "os/file.h"

/* Offsets, sizes and buffers are multiples of this, as direct I/O demands. */
#define SCRATCH_BLOCK_BYTES (4 * KIB)

typedef struct Scratch Scratch;

/* The storage that holds a file. A text is empty if unknown. */
typedef struct {
    Label file_system;
    Label device; /* a block device, or else what was mounted, such as a server's export */
    Label model;
    bool is_remote;
    bool is_memory;
    const char *own_cache; /* describes a cache that direct I/O does not bypass; or NULL */
} Volume;

/* Gives the `index`-th directory for temporary files, the most customary first. Returns false past the last.
 * `directory` is empty if that one is not set. */
bool os_temporary_directory(uint32_t index, char directory[PATH_BYTES]);

/* Uses direct I/O if the file system allows. In all these functions, only a device's I/O error counts as a
 * fault. */
Scratch *os_scratch_create(const char *directory, Error *error);
void os_scratch_close(Scratch *scratch);

Volume os_scratch_volume(const Scratch *scratch);
/* These two give UINT64_MAX where there is no known limit. */
uint64_t os_scratch_free_bytes(const Scratch *scratch);
uint64_t os_file_size_limit(void);

typedef enum { ACCESS_READ, ACCESS_WRITE, ACCESS_DURABLE_WRITE } ScratchAccess;

bool os_scratch_access(Scratch *scratch, ScratchAccess access, uint64_t offset, uint8_t *data, size_t size,
                       Error *error);
bool os_scratch_sync(Scratch *scratch, Error *error);
/* The name of the flag or call that makes a write durable. */
const char *os_scratch_sync_method(const Scratch *scratch);

typedef enum { DIRECT_IO_WORKS, DIRECT_IO_REFUSED, DIRECT_IO_IGNORED } DirectIo;

/* Whether direct I/O works, judging by the accesses so far to the file's first `bytes`. */
DirectIo os_scratch_direct_io(const Scratch *scratch, uint64_t bytes);

/* Maps persistent memory directly, with no page cache between, until the file is closed. The file may grow to
 * `bytes` afterwards. Returns NULL if the file is on any other storage. */
uint8_t *os_scratch_map_persistent(Scratch *scratch, uint64_t bytes, Error *error);
