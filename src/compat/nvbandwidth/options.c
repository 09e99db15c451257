/* nvbandwidth's options, in the forms that Boost lets it take. */
#include "compat/nvbandwidth/nvbandwidth.h"
#include "compat/sample_arguments.h"

#include <string.h>

typedef enum { TAKES_NOTHING, TAKES_NUMBER, TAKES_WORDS } ArgumentKind;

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
};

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

static const NvOption *find_long(const char *name, size_t length) {
    const NvOption *found = NULL;
    size_t matches = 0;
    FOR_EACH(option, table, COUNT_OF(table)) {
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

static const NvOption *find_short(char letter) {
    FOR_EACH(option, table, COUNT_OF(table)) {
        if (option->letter == letter) {
            return option;
        }
    }
    return NULL;
}

/* `joined` is a value within the option's own argument, or NULL. Moves `cursor` past any other values. */
static bool apply(const NvOption *option, const char *joined, char *const **cursor, NvOptions *options,
                  Error *error) {
    void *const field = (char *)options + option->offset;
    const bool has_next = (*cursor)[1] != NULL && (*cursor)[1][0] != '-';
    if (option->takes == TAKES_NOTHING ? joined != NULL : joined == NULL && !has_next) {
        return FAIL(error, CAUSE_INVALID, "--%s %s", option->name,
                    joined != NULL ? "takes no value" : "needs a value");
    }
    if (option->takes == TAKES_WORDS) {
        NvWords *const words = field;
        if (joined != NULL) {
            *APPEND(words->items, words->count) = joined;
        }
        while ((*cursor)[1] != NULL && (*cursor)[1][0] != '-') {
            *APPEND(words->items, words->count) = *++*cursor;
        }
        return true;
    }
    if (option->takes == TAKES_NOTHING ? *(bool *)field : *(uint64_t *)field != 0) {
        return FAIL(error, CAUSE_INVALID, "--%s is given twice", option->name);
    }
    if (option->takes == TAKES_NOTHING) {
        return *(bool *)field = true;
    }
    return parse_option_number(label("--%s", option->name).text, joined != NULL ? joined : *++*cursor, 1,
                               field, error);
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

bool nv_parse(char *const *arguments, NvOptions *options, Error *error) {
    for (arguments++; *arguments != NULL; arguments++) {
        if (!parse_argument(&arguments, options, error)) {
            return false;
        }
    }
    return true;
}
