/* nccl-tests' options, in the forms that getopt_long lets it take. */
#include "compat/nccl_tests/nccl_tests.h"

#include "util/units.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* The original's buffers hold no more operations than this either. */
#define COUNT_MAX 1000000

typedef enum { VALUE_NUMBER, VALUE_SIZE, VALUE_TYPE, VALUE_REDUCTION, VALUE_FIXED } PerfValue;

typedef struct {
    char letter;
    const char *name;
    PerfValue value;
    size_t offset;
    int64_t least, most; /* for a fixed one, `least` is the only value that is honoured */
    const char *help;
} PerfOption;

#define AT(field) offsetof(PerfOptions, field)
#define FIXED(only) VALUE_FIXED, AT(ignored), only, only, NULL

static const PerfOption table[] = {
    {'t', "nthreads", VALUE_NUMBER, AT(threads), 1, DEVICE_MAX, "multiplies -g"},
    {'g', "ngpus", VALUE_NUMBER, AT(gpus), 1, DEVICE_MAX, "GPUs of this process"},
    {'b', "minbytes", VALUE_SIZE, AT(min_bytes), 0, 0, "the first size"},
    {'e', "maxbytes", VALUE_SIZE, AT(max_bytes), 0, 0, "the last size"},
    {'i', "stepbytes", VALUE_SIZE, AT(step_bytes), 0, 0, "added from size to size"},
    {'f', "stepfactor", VALUE_NUMBER, AT(step_factor), 0, COUNT_MAX, "multiplies instead, if above 1"},
    {'n', "iters", VALUE_NUMBER, AT(iterations), 1, COUNT_MAX, "timed operations of each size"},
    {'w', "warmup_iters", VALUE_NUMBER, AT(warm_ups), 0, COUNT_MAX, "untimed ones before those"},
    {'N', "run_cycles", VALUE_NUMBER, AT(cycles), 0, INT32_MAX, "sweeps; 0 is endless"},
    {'c', "check", VALUE_NUMBER, AT(check), 0, COUNT_MAX, "0 hides #wrong; the data is always checked"},
    {'r', "root", VALUE_NUMBER, AT(root), EVERY, INT32_MAX, "-1 tries each"},
    {'d', "datatype", VALUE_TYPE, AT(type), 0, 0, "such as float, half, bfloat16, int32 or all"},
    {'o', "op", VALUE_REDUCTION, AT(reduction), 0, 0, "sum, prod, max or min"},
    {'a', "average", VALUE_NUMBER, AT(average), 0, AVERAGE_MOST,
     "time of: 0 rank 0, 1 the mean, 2 the least, 3 the most"},
    {'T', "timeout", VALUE_NUMBER, AT(timeout), 0, INT32_MAX, "seconds without progress; default 60"},
    {'p', "parallel_init", VALUE_NUMBER, AT(ignored), 0, 1, "ranks always start side by side"},
    {'m', "agg_iters", FIXED(1)},
    {'G', "cudagraph", FIXED(0)},
    {'z', "blocking", FIXED(0)},
    {'y', "stream_null", FIXED(0)},
    {'C', "report_cputime", FIXED(0)},
    {'R', "local_register", FIXED(0)},
    {'S', "report_timestamps", FIXED(0)},
    {'J', "output_file", FIXED(0)},
    {'M', "memory", FIXED(0)},
    {'u', "unalign", FIXED(0)},
    {'I', "per_iter_timing", FIXED(0)},
    {'K', "per_iter_skip", FIXED(0)},
    {'x', "cta_policy", FIXED(0)},
    {'D', "device_implementation", FIXED(0)},
    {'V', "device_cta_count", FIXED(16)},
};

void perf_print_usage(const char *program) {
    printf("USAGE: %s\n", program);
    FOR_EACH(option, table, COUNT_OF(table)) {
        if (option->help != NULL) {
            printf("\t[-%c,--%s <value>] %s\n", option->letter, option->name, option->help);
        }
    }
    puts("\t[-h,--help]");
}

/* A long name may be cut short, as long as only one starts so. */
static const PerfOption *find_option(const char *argument) {
    const char *const name = text_after(argument, "--");
    const size_t length = name != NULL ? strcspn(name, "=") : 0;
    const PerfOption *found = NULL;
    size_t matches = 0;
    FOR_EACH(option, table, argument[0] == '-' ? COUNT_OF(table) : 0) {
        if (name != NULL ? strncmp(option->name, name, length) == 0 : option->letter == argument[1]) {
            found = option;
            matches++;
        }
    }
    return matches == 1 ? found : NULL;
}

/* A number, perhaps with a fraction, and then K, M or G in either case, or nothing. */
static bool read_size(const char *text, int64_t *bytes) {
    static const char suffixes[] = "KMG";
    char *end = NULL;
    double size = strtod(text, &end);
    const char *const suffix = *end != '\0' ? strchr(suffixes, toupper((unsigned char)*end)) : NULL;
    size *= suffix != NULL ? (double)(KIB << 10 * (suffix - suffixes)) : 1;
    const bool ok =
        end != text && (*end == '\0' || suffix != NULL) && size >= 0 && size <= (double)SIZE_MAX_BYTES;
    *bytes = ok ? (int64_t)size : 0;
    return ok;
}

static bool read_type(const char *text, int64_t *type) {
    *type = ELEMENT_TYPE_COUNT - 1;
    while (*type > EVERY && strcmp(text, element_types[*type].name) != 0) {
        (*type)--;
    }
    return *type != EVERY || strcmp(text, "all") == 0;
}

static bool read_value(const PerfOption *option, const char *text, PerfOptions *options, Error *error) {
    int64_t *const field = &FIELD_MEMBER(int64_t, options, option->offset);
    const Label name = label("-%c (--%s) '%s'", option->letter, option->name, clean_name(text).text);
    char *end = NULL;
    switch (option->value) {
    case VALUE_SIZE:
        return read_size(text, field) ||
               FAIL(error, CAUSE_INVALID, "%s: expected a size such as 8, 1.5M or 8G", name.text);
    case VALUE_TYPE:
        return read_type(text, field) || FAIL(error, CAUSE_INVALID, "%s: no such type", name.text);
    case VALUE_REDUCTION:
        for (*field = 0; *field < REDUCE_NONE; (*field)++) {
            if (strcmp(text, reduce_operation_names[*field]) == 0) {
                return true;
            }
        }
        return FAIL(error, CAUSE_INVALID,
                    "%s is not supported: only sum, prod, max and min can be checked exactly", name.text);
    default:
        *field = strtoll(text, &end, 0);
        if (end != text && *end == '\0' && *field >= option->least && *field <= option->most) {
            return true;
        }
        return option->value == VALUE_FIXED
                   ? FAIL(error, CAUSE_INVALID, "%s is not supported by this drop-in", name.text)
                   : FAIL(error, CAUSE_INVALID, "%s: expected a whole number from %d to %d", name.text,
                          (int)option->least, (int)option->most);
    }
}

bool perf_parse(char *const *arguments, PerfOptions *options, Error *error) {
    *options = (PerfOptions){.threads = 1,
                             .gpus = 1,
                             .min_bytes = 32 * MIB,
                             .max_bytes = 32 * MIB,
                             .step_bytes = MIB,
                             .step_factor = 1,
                             .iterations = 20,
                             .warm_ups = 1,
                             .cycles = 1,
                             .check = 1,
                             .type = ncclFloat32,
                             .average = AVERAGE_MEAN};
    for (arguments++; *arguments != NULL; arguments++) {
        const char *const argument = *arguments;
        if (strcmp(argument, "-h") == 0 || strcmp(argument, "--help") == 0) {
            return options->help = true;
        }
        const PerfOption *const option = find_option(argument);
        if (option == NULL) {
            return FAIL(error, CAUSE_INVALID, "'%s' is no option, or could be several",
                        clean_name(argument).text);
        }
        const char *const joined = argument[1] == '-'    ? text_after_key(argument, "=")
                                   : argument[2] != '\0' ? argument + 2
                                                         : NULL;
        if (joined == NULL && arguments[1] == NULL) {
            return FAIL(error, CAUSE_INVALID, "-%c (--%s) needs a value", option->letter, option->name);
        }
        if (!read_value(option, joined != NULL ? joined : *++arguments, options, error)) {
            return false;
        }
    }
    if (options->min_bytes > options->max_bytes) {
        return FAIL(error, CAUSE_INVALID, "-b (--minbytes) is above -e (--maxbytes)");
    }
    const bool stands_still = options->step_factor > 1 ? options->min_bytes == 0 : options->step_bytes == 0;
    return !stands_still || options->min_bytes == options->max_bytes ||
           FAIL(error, CAUSE_INVALID, "these sizes would never reach -e (--maxbytes)");
}

bool perf_read_colour(uint32_t task, uint64_t *colour, Error *error) {
    static const char *const operators[] = {"AND", "&", "OR", "|", "MOD", "%", "DIV", "/"};
    const char *const mask = getenv("NCCL_TESTS_SPLIT_MASK");
    const char *const split = getenv("NCCL_TESTS_SPLIT");
    *colour = mask != NULL ? task & strtoull(mask, NULL, 16) : 0;
    for (size_t i = 0; mask == NULL && split != NULL && i < COUNT_OF(operators); i++) {
        const char *const start = split + strspn(split, " ");
        if (strncasecmp(start, operators[i], strlen(operators[i])) == 0) {
            const char *const text = start + strlen(operators[i]) + strspn(start + strlen(operators[i]), " ");
            const uint64_t number =
                (text_after(text, "0b") != NULL ? strtoull(text + 2, NULL, 2) : strtoull(text, NULL, 0)) &
                INT32_MAX;
            const uint64_t colours[] = {task & number, task | number, task % MAX(number, 1),
                                        task / MAX(number, 1)};
            *colour = colours[i / 2];
            return true;
        }
    }
    return mask != NULL || split == NULL || split[0] == '\0' ||
           FAIL(error, CAUSE_INVALID, "NCCL_TESTS_SPLIT '%s': expected AND, OR, MOD or DIV, and a number",
                clean_name(split).text);
}
