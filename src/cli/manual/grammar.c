/* What may come next on a command line. */
#include "cli/manual/manual.h"
#include "render/join.h"

#include "bench/latency/rows.h"
#include "compat/tools.h"

#include <string.h>

/* The options of the commands that parse their own arguments. */
static const Option raw_options[] = {
    {.name = "help", .help = "show this", .letter = 'h'},
    {.name = "install", .value_name = "DIRECTORY", .help = "make a link there for each tool"},
};

static bool usage_has(const Command *command, const char *word) {
    return strstr(command->usage, word) != NULL;
}

const Option *command_option(const Command *command, size_t index) {
    if (command->run_raw != NULL) {
        const size_t count = usage_has(command, "--install") ? COUNT_OF(raw_options) : 1;
        return index < count ? &raw_options[index] : NULL;
    }
    FOR_EACH(option, option_table, option_count) {
        if ((option->commands & command->bit) != 0 && index-- == 0) {
            return option;
        }
    }
    return NULL;
}

Completion value_completion(const Option *option) {
    const char *const name = option->value_name != NULL ? option->value_name : "";
    if (option->choices != NULL || option->parse == value_rows) {
        return strcmp(name, "LIST") == 0 ? COMPLETE_LIST : COMPLETE_WORD;
    }
    if (strcmp(name, "PATH") == 0 || strcmp(name, "FILE") == 0) {
        return COMPLETE_FILE;
    }
    return text_after(name, "DIR") != NULL ? COMPLETE_DIRECTORY : COMPLETE_NOTHING;
}

Completion operand_completion(const Command *command) {
    if (usage_has(command, "TOOL") || usage_has(command, "CODE")) {
        return COMPLETE_WORD;
    }
    return usage_has(command, "FILE") || usage_has(command, "DIR") ? COMPLETE_FILE : COMPLETE_NOTHING;
}

void write_value_words(FILE *stream, const Option *option) {
    for (uint32_t i = 0; option->choices != NULL && i < option->number; i++) {
        fprintf(stream, " %s%s", option->choices[i], option->parse == value_floors ? "=" : "");
    }
    if (option->parse == value_rows) {
        for (size_t i = 0; i < SECTION_COUNT; i++) {
            fprintf(stream, " %s", section_names[i]);
        }
        FOR_EACH_ROW(row) {
            fprintf(stream, " %s", row->name);
        }
    }
}

void write_operand_words(FILE *stream, const Command *command) {
    for (size_t i = 0; usage_has(command, "TOOL") && i < tool_count; i++) {
        fprintf(stream, " %s", tool_table[i].name);
    }
    for (size_t i = 0; usage_has(command, "CODE") && i < FINDING_COUNT; i++) {
        fprintf(stream, " %s", finding_kinds[i].name);
    }
}

void write_escaped(FILE *stream, const char *text, const char *special) {
    for (; *text != '\0'; text++) {
        if (strchr(special, *text) != NULL) {
            fputc('\\', stream);
        }
        fputc(*text, stream);
    }
}

LongLabel commands_taking(const Option *option) {
    LongLabel commands = {{0}};
    FOR_EACH(command, command_table, command_count) {
        JOIN_INTO(commands.text, ", ", (option->commands & command->bit) != 0 ? command->name : "");
    }
    return commands;
}
