/* Completion for zsh. */
#include "cli/manual/manual.h"

/* What must be escaped within double quotes. _arguments also ends a description at a bracket. */
#define QUOTED "\"$`\\"
#define BRACKETED QUOTED "[]"

static const char helpers[] = "#compdef busmeter\n"
                              "# Completes busmeter's command line in zsh. Written by its build.\n"
                              "\n"
                              "_busmeter_list() {\n"
                              "    compset -P '*,'\n"
                              "    if [[ $1 == *= ]]; then compadd -S '' -- $@; else compadd -- $@; fi\n"
                              "}\n"
                              "\n";

/* A leading space makes _arguments call the action without adding arguments. */
static const char *const actions[COMPLETE_COUNT] = {
    [COMPLETE_NOTHING] = " ",   [COMPLETE_WORD] = " compadd --",         [COMPLETE_LIST] = " _busmeter_list",
    [COMPLETE_FILE] = "_files", [COMPLETE_DIRECTORY] = "_path_files -/",
};

static void write_option(FILE *stream, const Option *option) {
    fprintf(stream, " \\\n        \"*--%s%s[", option->name, option->value_name != NULL ? "=" : "");
    write_escaped(stream, option->help, BRACKETED);
    fputc(']', stream);
    if (option->value_name != NULL) {
        fputc(':', stream);
        write_escaped(stream, option->value_name, QUOTED ":");
        fprintf(stream, ":%s", actions[value_completion(option)]);
        write_value_words(stream, option);
    }
    fputc('"', stream);
}

static void write_command(FILE *stream, const Command *command) {
    const Option *option = NULL;
    const Completion operand = operand_completion(command);
    fprintf(stream, "%s)\n", command->name);
    if (command->run_raw != NULL) {
        fputs("    [[ $CURRENT == 2 || $words[2] == -* ]] || return\n", stream);
    }
    fputs("    _arguments", stream);
    for (size_t i = 0; (option = command_option(command, i)) != NULL; i++) {
        write_option(stream, option);
    }
    if (operand != COMPLETE_NOTHING) {
        fprintf(stream, " \\\n        \"%s:argument:%s", operand == COMPLETE_FILE ? "*" : "1",
                actions[operand]);
        write_operand_words(stream, command);
        fputc('"', stream);
    }
    fputs("\n    ;;\n", stream);
}

void write_zsh_completion(FILE *stream) {
    fputs(helpers, stream);
    fputs("local -a subcommands=(\n", stream);
    FOR_EACH(command, command_table, command_count) {
        fprintf(stream, "    \"%s:", command->name);
        write_escaped(stream, command->summary, QUOTED);
        fputs("\"\n", stream);
    }
    fprintf(stream,
            ")\n"
            "local subcommand=$words[2]\n"
            "if [[ $subcommand == -* ]]; then\n"
            "    subcommand=%s\n"
            "elif ((CURRENT == 2)); then\n"
            "    _describe command subcommands\n"
            "    return\n"
            "else\n"
            "    shift words\n"
            "    ((CURRENT--))\n"
            "fi\n"
            "case $subcommand in\n",
            command_table->name);
    FOR_EACH(command, command_table, command_count) {
        write_command(stream, command);
    }
    fputs("esac\n", stream);
}
