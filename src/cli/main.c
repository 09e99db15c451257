/* The entry point: runs as a worker, as a drop-in, or as one of the commands. */
#include "cli/commands.h"
#include "cli/output.h"
#include "cli/values.h"
#include "compat/tools.h"
#include "os/system.h"
#include "runner/worker.h"

#include <string.h>

/* Steps over the command's name, if the arguments start with one. */
static const Command *find_command(char *const **arguments, Error *error) {
    const char *const word = **arguments;
    if (word == NULL || word[0] == '-') {
        return command_table;
    }
    Description names = {{0}};
    FOR_EACH(command, command_table, command_count) {
        if (strcmp(word, command->name) == 0) {
            ++*arguments;
            return command;
        }
        TEXT_APPEND(names.text, "%s, ", command->name);
    }
    error_set(error, CAUSE_INVALID, "unknown command '%s'; expected %sor an option from --help",
              excerpt(word).text, names.text);
    return NULL;
}

static ExitCode run_with_options(const Command *command, char *const *arguments) {
    Error error;
    Options options = options_default();
    options.command = command->name;
    options.request.command = command->run_command;
    ExitCode code = EXIT_OK;
    if (!options_parse(arguments, command->bit, &options, &error)) {
        code = print_error(&error);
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

static int run(char *const *arguments) {
    Error error;
    const Command *const command = find_command(&arguments, &error);
    if (command == NULL) {
        return (int)print_error(&error);
    }
    if (command->run_raw == NULL) {
        return (int)run_with_options(command, arguments);
    }
    int code = EXIT_OK;
    if (!command->run_raw(arguments, &code)) {
        print_help(command);
        return (int)output_finish(EXIT_OK);
    }
    return code;
}

int main(int count, char **arguments) {
    os_init(&count, &arguments);
    if (count == 3 && strcmp(arguments[1], WORKER_FLAG) == 0) {
        return worker_main(arguments[2]);
    }
    const Tool *const tool = count > 0 ? tool_named(arguments[0]) : NULL;
    const int code = tool != NULL ? tool_run(tool, arguments) : run(arguments + (count > 0));
    os_resume_interrupt();
    return code;
}
