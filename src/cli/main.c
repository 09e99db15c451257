/* The entry point: runs as a worker, as a drop-in, or as one of the commands. */
#include "cli/commands.h"
#include "compat/tools.h"
#include "os/system.h"
#include "runner/worker.h"

#include <string.h>

static const Command *command_named(const char *word) {
    FOR_EACH(command, command_table, command_count) {
        if (strcmp(word, command->name) == 0) {
            return command;
        }
    }
    return NULL;
}

static bool takes_value(const char *argument) {
    const char *const name = text_after(argument, "--");
    FOR_EACH(option, option_table, name != NULL ? option_count : 0) {
        if (strcmp(name, option->name) == 0) {
            return option->value_name != NULL;
        }
    }
    return false;
}

/* The first of these options' words that names a command and is no option's value; NULL if there is none. */
static const char *misplaced_command(char *const *arguments) {
    for (size_t i = 0; arguments[i] != NULL; i++) {
        if (command_named(arguments[i]) != NULL && (i == 0 || !takes_value(arguments[i - 1]))) {
            return arguments[i];
        }
    }
    return NULL;
}

static ExitCode run_command(const Command *command, char *const *arguments) {
    if (command->run_raw != NULL) {
        const char *const first = arguments[0] != NULL ? arguments[0] : "";
        return strcmp(first, "--help") == 0 || strcmp(first, "-h") == 0 ? print_help(command)
                                                                        : command->run_raw(arguments);
    }
    Error error;
    Options options = options_default();
    options.request.command = command->run_command;
    options.timeout = command->timeout > 0 ? command->timeout : options.timeout;
    Report report;
    report_init(&report, command->name);
    ExitCode code;
    if (!options_parse(arguments, command->bit, &options, &error)) {
        code = usage_error("%s", error.text);
    } else if (options.version || options.help) {
        code = options.version ? print_version() : print_help(command);
    } else {
        code = command->run(&options, &report);
    }
    report_free(&report);
    options_free(&options);
    return code;
}

static ExitCode run(char *const *arguments) {
    const char *const word = arguments[0];
    if (word == NULL || word[0] == '-') {
        const char *const late = misplaced_command(arguments);
        return late != NULL
                   ? usage_error("unexpected argument '%s'; a command goes first, before its options", late)
                   : run_command(command_table, arguments);
    }
    const Command *const named = command_named(word);
    if (named != NULL) {
        return run_command(named, arguments + 1);
    }
    LongLabel names = {{0}};
    FOR_EACH(command, command_table, command_count) {
        TEXT_APPEND(names.text, "%s, ", command->name);
    }
    return usage_error("unknown command '%s'; expected %sor an option from --help", excerpt(word).text,
                       names.text);
}

int main(int count, char **arguments) {
    os_init(&count, &arguments);
    if (count == 3 && strcmp(arguments[1], WORKER_FLAG) == 0) {
        return worker_main(arguments[2]);
    }
    const Tool *const tool = count > 0 ? tool_named(arguments[0]) : NULL;
    const int code = tool != NULL ? tool_run(tool, arguments) : (int)run(arguments + (count > 0));
    os_resume_interrupt();
    return code;
}
