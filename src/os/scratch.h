/* A new file that has no name, or loses it on closing, so that it cannot outlive the process. */
#pragma once

#include "os/file.h"

/* Offsets, sizes and buffers are multiples of this, as direct I/O demands. */
#define SCRATCH_BLOCK_BYTES (4 * KIB)

typedef struct Scratch Scratch;

/* What a file lies on. Texts are empty where the system does not say. */
typedef struct {
    Label file_system;
    Label device; /* a block device, or else what was mounted, such as a server's export */
    Label model;
    bool is_remote;
    bool is_memory;
    const char *own_cache; /* a cache below the file that direct I/O does not pass, in words; or NULL */
} Volume;

/* The `index`-th place for temporary files, from the most customary; false past the last. It may be empty. */
bool os_temporary_directory(uint32_t index, char directory[PATH_BYTES]);

/* With direct I/O, if the file system takes it. Only a device's I/O error is a fault, here and below. */
Scratch *os_scratch_create(const char *directory, Error *error);
void os_scratch_close(Scratch *scratch);

/* `root` stands before the paths of the kernel's own trees. */
Volume os_scratch_volume(const Scratch *scratch, const char *root);
/* These two give UINT64_MAX where there is no known limit. */
uint64_t os_scratch_free_bytes(const Scratch *scratch);
uint64_t os_file_size_limit(void);

typedef enum { ACCESS_READ, ACCESS_WRITE, ACCESS_DURABLE_WRITE } Access;

bool os_scratch_access(Scratch *scratch, Access access, uint64_t offset, uint8_t *data, size_t size,
                       Error *error);
bool os_scratch_sync(Scratch *scratch, Error *error);
/* The name of the flag or call that makes a write durable. */
const char *os_scratch_sync_method(const Scratch *scratch);

typedef enum { DIRECT_IO_WORKS, DIRECT_IO_REFUSED, DIRECT_IO_IGNORED } DirectIo;

/* As far as can be told from the accesses so far to the file's `bytes`. */
DirectIo os_scratch_direct_io(const Scratch *scratch, uint64_t bytes);

/* Maps persistent memory itself, with no page cache between, until the file is closed. The file may grow to
 * `bytes` afterwards. NULL if it lies on anything else. */
uint8_t *os_scratch_map_persistent(Scratch *scratch, uint64_t bytes, Error *error);
