/* The one table of commands, and the function that runs each. */
#pragma once

#include "cli/output.h"

typedef struct {
    const char *name, *usage, *summary, *examples;
    uint32_t bit;           /* in Option.commands */
    RunCommand run_command; /* chooses the benchmarks, if it looks at this machine */
    double timeout;         /* its default for --timeout, or 0 for the usual one */
    /* `report` is blank but for the command's name, and the caller frees it. */
    ExitCode (*run)(const Options *options, Report *report);
    /* Replaces `run` for a command that parses its own arguments. */
    ExitCode (*run_raw)(char *const *arguments);
} Command;

/* The first is the default. */
extern const Command command_table[];
extern const size_t command_count;

/* runs.c */
ExitCode run_on_machine(const Options *options, Report *report);
ExitCode run_check(const Options *options, Report *report);
ExitCode run_report(const Options *options, Report *report);

/* Each of these is in the file of its name. */
ExitCode run_collectives(const Options *options, Report *report);
ExitCode run_compare(const Options *options, Report *report);
ExitCode run_serve(const Options *options, Report *report);
ExitCode run_explain(char *const *arguments);
ExitCode run_as(char *const *arguments);

/* help.c */
ExitCode print_help(const Command *command);
ExitCode print_version(void);

/* launcher.c: tasks that would write the same host's file would also slow each other's copies, so only a
 * node's first task measures. In any other task, this prints why, sets the exit code and returns true. */
bool launcher_skips_task(const Options *options, ExitCode *code);
