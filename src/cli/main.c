#include "cli/commands.h"
#include "cli/output.h"
#include "os/system.h"
#include "run/protocol.h"
#include "run/worker.h"

#include <string.h>

/* Steps over the command's name, if the arguments start with one. */
static const Command *find_command(char *const **arguments, Error *error) {
    const char *const word = **arguments;
    if (word == NULL || word[0] == '-') {
        return command_table;
    }
    Label names = {{0}};
    for (const Command *command = command_table; command < command_table + command_count; command++) {
        if (strcmp(word, command->name) == 0) {
            ++*arguments;
            return command;
        }
        TEXT_APPEND(names.text, "%s, ", command->name);
    }
    error_set(error, CAUSE_INVALID, "unknown command '%.100s'; expected %sor an option from --help", word,
              names.text);
    return NULL;
}

static ExitCode run(char *const *arguments) {
    Error error;
    const Command *const command = find_command(&arguments, &error);
    Options options = options_default();
    ExitCode code = EXIT_OK;
    if (command == NULL || !options_parse(arguments, command->bit, &options, &error)) {
        code = complain(&error);
    } else if (options.version) {
        print_version();
        code = output_finish(code);
    } else if (options.help) {
        print_help(command);
        code = output_finish(code);
    } else {
        code = command->run(&options);
    }
    options_free(&options);
    return code;
}

int main(int count, char **arguments) {
    os_init();
    if (count == 3 && strcmp(arguments[1], WORKER_FLAG) == 0) {
        return worker_main(arguments[2]);
    }
    const ExitCode code = run(arguments + (count > 0));
    os_resume_interrupt();
    return (int)code;
}
