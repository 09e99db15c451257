#include "os/posix/self.h"

#include "os/file.h"

#include <stdlib.h>
#include <sys/auxv.h>

static TextList command;

/* The kernel's copy of the command line still has the loader and its options, which main never sees. */
void self_init(int count) {
    FILE *const file = getauxval(AT_BASE) == 0 ? os_open_file("/proc/self/cmdline") : NULL;
    char *word = NULL;
    size_t size = 0;
    while (file != NULL && getdelim(&word, &size, '\0', file) > 0) {
        *APPEND(command.items, command.count) = text_copy(word);
    }
    free(word);
    if (file != NULL) {
        fclose(file);
    }
    if (count > 0 && command.count > (size_t)count) {
        for (int i = 1; i < count; i++) {
            text_free(command.items[--command.count]);
        }
    } else {
        text_list_free(&command);
        command = (TextList){0};
        text_list_add(&command, "busmeter");
    }
}

const TextList *self_command(void) {
    return &command;
}

const char *self_path(void) {
    return command.count > 1 ? command.items[command.count - 1] : "/proc/self/exe";
}
