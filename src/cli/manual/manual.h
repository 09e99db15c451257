/* Writers of the man page, two reference pages, the completions and the schema. busmeter calls none. */
#pragma once

#include "cli/commands.h"

void write_man_page(FILE *stream);
void write_commands_page(FILE *stream);
void write_findings_page(FILE *stream);
void write_report_schema(FILE *stream);
void write_bash_completion(FILE *stream);
void write_zsh_completion(FILE *stream);
void write_fish_completion(FILE *stream);

typedef struct {
    const char *name, *meaning;
} EnvironmentVariable;

extern const EnvironmentVariable variable_table[];
extern const size_t variable_count;

/* grammar.c: what may come next on a command line, worked out from the tables, for every shell alike. */
typedef enum {
    COMPLETE_NOTHING,
    COMPLETE_WORD,
    COMPLETE_LIST,
    COMPLETE_FILE,
    COMPLETE_DIRECTORY,
    COMPLETE_COUNT
} Completion;

/* The command's `index`-th option, or NULL past the last. */
const Option *command_option(const Command *command, size_t index);
/* Their names, with commas between. */
LongLabel commands_taking(const Option *option);

Completion value_completion(const Option *option);
Completion operand_completion(const Command *command);

/* Writes the words of a COMPLETE_WORD or COMPLETE_LIST, each after a space. None of them needs quoting. */
void write_value_words(FILE *stream, const Option *option);
void write_operand_words(FILE *stream, const Command *command);

/* Writes `text` with a backslash before each of the characters in `special`. */
void write_escaped(FILE *stream, const char *text, const char *special);
