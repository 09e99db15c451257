/* The one table of options, which feeds both the parser and --help. */
#pragma once

#include "bench/common/run_request.h"
#include "bench/latency/net/address.h"
#include "model/collective_result.h"
#include "render/render.h"

typedef struct {
    RunRequest request;
    CheckRequest expectations;
    Address listen, rendezvous;
    uint32_t collectives; /* a bit for each; none means all-reduce */
    bool find_slow;
    TextList nccl;    /* the last counts */
    TextList inputs;  /* files and directories to judge, render or compare */
    TextList nodes;   /* that should have reported */
    double max_age;   /* seconds, or NAN */
    double tolerance; /* a fraction, or NAN for the defaults */
    Format format;
    RenderOptions render;
    TextList outputs;
    double started; /* by os_now; the deadline counts from here */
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
    FOR_COLLECTIVES = 512,
    FOR_APIS = FOR_BANDWIDTH | FOR_INFO | FOR_CHECK, /* commands that use every API */
    FOR_RUNS = FOR_APIS | FOR_LATENCY | FOR_SUM,     /* commands that start workers */
    FOR_REPORTS =
        FOR_RUNS | FOR_COLLECTIVES | FOR_MPI | FOR_REPORT | FOR_COMPARE, /* commands that write a report */
    FOR_ALL = FOR_REPORTS | FOR_SERVE
};

typedef struct Option Option;

/* What was given for an option. `text` is empty for a switch, and for a list is one item. A parser may cut it
 * up. */
typedef struct {
    const Option *option;
    char *text;
    void *field; /* the option's member of Options */
} OptionValue;

typedef bool ValueParser(OptionValue value, Error *error);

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

/* The library that --nccl names, or NULL. */
static inline const char *options_nccl(const Options *options) {
    return options->nccl.count > 0 ? options->nccl.items[options->nccl.count - 1] : NULL;
}

/* `arguments` ends with NULL. */
bool options_parse(char *const *arguments, uint32_t command, Options *options, Error *error);

/* values.c: the parsers. These five use the option's `number`: bits to set, a count of choices, or the unit
 * of a bare number. */
ValueParser value_bits, value_choice, value_set, value_sizes, value_time;

ValueParser value_switch, value_number, value_percent, value_lengths, value_selectors, value_rows;
ValueParser value_text, value_target, value_server, value_listener, value_rendezvous, value_hosts;
/* expectations.c: the parsers of what `check` is to expect. */
ValueParser value_link, value_nics, value_floors, value_required, value_ignored;

/* Hands the text, or each item of a list, to the option's parser. A repeated list option adds to its list. */
bool option_parse_value(const Option *option, const char *text, Options *options, Error *error);

/* The option's choices, if it has any, and its help. */
LongLabel option_description(const Option *option);
