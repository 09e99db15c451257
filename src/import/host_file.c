/* The hosts that a user lists: Slurm's syntax, in an argument or in a file with any number of them on a line.
 */
#include "import/import.h"
#include "util/host_list.h"

#include <stdlib.h>
#include <string.h>

/* Room for the longest list, with long names and a comment for each. */
#define FILE_MAX_BYTES (16 * MIB)

/* Blanks comments, and what an MPI host file adds to a name: "slots=8", or ":8". */
static void blank_extras(char *text) {
    for (char *at = text; *at != '\0'; at += strspn(at, " \n")) {
        const size_t length = strcspn(at, *at == '#' ? "\n" : " \n#");
        const char *const colon = memchr(at, ':', length);
        const bool is_extra = *at == '#' || memchr(at, '=', length) != NULL;
        const size_t kept = is_extra ? 0
                            : colon != NULL && colon + 1 + strspn(colon + 1, "0123456789") == at + length
                                ? (size_t)(colon - at)
                                : length;
        memset(at + kept, ' ', length - kept);
        at += length;
    }
}

bool read_host_list(const char *list, TextList *hosts, Error *error) {
    char *const text = list[0] == '@' ? read_plain_text(list + 1, FILE_MAX_BYTES, error) : text_copy(list);
    if (text != NULL && list[0] == '@') {
        blank_extras(text);
    }
    const size_t before = hosts->count;
    bool ok = text != NULL && host_list_expand(text, hosts, error);
    free(text);
    for (size_t i = before; ok && i < hosts->count; i++) {
        ok = is_host_name(hosts->items[i]) ||
             FAIL(error, CAUSE_INVALID, "'%s' is no host's name%s", excerpt(hosts->items[i]).text,
                  list[0] != '@' && strchr(list, '/') != NULL ? "; a file is given as @FILE" : "");
    }
    return ok && (hosts->count > before || FAIL(error, CAUSE_INVALID, "it names no host"));
}
