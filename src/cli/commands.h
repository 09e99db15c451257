/* The one table of commands, and the function that runs each. */
#pragma once

#include "cli/options.h"

typedef struct {
    const char *name, *usage, *summary, *examples;
    uint32_t bit;           /* in Option.commands */
    RunCommand run_command; /* chooses the benchmarks, if it looks at this machine */
    ExitCode (*run)(const Options *options);
    /* Replaces `run` for a command that parses its own arguments. Returns false to have its help printed. */
    bool (*run_raw)(char *const *arguments, int *code);
} Command;

/* The first is the default. */
extern const Command command_table[];
extern const size_t command_count;

/* runs.c */
ExitCode run_on_machine(const Options *options);
ExitCode run_check(const Options *options);
ExitCode run_report(const Options *options);

/* Each of these is in the file of its name. */
ExitCode run_compare(const Options *options);
ExitCode run_serve(const Options *options);
bool run_explain(char *const *arguments, int *code);
bool run_as(char *const *arguments, int *code);

/* help.c */
void print_help(const Command *command);
void print_version(void);
