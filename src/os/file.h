/* Paths, directories, reading small files, and writing files whole or not at all. */
#pragma once

#include "util/error.h"

#include <stdio.h>

#define PATH_BYTES 4096

/* A path that was cut short would name the wrong file, so one that does not fit is left empty, with errno
 * ENAMETOOLONG. `path` may be among the arguments. */
bool os_format_path(char path[PATH_BYTES], const char *format, ...) PRINTF_LIKE(2);

/* The extension of a program: ".exe" or nothing. */
extern const char os_program_suffix[];

/* What follows the last directory in `path`. Paths are UTF-8 on Windows too. */
const char *os_file_name(const char *path);

/* Whether starting `path` starts a program called `name`. */
bool os_program_is_named(const char *path, const char *name);

/* Opens a file for reading, in binary mode. Sets errno on failure. */
FILE *os_open_file(const char *path);

/* Reads the start of a file, as much as fits, and drops trailing white space. */
bool os_read_text(const char *path, char *text, size_t size);

/* Reads exactly these bytes and no others, since reading a device's registers has side effects. */
bool os_read_at(const char *path, uint64_t offset, void *data, uint32_t size);

typedef void (*LineReader)(const char *line, void *context);
/* Hands over each line that the kernel's log holds now, without waiting for more. Sets errno on failure. */
bool os_read_kernel_log(const char *path, LineReader read_line, void *context);

/* Whether the file can be opened for reading, which a device cgroup may forbid whatever its mode is. */
bool os_can_open(const char *path);
bool os_exists(const char *path);
bool os_is_directory(const char *path);

/* Adds the names of the directory's files, in no order. Skips directories, and also pipes and devices, where
 * a read could wait for ever. A dangling link counts as a file. */
bool os_list_files(const char *directory, TextList *names, Error *error);

/* Adds the paths that match a pattern of the shell's, in order. Windows has none. */
void os_match_paths(const char *pattern, TextList *paths);

/* An empty file in memory, for reading what a library writes to `path`. NULL where there is no such thing. */
FILE *os_open_memory_file(Label *path);

/* The path without links or dots, and with forward slashes. */
bool os_resolve_path(const char *path, char resolved[PATH_BYTES]);

/* Finds out whether os_write_file could work, leaving nothing behind. */
bool os_can_write_file(const char *path, Error *error);

/* Makes the missing directories above a file. Other processes may be making them too. */
bool os_make_parents(const char *path, Error *error);

/* Makes `directory`, if need be, and in it a link to this program, called `name` and os_program_suffix. Never
 * replaces anything; a link that is already right is a success. */
bool os_link_to_self(const char *directory, const char *name, Error *error);

typedef void (*FileWriter)(FILE *stream, const void *context);

/* Whether both paths lead to one regular file. "-" stands for standard input. */
bool os_is_same_file(const char *one, const char *other);

/* Whether the path leads to a device, a pipe, or a file that the shell holds open. */
bool os_is_stream(const char *path);

/* When to give up on a pipe, on the clock of os_now. */
typedef struct {
    double for_reader, for_writing;
} PipeDeadlines;

/* Replaces a regular file in one step, so that a failure leaves the old one. A device, a pipe, the program's
 * own output, and a file whose owner could not be kept are written in place. */
bool os_write_file(const char *path, FileWriter write, const void *context, PipeDeadlines deadlines,
                   Error *error);
