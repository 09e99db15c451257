/* The drop-in for nvbandwidth 0.8: choosing the tests and running them. */
#include "compat/nvbandwidth/nvbandwidth.h"
#include "compat/sample_arguments.h"
#include "compat/tools.h"

#include <stdlib.h>
#include <string.h>

/* The original's default. busmeter uses a smaller size if that already fills the path. */
#define LARGEST_DEFAULT_BYTES (512 * MIB)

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

/* False if no test is chosen. */
static bool choose(NvRun *run) {
    const NvOptions *const options = run->options;
    FOR_EACH(word, options->tests.items, options->tests.count) {
        *APPEND(run->choices, run->choice_count) = choose_by_word(*word);
    }
    FOR_EACH(test, nv_cases, nv_case_count) {
        bool wanted = options->tests.count == 0 && options->prefixes.count == 0;
        FOR_EACH(prefix, options->prefixes.items, options->prefixes.count) {
            wanted = wanted || text_after(test->name, *prefix) != NULL;
        }
        if (wanted) {
            *APPEND(run->choices, run->choice_count) = (NvChoice){test->name, test, false};
        }
    }
    return run->choice_count > 0;
}

static void plan(const NvRun *run) {
    CompatSession *const compat = run->compat;
    compat->near_gpus = !run->options->disable_affinity;
    compat->planner.verify = !run->options->skip_verification;
    compat->planner.rule.samples = (uint32_t)run->options->samples;
    compat->planner.largest_default = LARGEST_DEFAULT_BYTES;
    FOR_EACH(choice, run->choices, run->choice_count) {
        for (Ordinal i = 0; choice->test != NULL && i < case_cell_count(choice->test, compat); i++) {
            case_cell(run, choice->test, 0, i);
        }
    }
}

static void measure(NvRun *run) {
    plan(run);
    const TransferResult *const failure = compat_measure(run->compat);
    bool has_figure = false;
    FOR_EACH_RESULT(transfer, &run->compat->report, as_transfer) {
        has_figure = has_figure || result_is_ok(transfer);
    }
    if (failure != NULL && failure->base.cause == CAUSE_CORRUPT) {
        text_assign(&run->error, "ASSERT in expression data == pattern: %s", run->compat->failure);
    } else if (failure != NULL && (compat_is_failure(failure) || !has_figure)) {
        /* An unsupported path fails the run only if no path has a figure. */
        text_assign(&run->error, "[%s] the copy was not measured in expression %s",
                    cause_names[failure->base.cause], run->compat->failure);
    }
    FOR_EACH(choice, run->choices, run->choice_count) {
        if (choice->test == NULL && run->error[0] == '\0') {
            text_assign(&run->error, "There is no test '%s'; --list shows them",
                        clean_name(choice->typed).text);
        }
    }
}

static bool run_tests(CompatSession *compat, const NvOptions *options) {
    NvRun run = {.compat = compat, .options = options, .error = no_text};
    if (options->tests.count > 0 && options->prefixes.count > 0) {
        text_assign(&run.error,
                    "You cannot specify both testcase and testcasePrefix options at the same time");
    } else if (!compat_open(compat, BIT(API_CUDA))) {
        text_assign(&run.error, "Nothing was measured");
    } else if (compat_cuda_error(compat).code != 0) {
        const RuntimeError failure = compat_cuda_error(compat);
        text_assign(&run.error, "[error %d] %s in expression cuInit(0): %s", failure.code, failure.text,
                    compat->report.sources[API_CUDA].reason);
    } else if (!choose(&run)) {
        text_assign(&run.error, "Specified list of testcase prefixes did not match any testcases");
    } else {
        measure(&run);
    }
    (options->json ? nv_print_json : nv_print_text)(&run);
    const bool ok = run.error[0] == '\0';
    text_free(run.error);
    free(run.choices);
    return ok;
}

bool run_nvbandwidth(CompatSession *compat, char *const *arguments) {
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
        ok = run_tests(compat, &options);
    }
    free(options.tests.items);
    free(options.prefixes.items);
    return ok;
}
