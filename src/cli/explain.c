/* `busmeter explain`: exit codes, findings and CUDA errors, from the tables that also feed the docs. */
#include "cli/commands.h"
#include "model/codes.h"
#include "render/page.h"

#include <string.h>
#include <strings.h>

static void print_entry(const char *title, const char *meaning, const char *advice, bool *first) {
    const Page page = {.stream = stdout};
    printf("%s%s\n", *first ? "" : "\n", title);
    page_paragraph(&page, COLOUR_PLAIN, "  ", "%s", meaning);
    page_paragraph(&page, COLOUR_PLAIN, "  Next: ", "%s", advice);
    *first = false;
}

static Label describe_effect(const FindingKind *kind) {
    return kind->exit_code == EXIT_OK ? label("%s", severity_names[kind->severity])
                                      : label("%s, exit %d%s", severity_names[kind->severity],
                                              kind->exit_code, kind->only_fails_check ? " from check" : "");
}

static void print_codes(const char *kind, const Code *codes, size_t count, const char *word, bool *first) {
    FOR_EACH(code, codes, count) {
        const bool by_name = codes == cuda_errors && word != NULL && strcasecmp(word, code->name) == 0;
        if (word == NULL || by_name || strcmp(word, label("%d", code->code).text) == 0) {
            print_entry(label("%s %d (%s)", kind, code->code, code->name).text, code->meaning, code->advice,
                        first);
        }
    }
}

/* Prints every entry if `word` is NULL. A small number can be both an exit code and a CUDA error. */
static bool print_matches(const char *word) {
    bool first = true;
    print_codes("Exit code", exit_codes, exit_code_count, word, &first);
    FOR_EACH(kind, finding_kinds, FINDING_COUNT) {
        if (word == NULL || strcasecmp(word, kind->name) == 0) {
            print_entry(label("Finding %s (%s)", kind->name, describe_effect(kind).text).text, kind->meaning,
                        kind->advice, &first);
        }
    }
    print_codes("CUDA error", cuda_errors, cuda_error_count, word, &first);
    return !first;
}

static void print_code_table(const char *title, const Code *codes, size_t count) {
    printf("\n## %s\n\n| code | name | meaning | next step |\n|---|---|---|---|\n", title);
    FOR_EACH(code, codes, count) {
        printf("| %d | `%s` | %s | %s |\n", code->code, code->name, code->meaning, code->advice);
    }
}

static void print_markdown(void) {
    puts("# Findings and codes\n\n`busmeter explain CODE` prints any one of these, and `busmeter explain "
         "--markdown` writes this page.\n\n"
         "## Findings\n\n| code | effect | meaning, threshold and reason | next step |\n|---|---|---|---|");
    FOR_EACH(kind, finding_kinds, FINDING_COUNT) {
        printf("| `%s` | %s | %s | %s |\n", kind->name, describe_effect(kind).text, kind->meaning,
               kind->advice);
    }
    print_code_table("Exit codes", exit_codes, exit_code_count);
    print_code_table("CUDA errors", cuda_errors, cuda_error_count);
}

ExitCode run_explain(char *const *arguments) {
    const char *const word = arguments[0];
    if (word != NULL && arguments[1] != NULL) {
        return usage_error("unexpected argument '%s'; explain takes one code, and no options",
                           excerpt(word[0] == '-' ? word : arguments[1]).text);
    }
    if (word != NULL && strcmp(word, "--markdown") == 0) {
        print_markdown();
    } else if (!print_matches(word)) {
        return usage_error(
            "'%s' is no exit code, finding or common CUDA error; busmeter explain lists them all",
            excerpt(word).text);
    }
    return output_finish(EXIT_OK);
}
