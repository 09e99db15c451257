#include "import/input.h"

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

char *input_load(const char *path, size_t *length, Error *error) {
    const bool is_stdin = strcmp(path, "-") == 0;
    FILE *const stream = is_stdin ? stdin : os_open_file(path);
    if (stream == NULL) {
        error_set(error, CAUSE_INVALID, "%s", strerror(errno));
        return NULL;
    }
    char *bytes = NULL;
    const bool ok = read_stream(stream, &bytes, length, error);
    if (!is_stdin) {
        fclose(stream);
    }
    if (!ok) {
        free(bytes);
        return NULL;
    }
    return bytes;
}

char *input_decode(char *bytes, size_t length, Error *error) {
    char *text = bytes;
    /* PowerShell's `>` writes UTF-16, with a byte order mark. */
    if (strncmp(bytes, "\xFF\xFE", 2) == 0 || strncmp(bytes, "\xFE\xFF", 2) == 0) {
        text = os_decode_utf16(bytes, &length, error);
        free(bytes);
    }
    for (size_t i = 0; text != NULL && i < length; i++) {
        if (text[i] == '\0') {
            text[i] = ' ';
        }
    }
    return text;
}
