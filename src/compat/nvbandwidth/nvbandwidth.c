/* nvbandwidth 0.8: choosing the tests and running them. */
#include "compat/nvbandwidth/nvbandwidth.h"

#include "compat/sample_arguments.h"
#include "compat/tools.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The original's default; busmeter uses less where less fills the path. */
#define LARGEST_DEFAULT_BYTES (512 * MIB)

typedef struct {
    Choice *items;
    size_t count;
} Choices;

static void print_banner(void) {
    puts("nvbandwidth Version: " NVBANDWIDTH_VERSION "\nBuilt from Git version: " NVBANDWIDTH_GIT_VERSION
         "\n");
}

static void print_list(void) {
    puts("Index, Name:\n\tDescription\n=======================");
    for (size_t i = 0; i < nv_case_count; i++) {
        printf("%zu, %s:\n\t%s By %s.\n\n", i, nv_cases[i].name, nv_cases[i].description,
               nv_cases[i].method == METHOD_ENGINE ? "copy engine" : "kernel");
    }
}

static Choice choose_by_word(const char *word) {
    uint64_t index = 0;
    Choice choice = {.typed = word, .by_index = parse_digits(word, &index)};
    for (size_t i = 0; i < nv_case_count; i++) {
        if (choice.by_index ? i == index : strcmp(word, nv_cases[i].name) == 0) {
            choice.test = &nv_cases[i];
        }
    }
    return choice;
}

static Choices choose(const NvOptions *options) {
    Choices choices = {0};
    for (size_t i = 0; i < options->tests.count; i++) {
        *APPEND(choices.items, choices.count) = choose_by_word(options->tests.items[i]);
    }
    for (size_t i = 0; i < nv_case_count && options->tests.count == 0; i++) {
        bool wanted = options->prefixes.count == 0;
        for (size_t k = 0; k < options->prefixes.count; k++) {
            const char *const prefix = options->prefixes.items[k];
            wanted = wanted || strncmp(nv_cases[i].name, prefix, strlen(prefix)) == 0;
        }
        if (wanted) {
            *APPEND(choices.items, choices.count) = (Choice){nv_cases[i].name, &nv_cases[i], false};
        }
    }
    return choices;
}

static void measure(CompatSession *compat, const NvOptions *options, const Choices *choices) {
    compat->near_gpus = !options->disable_affinity;
    compat->plan.verify = !options->skip_verification;
    compat->plan.rule.samples = (uint32_t)options->samples;
    compat->plan.largest_default = LARGEST_DEFAULT_BYTES;
    const End count = (End)compat->gpu_count;
    for (size_t i = 0; i < choices->count; i++) {
        const Case *const test = choices->items[i].test;
        for (End cell = 0; test != NULL && cell < (case_is_square(test) ? count : 1) * count; cell++) {
            case_cell(test, compat, options, 0, cell / count, cell % count);
        }
    }
    compat_measure(compat);
}

/* Empty if the run succeeded. */
static Failure find_failure(const CompatSession *compat, const Choices *choices) {
    Failure failure = {{0}};
    const Result *const result = compat_first_failure(compat);
    bool has_figure = compat->report.result_count == 0; /* everything was waived for want of peers */
    for (size_t i = 0; i < compat->report.result_count; i++) {
        has_figure = has_figure || result_is_ok(&compat->report.results[i]);
    }
    if (result != NULL && result->cause == CAUSE_CORRUPT) {
        TEXT_SET(failure.text, "ASSERT in expression data == pattern: %s", compat_describe(compat, result).text);
    } else if (result != NULL || !has_figure) {
        const Result *const first = result != NULL ? result : compat->report.results;
        TEXT_SET(failure.text, "[%s] the copy was not measured in expression %s", cause_names[first->cause],
                 compat_describe(compat, first).text);
    }
    for (size_t i = 0; i < choices->count && failure.text[0] == '\0'; i++) {
        if (choices->items[i].test == NULL) {
            TEXT_SET(failure.text, "There is no test '%s'; --list shows them",
                     clean_name(choices->items[i].typed).text);
        }
    }
    return failure;
}

static bool run_tests(const NvOptions *options) {
    Choices choices = choose(options);
    NvRun run = {.options = options};
    Failure failure = {{0}};
    if (options->tests.count > 0 && options->prefixes.count > 0) {
        TEXT_SET(failure.text,
                 "You cannot specify both testcase and testcasePrefix options at the same time");
    } else if ((run.compat = compat_open(BIT(API_CUDA))) == NULL) {
        TEXT_SET(failure.text, "Nothing was measured");
    } else if (compat_cuda_error(run.compat).code != 0) {
        TEXT_SET(failure.text, "[error %d] %s in expression cuInit(0): %s", compat_cuda_error(run.compat).code,
                 compat_cuda_error(run.compat).text, run.compat->report.sources[API_CUDA].error.text);
    } else if (choices.count == 0) {
        TEXT_SET(failure.text, "Specified list of testcase prefixes did not match any testcases");
    } else {
        measure(run.compat, options, &choices);
        run.choices = choices.items;
        run.choice_count = choices.count;
        failure = find_failure(run.compat, &choices);
    }
    run.error = failure.text[0] != '\0' ? failure.text : NULL;
    (options->json ? nv_print_json : nv_print_text)(&run);
    if (run.compat != NULL) {
        compat_close(run.compat);
    }
    free(choices.items);
    return run.error == NULL;
}

bool run_nvbandwidth(char *const *arguments) {
    NvOptions options = {0};
    Error error;
    bool ok = nv_parse(arguments, &options, &error);
    if (!ok || !options.json) {
        print_banner();
    }
    if (!ok) {
        puts("ERROR: Invalid Arguments ");
        for (; *arguments != NULL; arguments++) {
            printf("%s ", clean_name(*arguments).text);
        }
        puts(":\n");
        nv_print_options();
        fprintf(stderr, "%s\n", error.text);
    } else if (options.help || options.list) {
        if (!options.json) {
            (options.help ? nv_print_options : print_list)();
        }
    } else {
        ok = run_tests(&options);
    }
    free(options.tests.items);
    free(options.prefixes.items);
    return ok;
}
