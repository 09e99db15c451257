/* The one table of options, which feeds both the parser and --help. */
#pragma once

#include "bench/common/run_request.h"
#include "bench/latency/net/address.h"
#include "render/render.h"

typedef struct {
    RunRequest request;
    CheckRequest expectations;
    Address listen;
    const char *input; /* a file to judge or to render, or NULL */
    TextList inputs;   /* to compare */
    double tolerance;  /* a fraction, or NAN for the defaults */
    Format format;
    RenderOptions render;
    TextList outputs;
    double timeout, deadline;
    bool help, version;
} Options;

/* A bit for each command that takes an option. */
enum {
    FOR_BANDWIDTH = 1,
    FOR_INFO = 2,
    FOR_CHECK = 4,
    FOR_LATENCY = 8,
    FOR_SERVE = 16,
    FOR_MPI = 32, /* the program busmeter-mpi */
    FOR_SUM = 64,
    FOR_REPORT = 128,
    FOR_COMPARE = 256,
    FOR_APIS = FOR_BANDWIDTH | FOR_INFO | FOR_CHECK,             /* commands that use every API */
    FOR_RUNS = FOR_APIS | FOR_LATENCY | FOR_SUM,                 /* commands that start workers */
    FOR_REPORTS = FOR_RUNS | FOR_MPI | FOR_REPORT | FOR_COMPARE, /* commands that write a report */
    FOR_ALL = FOR_REPORTS | FOR_SERVE
};

typedef struct Option Option;
/* Writes to `field`, the option's member of Options. `text` is NULL for a switch. */
typedef bool ValueParser(const Option *option, const char *text, void *field, Error *error);

struct Option {
    const char *name;
    const char *value_name; /* NULL for a switch */
    ValueParser *parse;
    size_t offset; /* of its field in Options */
    uint32_t commands;
    const char *help;
    const char *const *choices;
    uint32_t number; /* how many choices, or a parser's constant */
    char letter;
    const char *section; /* a heading in --help, above this option */
};

extern const Option option_table[];
extern const size_t option_count;

Options options_default(void);
void options_free(Options *options);

/* `arguments` ends with NULL. */
bool options_parse(char *const *arguments, uint32_t command, Options *options, Error *error);
