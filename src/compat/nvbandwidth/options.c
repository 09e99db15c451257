/* nvbandwidth's options, in the forms that Boost lets it take. */
#include "compat/nvbandwidth/nvbandwidth.h"
#include "compat/sample_arguments.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define LAYOUT_VARIABLE "BUSMETER_NVBANDWIDTH"

typedef enum { TAKES_NOTHING, TAKES_NUMBER, TAKES_WORD, TAKES_WORDS } ArgumentKind;

typedef struct {
    char letter;
    const char *name;
    ArgumentKind takes;
    size_t offset;
    const char *help;
} NvOption;

#define AT(field) offsetof(NvOptions, field)

static const NvOption table[] = {
    {'h', "help", TAKES_NOTHING, AT(help), "show this"},
    {'l', "list", TAKES_NOTHING, AT(list), "list the tests"},
    {'t', "testcase", TAKES_WORDS, AT(tests), "tests to run, by name or index; default all"},
    {'p', "testcasePrefixes", TAKES_WORDS, AT(prefixes), "run the tests whose names start so"},
    {'b', "bufferSize", TAKES_NUMBER, AT(buffer_mib), "MiB in a copy; default what fills the path"},
    {'i', "testSamples", TAKES_NUMBER, AT(samples), "samples; default until the figure is steady"},
    {'\0', "loopCount", TAKES_NUMBER, AT(loop_count), "copies in a sample"},
    {'m', "useMean", TAKES_NOTHING, AT(use_mean), "the mean of the samples, not the median"},
    {'s', "skipVerification", TAKES_NOTHING, AT(skip_verification), "do not check the data"},
    {'d', "disableAffinity", TAKES_NOTHING, AT(disable_affinity), "do not put host memory near each GPU"},
    {'v', "verbose", TAKES_NOTHING, AT(verbose), "show each sample, and the extremes"},
    {'j', "json", TAKES_NOTHING, AT(json), "print JSON only"},
    {'\0', "perfFormatter", TAKES_NOTHING, AT(perf_formatter), "PERF lines in place of SUM lines"},
    /* An abbreviation that 0.8 takes keeps its meaning, whatever comes from here on. */
    {'H', "useHugePages", TAKES_NOTHING, AT(huge_pages), "say so if host memory cannot have huge pages"},
    {'P', "targetNumPairs", TAKES_WORD, AT(pair_limit), "no effect: there are no tests between hosts"},
    {'F', "format", TAKES_WORD, AT(format_name), "text, json or perf"},
    {'\0', "pair", TAKES_WORDS, AT(pair), "two UUIDs: the device_to_device tests measure only those GPUs"},
    {'\0', "version", TAKES_NOTHING, AT(version), "show the version"},
    {'\0', "disableNvlinkSMScheduling", TAKES_NOTHING, AT(no_nvlink_scheduling), "no effect: it is never on"},
    {'\0', "disablePerformanceCache", TAKES_NOTHING, AT(no_cache), "no effect"},
    {'\0', "layout", TAKES_WORD, AT(layout_name), "number and print as 0.8 (the default), 0.9 or 0.10"},
};

#define OPTIONS_OF_0_8 13

void nv_print_options(void) {
    puts("nvbandwidth CLI:");
    FOR_EACH(option, table, COUNT_OF(table)) {
        const Label names = option->letter != '\0' ? label("-%c [ --%s ]", option->letter, option->name)
                                                   : label("--%s", option->name);
        printf("  %-32s%s\n", label("%s%s", names.text, option->takes != TAKES_NOTHING ? " arg" : "").text,
               option->help);
    }
    putchar('\n');
}

static const NvOption *find_among(size_t count, const char *name, size_t length) {
    const NvOption *found = NULL;
    size_t matches = 0;
    FOR_EACH(option, table, count) {
        if (strncmp(option->name, name, length) == 0) {
            if (option->name[length] == '\0') {
                return option;
            }
            found = option;
            matches++;
        }
    }
    return matches == 1 ? found : NULL;
}

static const NvOption *find_long(const char *name, size_t length) {
    const NvOption *const old = find_among(OPTIONS_OF_0_8, name, length);
    return old != NULL ? old : find_among(COUNT_OF(table), name, length);
}

static const NvOption *find_short(char letter) {
    FOR_EACH(option, table, COUNT_OF(table)) {
        if (option->letter == letter) {
            return option;
        }
    }
    return NULL;
}

static bool is_value_for(const NvOption *option, const char *word) {
    return word != NULL &&
           (word[0] != '-' || (option->takes == TAKES_WORD && isdigit((unsigned char)word[1])));
}

static void add_words(const NvOption *option, const char *joined, char *const **cursor, NvOptions *options) {
    NvWords *const words = (void *)((char *)options + option->offset);
    const bool takes_one = words == &options->prefixes && options->layout == LAYOUT_0_10;
    *APPEND(words->items, words->count) = joined != NULL ? joined : *++*cursor;
    while (!takes_one && is_value_for(option, (*cursor)[1])) {
        *APPEND(words->items, words->count) = *++*cursor;
    }
}

/* `joined` is a value within the option's own argument, or NULL. Moves `cursor` past any other values. */
static bool apply(const NvOption *option, const char *joined, char *const **cursor, NvOptions *options,
                  Error *error) {
    void *const field = (char *)options + option->offset;
    const bool has_next = is_value_for(option, (*cursor)[1]);
    if (option->takes == TAKES_NOTHING ? joined != NULL : joined == NULL && !has_next) {
        return FAIL(error, CAUSE_INVALID, "--%s %s", option->name,
                    joined != NULL ? "takes no value" : "needs a value");
    }
    if (option->takes == TAKES_WORDS) {
        add_words(option, joined, cursor, options);
        return true;
    }
    if (option->takes == TAKES_NOTHING ? *(bool *)field
        : option->takes == TAKES_WORD  ? *(const char **)field != NULL
                                       : *(uint64_t *)field != 0) {
        return FAIL(error, CAUSE_INVALID, "--%s is given twice", option->name);
    }
    if (option->takes == TAKES_NOTHING) {
        return *(bool *)field = true;
    }
    const char *const value = joined != NULL ? joined : *++*cursor;
    if (option->takes == TAKES_WORD) {
        *(const char **)field = value;
        return true;
    }
    return parse_option_number(label("--%s", option->name).text, value, 1, field, error);
}

static bool parse_argument(char *const **cursor, NvOptions *options, Error *error) {
    const char *const argument = **cursor;
    error_set(error, CAUSE_INVALID, "'%s' is no option, or could be several", clean_name(argument).text);
    if (strncmp(argument, "--", 2) == 0) {
        const char *const equals = strchr(argument, '=');
        const NvOption *const option = find_long(argument + 2, strcspn(argument + 2, "="));
        return option != NULL && apply(option, equals != NULL ? equals + 1 : NULL, cursor, options, error);
    }
    bool ok = argument[0] == '-' && argument[1] != '\0';
    for (const char *letter = argument + 1; ok && *letter != '\0'; letter++) {
        const NvOption *const option = find_short(*letter);
        if (option != NULL && option->takes != TAKES_NOTHING) {
            return apply(option, letter[1] != '\0' ? letter + 1 : NULL, cursor, options, error);
        }
        ok = option != NULL && apply(option, NULL, cursor, options, error);
    }
    return ok;
}

/* `count` if it is none of them. */
static uint32_t index_of(const char *word, const char *const *names, uint32_t count) {
    uint32_t index = 0;
    while (index < count && strcmp(word, names[index]) != 0) {
        index++;
    }
    return index;
}

/* The layout decides how the other arguments are read and refused, so it is looked for first. */
static bool choose_layout(char *const *arguments, NvOptions *options, Error *error) {
    static const char *const names[LAYOUT_COUNT] = {"0.8", "0.9", "0.10"};
    NvOptions found = {0};
    for (arguments++; *arguments != NULL; arguments++) {
        parse_argument(&arguments, &found, error);
    }
    nv_free_options(&found);
    const char *const name = found.layout_name != NULL ? found.layout_name : getenv(LAYOUT_VARIABLE);
    if (name == NULL || (name[0] == '\0' && found.layout_name == NULL)) {
        return true;
    }
    const NvLayout layout = index_of(name, names, LAYOUT_COUNT);
    if (layout == LAYOUT_COUNT) {
        return FAIL(error, CAUSE_INVALID, "%s needs 0.8, 0.9 or 0.10, not '%s'",
                    found.layout_name != NULL ? "--layout" : LAYOUT_VARIABLE, clean_name(name).text);
    }
    options->layout = layout;
    return true;
}

static bool choose_format(NvOptions *options, Error *error) {
    static const char *const names[NV_FORMAT_COUNT] = {"text", "json", "perf"};
    const char *const name = options->format_name != NULL ? options->format_name : names[NV_FORMAT_TEXT];
    const NvFormat format = index_of(name, names, NV_FORMAT_COUNT);
    if (format == NV_FORMAT_COUNT) {
        return FAIL(error, CAUSE_INVALID, "--format needs text, json or perf, not '%s'",
                    clean_name(name).text);
    }
    if (options->json && format != NV_FORMAT_TEXT) {
        return FAIL(error, CAUSE_INVALID, "--json and --format %s both choose the format; give one", name);
    }
    options->format = options->json ? NV_FORMAT_JSON : format;
    return true;
}

bool nv_parse(char *const *arguments, NvOptions *options, Error *error) {
    if (!choose_layout(arguments, options, error)) {
        return false;
    }
    for (arguments++; *arguments != NULL; arguments++) {
        if (!parse_argument(&arguments, options, error)) {
            return false;
        }
    }
    const char *const limit = options->pair_limit;
    if (limit != NULL && !parse_digits(limit + (limit[0] == '-'), &(uint64_t){0})) {
        return FAIL(error, CAUSE_INVALID, "--targetNumPairs needs a whole number, not '%s'",
                    clean_name(limit).text);
    }
    if (options->pair.count != 0 && options->pair.count != 2) {
        return FAIL(error, CAUSE_INVALID, "--pair needs two UUIDs");
    }
    return choose_format(options, error);
}

void nv_free_options(NvOptions *options) {
    free(options->tests.items);
    free(options->prefixes.items);
    free(options->pair.items);
}
