/* The drop-in for nvbandwidth 0.8 to 0.10: choosing the tests and running them. */
#include "compat/nvbandwidth/nvbandwidth.h"
#include "compat/sample_arguments.h"
#include "compat/tools.h"

#include <stdlib.h>
#include <string.h>

/* The original's default. busmeter uses a smaller size if that already fills the path. */
#define LARGEST_DEFAULT_BYTES (512 * MIB)

static void print_list(NvLayout layout) {
    static const char *const movers[METHOD_COUNT] = {"copy engine", "kernel", "TMA"};
    const NvCases cases = cases_of(layout);
    printf("Index, Name:\n\tDescription\n%s", layout == LAYOUT_0_10 ? "" : "=======================\n");
    for (size_t i = 0; i < cases.count; i++) {
        printf("%zu, %s:\n\t%s By %s.\n\n", i, cases.items[i].name, cases.items[i].description,
               movers[cases.items[i].method]);
    }
}

static NvChoice choose_by_word(NvLayout layout, const char *word) {
    const NvCases cases = cases_of(layout);
    uint64_t index = 0;
    if (parse_digits(word, &index)) {
        return (NvChoice){word, index < cases.count ? &cases.items[index] : NULL, true};
    }
    return (NvChoice){word, case_named(layout, word), false};
}

/* The GPU with that UUID, in any case and with or without "GPU-"; or NO_ORDINAL. */
static Ordinal find_gpu(const CompatSession *compat, const char *word) {
    const Label typed = lower_case(excerpt(word));
    const char *const bare = text_after(typed.text, "gpu-");
    for (Ordinal gpu = 0; gpu < compat->gpu_count; gpu++) {
        if (strcmp(compat_device(compat, gpu)->uuid, bare != NULL ? bare : typed.text) == 0) {
            return gpu;
        }
    }
    return NO_ORDINAL;
}

/* Sets the run's error unless --pair is absent or names two GPUs. */
static bool choose_pair(NvRun *run) {
    const NvWords words = run->options->pair;
    for (size_t i = 0; i < words.count; i++) {
        run->pair[i] = find_gpu(run->compat, words.items[i]);
        if (run->pair[i] == NO_ORDINAL) {
            text_assign(&run->error, "--pair: no GPU has the UUID '%s'", clean_name(words.items[i]).text);
            return false;
        }
    }
    if (words.count > 0 && run->pair[0] == run->pair[1]) {
        text_assign(&run->error, "--pair needs the UUIDs of two different GPUs");
        return false;
    }
    return true;
}

/* False if no test is chosen. */
static bool choose(NvRun *run) {
    const NvOptions *const options = run->options;
    FOR_EACH(word, options->tests.items, options->tests.count) {
        *APPEND(run->choices, run->choice_count) = choose_by_word(options->layout, *word);
    }
    const NvCases cases = cases_of(options->layout);
    FOR_EACH(test, cases.items, cases.count) {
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
        const bool runs = choice->test != NULL && case_waiver(run, choice->test) == NULL;
        for (Ordinal i = 0; runs && i < case_cell_count(choice->test, compat); i++) {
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
    } else if (choose_pair(&run) && !choose(&run)) {
        text_assign(&run.error, "Specified list of testcase prefixes did not match any testcases");
    } else if (run.error[0] == '\0') {
        measure(&run);
    }
    nv_print_run(&run);
    const bool ok = run.error[0] == '\0';
    text_free(run.error);
    free(run.choices);
    return ok;
}

static void print_refusal(char *const *arguments, NvLayout layout, const Error *error) {
    if (layout == LAYOUT_0_10) {
        fprintf(stderr, "Error parsing command line: %s\n", error->text);
        return;
    }
    nv_print_banner(&(NvOptions){.layout = layout});
    puts("ERROR: Invalid Arguments ");
    for (; *arguments != NULL; arguments++) {
        print_clean("", *arguments, " ");
    }
    puts(":\n");
    nv_print_options();
    fprintf(stderr, "%s\n", error->text);
}

static bool obey(CompatSession *compat, const NvOptions *options) {
    if (options->version) {
        nv_print_banner(&(NvOptions){.layout = options->layout});
        return true;
    }
    nv_print_banner(options);
    /* The limit is for tests between hosts, which only the original's MPI build has. */
    if (options->pair_limit != NULL && strtol(options->pair_limit, NULL, 10) < -1) {
        print_clean("ERROR: Invalid targetNumPairs value: ", options->pair_limit,
                    ". It must be -1 or more.\n");
        return false;
    }
    if (!options->help && !options->list) {
        return run_tests(compat, options);
    }
    if (options->format != NV_FORMAT_JSON && options->help) {
        nv_print_options();
    } else if (options->format != NV_FORMAT_JSON) {
        print_list(options->layout);
    }
    return true;
}

bool run_nvbandwidth(CompatSession *compat, char *const *arguments) {
    NvOptions options = {0};
    Error error;
    const bool parsed = nv_parse(arguments, &options, &error);
    if (!parsed) {
        print_refusal(arguments, options.layout, &error);
    }
    const bool ok = parsed && obey(compat, &options);
    nv_free_options(&options);
    return ok;
}
