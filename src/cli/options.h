/* The one table of options, which feeds both the parser and --help. */
#ifndef BUSMETER_CLI_OPTIONS_H
#define BUSMETER_CLI_OPTIONS_H

#include "judge/judge.h"
#include "plan/wishes.h"
#include "render/render.h"

typedef struct {
    char **items;
    size_t count;
} Texts;

typedef struct {
    Wishes wishes;
    Expectations expectations;
    const char *input; /* a file to judge, or NULL */
    Format format;
    Look look;
    Texts outputs;
    double timeout, deadline;
    bool help, version;
} Options;

/* A bit for each command that takes an option. */
enum { FOR_BANDWIDTH = 1, FOR_INFO = 2, FOR_CHECK = 4, FOR_ALL = FOR_BANDWIDTH | FOR_INFO | FOR_CHECK };

typedef struct Option Option;
struct Option {
    const char *name;
    const char *value_name; /* NULL for a switch */
    bool (*parse)(const Option *option, const char *text, void *field, Error *error);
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

#endif
