/* The one table of commands, and the function that runs each. */
#pragma once

#include "cli/options.h"

typedef struct {
    const char *name;
    const char *summary;
    uint32_t bit; /* in Option.commands */
    ExitCode (*run)(const Options *options);
    const char *examples;
    /* Replaces `run` for a command that parses its own arguments. Returns false to have its help printed. */
    bool (*run_raw)(char *const *arguments, int *code);
    const char *usage;
} Command;

/* The first is the default. */
extern const Command command_table[];
extern const size_t command_count;

/* runs.c */
ExitCode run_bandwidth(const Options *options);
ExitCode run_info(const Options *options);
ExitCode run_check(const Options *options);
ExitCode run_latency(const Options *options);
ExitCode run_sum(const Options *options);
ExitCode run_report(const Options *options);

/* Each of these is in the file of its name. */
ExitCode run_compare(const Options *options);
ExitCode run_serve(const Options *options);
bool run_explain(char *const *arguments, int *code);
bool run_as(char *const *arguments, int *code);

/* help.c */
void print_help(const Command *command);
void print_version(void);
