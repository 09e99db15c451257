/* The drop-in for nvbandwidth 0.8: choosing the tests and running them. */
#include "compat/nvbandwidth/nvbandwidth.h"
#include "compat/printable.h"

#include "compat/sample_arguments.h"
#include "compat/tools.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The original's default. busmeter uses a smaller size if that already fills the path. */
#define LARGEST_DEFAULT_BYTES (512 * MIB)

typedef struct {
    NvChoice *items;
    size_t count;
} NvChoices;

static void print_list(void) {
    puts("Index, Name:\n\tDescription\n=======================");
    for (size_t i = 0; i < nv_case_count; i++) {
        printf("%zu, %s:\n\t%s By %s.\n\n", i, nv_cases[i].name, nv_cases[i].description,
               nv_cases[i].method == METHOD_ENGINE ? "copy engine" : "kernel");
    }
}

static NvChoice choose_by_word(const char *word) {
    uint64_t index = 0;
    NvChoice choice = {.typed = word, .by_index = parse_digits(word, &index)};
    for (size_t i = 0; i < nv_case_count; i++) {
        if (choice.by_index ? i == index : strcmp(word, nv_cases[i].name) == 0) {
            choice.test = &nv_cases[i];
        }
    }
    return choice;
}

static NvChoices choose(const NvOptions *options) {
    NvChoices choices = {0};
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
            *APPEND(choices.items, choices.count) = (NvChoice){nv_cases[i].name, &nv_cases[i], false};
        }
    }
    return choices;
}

static void measure(CompatSession *compat, const NvOptions *options, const NvChoices *choices) {
    compat->near_gpus = !options->disable_affinity;
    compat->planner.verify = !options->skip_verification;
    compat->planner.rule.samples = (uint32_t)options->samples;
    compat->planner.largest_default = LARGEST_DEFAULT_BYTES;
    const Ordinal count = compat->gpu_count;
    for (size_t i = 0; i < choices->count; i++) {
        const NvCase *const test = choices->items[i].test;
        for (Ordinal cell = 0; test != NULL && cell < case_row_count(test, compat) * count; cell++) {
            case_cell(test, compat, options, 0, cell / count, cell % count);
        }
    }
    session_measure(&compat->session);
}

static void find_error(NvRun *run) {
    const TransferResult *const failure = compat_worst_result(run->compat);
    bool has_figure = false;
    FOR_EACH_RESULT(transfer, &run->compat->report, as_transfer) {
        has_figure = has_figure || result_is_ok(transfer);
    }
    /* An unsupported path fails the run only if no path has a figure. */
    if (failure != NULL && (compat_is_failure(failure) || !has_figure)) {
        char *const text = compat_describe(run->compat, failure);
        if (failure->base.cause == CAUSE_CORRUPT) {
            text_assign(&run->error, "ASSERT in expression data == pattern: %s", text);
        } else {
            text_assign(&run->error, "[%s] the copy was not measured in expression %s",
                        cause_names[failure->base.cause], text);
        }
        free(text);
    }
    FOR_EACH(choice, run->choices, run->choice_count) {
        if (choice->test == NULL && run->error[0] == '\0') {
            text_assign(&run->error, "There is no test '%s'; --list shows them",
                        clean_name(choice->typed).text);
        }
    }
}

static bool run_tests(const NvOptions *options) {
    NvChoices choices = choose(options);
    NvRun run = {.options = options, .error = no_text};
    if (options->tests.count > 0 && options->prefixes.count > 0) {
        text_assign(&run.error,
                    "You cannot specify both testcase and testcasePrefix options at the same time");
    } else if ((run.compat = compat_open(BIT(API_CUDA))) == NULL) {
        text_assign(&run.error, "Nothing was measured");
    } else if (compat_cuda_error(run.compat).code != 0) {
        const RuntimeError failure = compat_cuda_error(run.compat);
        text_assign(&run.error, "[error %d] %s in expression cuInit(0): %s", failure.code, failure.text,
                    run.compat->report.sources[API_CUDA].reason);
    } else if (choices.count == 0) {
        text_assign(&run.error, "Specified list of testcase prefixes did not match any testcases");
    } else {
        measure(run.compat, options, &choices);
        run.choices = choices.items;
        run.choice_count = choices.count;
        find_error(&run);
    }
    (options->json ? nv_print_json : nv_print_text)(&run);
    const bool ok = run.error[0] == '\0';
    text_free(run.error);
    compat_close(run.compat);
    free(choices.items);
    return ok;
}

bool run_nvbandwidth(char *const *arguments) {
    NvOptions options = {0};
    Error error;
    bool ok = nv_parse(arguments, &options, &error);
    if (!ok || !options.json) {
        puts("nvbandwidth Version: " NVBANDWIDTH_VERSION "\nBuilt from Git version: " NVBANDWIDTH_GIT_VERSION
             "\n");
    }
    if (!ok) {
        puts("ERROR: Invalid Arguments ");
        for (; *arguments != NULL; arguments++) {
            print_clean("", *arguments, " ");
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
