/* Completion for bash, which works without the bash-completion package too. */
#include "cli/manual/manual.h"

static const char helpers[] = "# Completes busmeter's command line in bash. Written by its build.\n"
                              "\n"
                              "_busmeter_word() {\n"
                              "    local choice\n"
                              "    for choice; do\n"
                              "        [[ $choice != \"$word\"* ]] || COMPREPLY+=(\"$head$choice\")\n"
                              "    done\n"
                              "    [[ ${COMPREPLY[0]-} != *= ]] || compopt -o nospace\n"
                              "}\n"
                              "\n"
                              "_busmeter_list() {\n"
                              "    local head=${word%\"${word##*,}\"} word=${word##*,}\n"
                              "    _busmeter_word \"$@\"\n"
                              "}\n"
                              "\n"
                              "_busmeter() {\n"
                              "    local word=$2 previous=$3 command=${COMP_WORDS[1]} head=\n"
                              "    COMPREPLY=()\n"
                              "    # Bash splits --option=value in three.\n"
                              "    [[ $previous != = ]] || previous=${COMP_WORDS[COMP_CWORD - 2]}\n";

/* The compopt actions leave files and directories to readline, which knows how to quote them. */
static const char *const actions[COMPLETE_COUNT] = {
    [COMPLETE_NOTHING] = ":",
    [COMPLETE_WORD] = "_busmeter_word",
    [COMPLETE_LIST] = "_busmeter_list",
    [COMPLETE_FILE] = "compopt -o default",
    [COMPLETE_DIRECTORY] = "compopt -o dirnames",
};

static void write_command(FILE *stream, const Command *command) {
    const Option *option = NULL;
    fprintf(stream, "    %s)\n        case $previous:$word in\n", command->name);
    for (size_t i = 0; (option = command_option(command, i)) != NULL; i++) {
        if (option->value_name != NULL) {
            fprintf(stream, "        --%s:*) %s", option->name, actions[value_completion(option)]);
            write_value_words(stream, option);
            fputs(" ;;\n", stream);
        }
    }
    fputs("        *:-*) _busmeter_word", stream);
    for (size_t i = 0; (option = command_option(command, i)) != NULL; i++) {
        fprintf(stream, " --%s", option->name);
    }
    fprintf(stream, " ;;\n        *) %s", actions[operand_completion(command)]);
    write_operand_words(stream, command);
    fputs(" ;;\n        esac\n        ;;\n", stream);
}

void write_bash_completion(FILE *stream) {
    fputs(helpers, stream);
    fputs("    if [[ $COMP_CWORD == 1 && $word != -* ]]; then\n        _busmeter_word", stream);
    FOR_EACH(command, command_table, command_count) {
        fprintf(stream, " %s", command->name);
    }
    fprintf(stream, "\n        return\n    fi\n    [[ $command != -* ]] || command=%s\n",
            command_table->name);
    fputs("    # What follows a drop-in or a code is none of busmeter's options.\n"
          "    case $command:$COMP_CWORD:${COMP_WORDS[2]-} in\n",
          stream);
    FOR_EACH(command, command_table, command_count) {
        if (command->run_raw != NULL) {
            fprintf(stream, "    %s:2:* | %s:*:-*) ;;\n    %s:*) return ;;\n", command->name, command->name,
                    command->name);
        }
    }
    fputs("    esac\n    case $command in\n", stream);
    FOR_EACH(command, command_table, command_count) {
        write_command(stream, command);
    }
    fputs("    esac\n}\n\ncomplete -F _busmeter busmeter\n", stream);
}
