#include "read/input.h"

#include "os/file.h"
#include "os/system.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static bool refuse_size(Error *error) {
    return FAIL(error, CAUSE_INVALID,
                "it is larger than 64 MiB, which is too large for a saved output; cut out the run to judge");
}

/* Pages that are never written cost nothing, so the buffer has the largest size from the start. */
static bool read_stream(FILE *stream, char **text, size_t *length, Error *error) {
    struct stat status;
    if (fstat(fileno(stream), &status) == 0 && status.st_size > (off_t)INPUT_MAX_BYTES) {
        return refuse_size(error);
    }
    *text = allocate(INPUT_MAX_BYTES + 1, 1);
    *length = fread(*text, 1, INPUT_MAX_BYTES + 1, stream);
    if (ferror(stream)) {
        return FAIL(error, CAUSE_INVALID, "%s", strerror(errno));
    }
    return *length <= INPUT_MAX_BYTES || refuse_size(error);
}

/* PowerShell's `>` writes UTF-16, with a byte order mark. */
static bool decode_utf16(char **text, size_t *length, Error *error) {
    if (memcmp(*text, "\xFF\xFE", 2) != 0 && memcmp(*text, "\xFE\xFF", 2) != 0) {
        return true;
    }
    char *const decoded = os_decode_utf16(*text, length, error);
    free(*text);
    *text = decoded;
    return decoded != NULL;
}

char *input_load(const char *path, Error *error) {
    const bool is_stdin = strcmp(path, "-") == 0;
    FILE *const stream = is_stdin ? stdin : os_open_file(path);
    if (stream == NULL) {
        error_set(error, CAUSE_INVALID, "%s", strerror(errno));
        return NULL;
    }
    char *text = NULL;
    size_t length = 0;
    const bool ok = read_stream(stream, &text, &length, error) && decode_utf16(&text, &length, error);
    if (!is_stdin) {
        fclose(stream);
    }
    if (!ok) {
        free(text);
        return NULL;
    }
    for (size_t i = 0; i < length; i++) {
        if (text[i] == '\0') {
            text[i] = ' ';
        }
    }
    return text;
}
