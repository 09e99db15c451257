/* The one table of commands. */
#pragma once

#include "cli/options.h"

typedef struct {
    const char *name;
    const char *summary;
    uint32_t bit; /* in Option.commands */
    ExitCode (*run)(const Options *options);
    const char *examples;
    /* In place of `run`, for a command whose arguments are not busmeter's options. False asks for the help.
     */
    bool (*run_raw)(char *const *arguments, int *code);
    const char *usage;
} Command;

/* The first is the default. */
extern const Command command_table[];
extern const size_t command_count;

void print_help(const Command *command);
void print_version(void);
