/* The part of file.h that is the same on every system. */
#include "os/file.h"

#include <ctype.h>

bool os_read_text(const char *path, char *text, size_t size) {
    FILE *const file = os_open_file(path);
    if (file == NULL) {
        return false;
    }
    size_t length = fread(text, 1, size - 1, file);
    const bool ok = !ferror(file);
    fclose(file);
    while (length > 0 && isspace((unsigned char)text[length - 1])) {
        length--;
    }
    text[length] = '\0';
    return ok;
}
