/* `busmeter as`: running a drop-in, or installing links to them all. */
#include "cli/commands.h"
#include "compat/tools.h"
#include "os/file.h"

#include <string.h>

static ExitCode install(const char *directory) {
    ExitCode code = EXIT_OK;
    FOR_EACH(tool, tool_table, tool_count) {
        Error error;
        if (os_link_to_self(directory, tool->name, &error)) {
            printf("%s/%s%s\n", directory, tool->name, os_program_suffix);
        } else {
            code = usage_error("%s", error.text);
            if (!os_exists(directory)) {
                break; /* every other link would fail with the same message */
            }
        }
    }
    return output_finish(code);
}

ExitCode run_as(char *const *arguments) {
    const char *const word = arguments[0] != NULL ? arguments[0] : "";
    const char *const joined = text_after(word, "--install=");
    const Tool *const tool = tool_named(word);
    if (joined != NULL && joined[0] != '\0' && arguments[1] == NULL) {
        return install(joined);
    }
    if (strcmp(word, "--install") == 0 && arguments[1] != NULL && arguments[1][0] != '\0' &&
        arguments[2] == NULL) {
        return install(arguments[1]);
    }
    if (tool != NULL) {
        return (ExitCode)tool_run(tool, arguments);
    }
    LongLabel names = {{0}};
    for (size_t i = 0; i < tool_count; i++) {
        TEXT_APPEND(names.text, "%s %s", i > 0 ? "," : "", tool_table[i].name);
    }
    return usage_error("as '%s': expected --install and one directory, or one of%s", excerpt(word).text,
                       names.text);
}
