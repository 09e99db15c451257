/* Completion for fish. */
#include "cli/manual/manual.h"

static const char helpers[] =
    "# Completes busmeter's command line in fish. Written by its build.\n"
    "\n"
    "function __busmeter_list\n"
    "    set -l head (commandline -ct | string replace -r -- '^--[^=]*=' '' | string match -r '.*,')\n"
    "    printf '%s\\n' \"$head\"$argv\n"
    "end\n"
    "\n"
    "# Whether exactly these words follow the program's name.\n"
    "function __busmeter_after\n"
    "    set -l words (commandline -opc)\n"
    "    test \"$words[2..-1]\" = \"$argv\"\n"
    "end\n"
    "\n"
    "# Whether the first word after the program's name, or the first two, fit a pattern.\n"
    "function __busmeter_in\n"
    "    set -l words (commandline -opc)\n"
    "    string match -qr -- \"^($argv)( |\\$)\" \"$words[2..-1]\"\n"
    "end\n"
    "\n"
    "complete -c busmeter -f\n";

typedef struct {
    const char *before, *after; /* written around the words to complete, if there are any */
} FishAction;

static const FishAction actions[COMPLETE_COUNT] = {
    [COMPLETE_NOTHING] = {" -f", ""},
    [COMPLETE_WORD] = {" -f -a '", "'"},
    [COMPLETE_LIST] = {" -f -a '(__busmeter_list", ")'"},
    [COMPLETE_FILE] = {" -F", ""},
    [COMPLETE_DIRECTORY] = {" -f -a '(__fish_complete_directories)'", ""},
};

static void end_with_description(FILE *stream, const char *text) {
    fputs(" -d '", stream);
    write_escaped(stream, text, "'\\");
    fputs("'\n", stream);
}

static void write_option(FILE *stream, const Command *command, const Option *option) {
    /* The default command needs no name. busmeter's options do not apply after a drop-in or a code. */
    const char *const more = command == command_table ? "|-.*|$" : command->run_raw != NULL ? "($| -.*)" : "";
    fprintf(stream, "complete -c busmeter -n '__busmeter_in \\'%s%s\\'' -l %s", command->name, more,
            option->name);
    if (option->letter != '\0') {
        fprintf(stream, " -s %c", option->letter);
    }
    if (option->value_name != NULL) {
        const FishAction *const action = &actions[value_completion(option)];
        fprintf(stream, " -r%s", action->before);
        write_value_words(stream, option);
        fputs(action->after, stream);
    }
    end_with_description(stream, option->help);
}

static void write_command(FILE *stream, const Command *command) {
    fprintf(stream, "\ncomplete -c busmeter -n __busmeter_after -a %s", command->name);
    end_with_description(stream, command->summary);
    const Completion operand = operand_completion(command);
    if (operand != COMPLETE_NOTHING) {
        fprintf(stream, "complete -c busmeter -n '__busmeter_%s %s'%s",
                operand == COMPLETE_FILE ? "in" : "after", command->name, actions[operand].before);
        write_operand_words(stream, command);
        fprintf(stream, "%s\n", actions[operand].after);
    }
    const Option *option = NULL;
    for (size_t i = 0; (option = command_option(command, i)) != NULL; i++) {
        write_option(stream, command, option);
    }
}

void write_fish_completion(FILE *stream) {
    fputs(helpers, stream);
    FOR_EACH(command, command_table, command_count) {
        write_command(stream, command);
    }
}
