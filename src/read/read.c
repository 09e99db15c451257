#include "read/read.h"

#include "read/input.h"
#include "read/saved.h"

#include <stdlib.h>

bool read_report(const char *path, Report *report, Error *error) {
    char *const text = input_load(path, error);
    if (text == NULL) {
        return false;
    }
    json_t *const root = json_loads(text, 0, NULL);
    const bool ok = root != NULL ? saved_read(root, report, error)
                                 : FAIL(error, CAUSE_INVALID, "it is not a busmeter report");
    json_decref(root);
    free(text);
    return ok;
}
