/* Files, to text for the readers. */
#include "import/import.h"

#include "import/clean_text.h"
#include "import/kernel_lines.h"
#include "import/outputs.h"
#include "model/report_json.h"
#include "os/file.h"
#include "os/system.h"
#include "util/units.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* Far more than any run prints. Only a log can be larger, and is read in parts of this size. */
#define TEXT_MAX_BYTES (64 * MIB)
/* Half a minute of reading. */
#define LOG_MAX_BYTES (4 * GIB)
/* More than a machine's outputs, and few enough to read at once. */
#define FILES_MAX 1000
#define TOO_LARGE "it is larger than 64 MiB, which only a system's log may be; cut out the run to judge"
#define LOG_TOO_LARGE                                                                                        \
    "it is larger than 4 GiB; cut out the days to judge, or keep only the lines with 'kernel:'"

typedef struct {
    const char *magic, *command;
    size_t offset; /* of the magic */
} Archive;

static const Archive archives[] = {
    {"\x1F\x8B", "gunzip", 0},
    {"\xFD"
     "7zXZ",
     "unxz", 0},
    {"1AY&SY", "bunzip2", 4}, /* that of its first block, after "BZh" and the level */
    {"\x28\xB5\x2F\xFD", "unzstd", 0},
    {"PK\x03\x04", "unzip", 0},
    {"7z\xBC\xAF", "7z x", 0},
};
#define TAR_MAGIC_OFFSET 257

static void refuse_archive(Importer *importer, const char *bytes, size_t length) {
    FOR_EACH(archive, archives, COUNT_OF(archives)) {
        if (length > archive->offset && text_after(bytes + archive->offset, archive->magic) != NULL) {
            importer_refuse(importer, "it is compressed; unpack it first, with %s", archive->command);
        }
    }
    if (length > TAR_MAGIC_OFFSET && text_after(bytes + TAR_MAGIC_OFFSET, "ustar") != NULL) {
        importer_refuse(importer, "it is an archive; unpack it first, with tar xf");
    }
}

/* A log that a crash cut short has runs of them. */
static void blank_nuls(char *text, size_t length) {
    for (char *at = text; (at = memchr(at, '\0', (size_t)(text + length - at))) != NULL; at++) {
        *at = ' ';
    }
}

/* Takes over the bytes. Returns their text, to be freed; NULL on failure. */
static char *decode(char *bytes, size_t length, Error *error) {
    char *text = bytes;
    /* PowerShell's `>` writes UTF-16, with a byte order mark. */
    if (strncmp(bytes, "\xFF\xFE", 2) == 0 || strncmp(bytes, "\xFE\xFF", 2) == 0) {
        text = os_decode_utf16(bytes, &length, error);
        free(bytes);
    }
    if (text != NULL) {
        blank_nuls(text, length);
    }
    return text;
}

/* Takes over the bytes. Returns false if there is nothing in them. */
static bool read_whole(Importer *importer, char *bytes, size_t length) {
    char *const text = decode(bytes, length, importer->error);
    json_t *const root = text != NULL ? load_plain_report(text) : NULL;
    if (root != NULL) {
        importer_keep_report(importer, root);
        json_decref(root);
    } else if (text != NULL) {
        plain_characters(text);
        importer->line = 1;
        read_outputs(importer, text, true);
    }
    const bool has_text = text != NULL && *skip_space(text) != '\0';
    free(text);
    return has_text;
}

/* Reads a log's lines in parts. Its other lines, such as those of tools in a bug report, go to the other
 * readers. */
static void read_large(Importer *importer, FILE *stream, char *buffer, size_t length) {
    KernelLines *const lines = kernel_lines_new(importer);
    uint64_t line = 1;
    uint64_t total = length;
    size_t others = 0;
    while (length > 0 && importer->error->cause == CAUSE_NONE) {
        buffer[length] = '\0';
        blank_nuls(buffer, length);
        const size_t part = feof(stream) ? length : end_of_last_log_line(buffer, length);
        const char after = buffer[part];
        buffer[part] = '\0';
        plain_characters(buffer);
        const uint64_t next_line = kernel_lines_read(lines, buffer, line);
        const size_t kept = blank_log_lines(buffer);
        others += kept;
        if (part == 0 || others > TEXT_MAX_BYTES / 2) {
            importer_refuse(importer, TOO_LARGE);
            break;
        }
        if (kept > 0) {
            importer->line = line;
            read_outputs(importer, buffer, false);
        }
        line = next_line;
        buffer[part] = after;
        memmove(buffer, buffer + part, length - part);
        const size_t added = fread(buffer + length - part, 1, TEXT_MAX_BYTES - (length - part), stream);
        length += added - part;
        if ((total += added) > LOG_MAX_BYTES) {
            importer_refuse(importer, LOG_TOO_LARGE);
        }
    }
    kernel_lines_finish(lines);
}

/* Returns false if there is nothing in it. */
static bool read_stream(Importer *importer, FILE *stream) {
    struct stat status;
    if (fstat(fileno(stream), &status) == 0 && (uint64_t)status.st_size > LOG_MAX_BYTES) {
        importer_refuse(importer, LOG_TOO_LARGE);
        return true;
    }
    /* Pages that are never written cost nothing, so the buffer has the largest size from the start. */
    char *const bytes = allocate(TEXT_MAX_BYTES + 2, 1);
    const size_t length = fread(bytes, 1, TEXT_MAX_BYTES + 1, stream);
    if (!ferror(stream)) {
        refuse_archive(importer, bytes, length);
    }
    if (!ferror(stream) && importer->error->cause == CAUSE_NONE) {
        if (length <= TEXT_MAX_BYTES) {
            return read_whole(importer, bytes, length);
        }
        read_large(importer, stream, bytes, length);
    }
    if (ferror(stream)) {
        importer_refuse(importer, "%s", strerror(errno));
    }
    free(bytes);
    return true;
}

static bool read_path(Importer *importer, const char *path) {
    FILE *const stream = strcmp(path, "-") == 0 ? stdin : os_open_file(path);
    if (stream == NULL) {
        importer_refuse(importer, "%s", strerror(errno));
        return true;
    }
    importer->file = stream == stdin ? "" : path;
    const bool has_text = read_stream(importer, stream);
    if (stream != stdin) {
        fclose(stream);
    }
    return has_text;
}

static bool finish(Importer *importer, bool has_text) {
    const Error *const error = importer->error;
    if (!has_text) {
        importer_refuse(importer, "it is empty, so it has no figures");
    }
    if (error->cause == CAUSE_NONE) {
        importer_finish(importer);
    }
    importer_free(importer);
    return error->cause == CAUSE_NONE;
}

char *read_plain_text(const char *path, size_t most, Error *error) {
    FILE *const stream = os_open_file(path);
    char *const bytes = allocate(most + 2, 1);
    const size_t length = stream != NULL ? fread(bytes, 1, most + 1, stream) : 0;
    const bool ok = (stream != NULL && !ferror(stream)) || FAIL(error, CAUSE_INVALID, "%s", strerror(errno));
    if (stream != NULL) {
        fclose(stream);
    }
    if (!ok || length > most) {
        free(bytes);
        return ok ? FAIL_NULL(error, CAUSE_INVALID, "it is larger than %s", format_size(most).text) : NULL;
    }
    char *const text = decode(bytes, length, error);
    if (text != NULL) {
        plain_characters(text);
    }
    return text;
}

bool read_bytes(char *bytes, size_t length, Report *report, Error *error) {
    Importer *const importer = importer_new(report, error);
    importer->file = "";
    return finish(importer, read_whole(importer, bytes, length));
}

bool read_file(const char *path, Report *report, Error *error) {
    Importer *const importer = importer_new(report, error);
    return finish(importer, read_path(importer, path));
}

bool read_failed(const char *path, Error *error) {
    error_set(error, CAUSE_INVALID, "%s: %s", strcmp(path, "-") == 0 ? "standard input" : path, error->text);
    /* A message may quote the input, which must not reach a terminal raw. */
    for (char *c = error->text; *c != '\0'; c++) {
        memset(c, '?', text_control_bytes(c));
    }
    return false;
}

bool read_reports(const TextList *paths, Report *report, Error *error) {
    if (paths->count == 1) {
        return read_file(paths->items[0], report, error) || read_failed(paths->items[0], error);
    }
    Importer *const importer = importer_new(report, error);
    TextList unread = {0};
    bool has_facts = false;
    FOR_EACH(path, paths->items, paths->count) {
        const size_t figures = importer->figure_count;
        const bool describes = importer->describes_devices;
        const json_t *const saved = importer->saved;
        importer->has_facts = importer->describes_devices = false;
        read_path(importer, *path);
        if (error->cause != CAUSE_NONE) {
            text_list_free(&unread);
            importer_free(importer);
            return read_failed(*path, error);
        }
        if (!importer->has_facts && !importer->describes_devices && importer->figure_count == figures &&
            importer->saved == saved) {
            *APPEND(unread.items, unread.count) = text_copy(*path);
        }
        has_facts |= importer->has_facts;
        importer->describes_devices |= describes;
    }
    importer->has_facts = has_facts;
    FOR_EACH(path, unread.items, importer_has_output(importer) ? unread.count : 0) {
        importer_go_to(importer, (FileLine){"", 0});
        importer_add_message(importer, FINDING_NOT_READ, NO_ENDPOINT, "Nothing in %s could be read.", *path);
    }
    text_list_free(&unread);
    return finish(importer, true) || read_failed("the input", error);
}

static int by_name(const void *a, const void *b) {
    return strcmp(*(char *const *)a, *(char *const *)b);
}

bool list_directory(const char *directory, TextList *paths, Error *error) {
    TextList names = {0};
    const bool ok = os_list_files(directory, &names, error);
    if (names.count > 0) {
        qsort(names.items, names.count, sizeof *names.items, by_name);
    }
    FOR_EACH(name, names.items, names.count) {
        /* Hidden files include the drafts of runs that are still writing, or that were killed. */
        if ((*name)[0] != '.') {
            *APPEND(paths->items, paths->count) =
                text_format("%s%s%s", directory, os_file_name(directory)[0] != '\0' ? "/" : "", *name);
        }
    }
    text_list_free(&names);
    return ok;
}

bool list_inputs(const TextList *inputs, TextList *paths, Error *error) {
    FOR_EACH(input, inputs->items, inputs->count) {
        const size_t count = paths->count;
        if (!os_is_directory(*input)) {
            *APPEND(paths->items, paths->count) = text_copy(*input);
        } else if (!list_directory(*input, paths, error)) {
            return read_failed(*input, error);
        } else if (paths->count == count) {
            error_set(error, CAUSE_INVALID,
                      "the directory has no files; those in its subdirectories are not read");
            return read_failed(*input, error);
        }
    }
    return paths->count <= FILES_MAX ||
           FAIL(error, CAUSE_INVALID, "there are more than %d files; " DIFFERENT_MACHINES, FILES_MAX);
}
