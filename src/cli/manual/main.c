/* busmeter-manual KIND FILE, which writes a page of the manual, a shell's completions or the schema. */
#include "cli/manual/manual.h"
#include "util/util.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    const char *name;
    void (*write)(FILE *stream);
} ManualKind;

static const ManualKind kinds[] = {{"man", write_man_page},           {"commands", write_commands_page},
                                   {"findings", write_findings_page}, {"schema", write_report_schema},
                                   {"bash", write_bash_completion},   {"zsh", write_zsh_completion},
                                   {"fish", write_fish_completion}};

static bool write_file(const ManualKind *kind, const char *path) {
    FILE *const stream = fopen(path, "wb");
    if (stream == NULL) {
        return false;
    }
    kind->write(stream);
    const bool written = !ferror(stream);
    return fclose(stream) == 0 && written;
}

int main(int count, char **arguments) {
    for (const ManualKind *kind = kinds; count == 3 && kind < kinds + COUNT_OF(kinds); kind++) {
        if (strcmp(arguments[1], kind->name) != 0) {
            continue;
        }
        if (!write_file(kind, arguments[2])) {
            perror(arguments[2]);
            return EXIT_FAILURE;
        }
        return EXIT_SUCCESS;
    }
    fputs("usage: busmeter-manual man|commands|findings|schema|bash|zsh|fish FILE\n", stderr);
    return EXIT_FAILURE;
}
