/* `busmeter explain`: verdicts, exit codes, findings, Xids and other programs' errors, from the tables that
 * also feed the docs. */
#include "cli/commands.h"
#include "model/codes.h"
#include "model/xids.h"
#include "render/page.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

static void print_entry(const char *title, const char *meaning, const char *advice, bool *first) {
    const Page page = {.stream = stdout};
    printf("%s%s\n", *first ? "" : "\n", title);
    page_paragraph(&page, COLOUR_PLAIN, "  ", "%s", meaning);
    page_paragraph(&page, COLOUR_PLAIN, "  Next: ", "%s", advice);
    *first = false;
}

static void print_codes(const CodeTable *table, const char *word, bool *first) {
    FOR_EACH(code, table->codes, table->count) {
        const bool by_name = table != code_tables && word != NULL && strcasecmp(word, code->name) == 0;
        if (word == NULL || by_name || strcmp(word, label("%d", code->code).text) == 0) {
            print_entry(label("%s %d (%s)", table->title, code->code, code->name).text, code->meaning,
                        code->advice, first);
        }
    }
}

static void print_verdict(const char *word, bool *first) {
    static const struct {
        const char *exit_codes, *meaning, *advice;
    } verdicts[VERDICT_COUNT] = {
        [VERDICT_PASS] = {"0", "What was judged is sound.", "Read the notes, which say what was not judged."},
        [VERDICT_WARN] = {"0", "Nothing failed, but something is worth a look, or may be the owner's design.",
                          "Follow each warning's advice, or accept it with --ignore."},
        [VERDICT_FAIL] =
            {"1, 3 or 5",
             "A fault was found. The exit code is 3 for corrupt data, and 5 for a broken driver.",
             "Keep jobs off the machine, and follow the advice of the first failing finding."},
        [VERDICT_INCONCLUSIVE] = {
            "4", "Something essential could not be judged, which says nothing against the machine.",
            "Remove the cause that the verdict names, and run again."}};
    for (Verdict verdict = 0; verdict < VERDICT_COUNT; verdict++) {
        if (strcasecmp(word, verdict_names[verdict]) == 0) {
            print_entry(
                label("Verdict %s (exit %s)", verdict_names[verdict], verdicts[verdict].exit_codes).text,
                verdicts[verdict].meaning, verdicts[verdict].advice, first);
        }
    }
}

/* Above the largest SXid. */
#define EVENT_CODE_MAX 99999

static const char *const event_titles[] = {[EVENT_XID] = "Xid", [EVENT_SXID] = "SXid"};

/* 0 unless the word is such a number. */
static uint32_t event_code_in(const char *word) {
    const bool is_number = word[0] != '\0' && strspn(word, "0123456789") == strlen(word);
    const unsigned long code = is_number ? strtoul(word, NULL, 10) : 0;
    return code <= EVENT_CODE_MAX ? (uint32_t)code : 0;
}

static void print_event(KernelEventKind kind, uint32_t code, bool *first) {
    const EventMeaning meaning =
        event_meaning(&(KernelEvent){.kind = kind, .code = code, .grade = GRADE_UNSTATED});
    print_entry(label("%s %u (%s)", event_titles[kind], code, severity_names[meaning.severity]).text,
                meaning.text, remedy_texts[meaning.remedy], first);
}

/* Prints those that the catalog has: all of them if `word` is NULL. */
static void print_events(KernelEventKind kind, const char *word, bool *first) {
    for (uint32_t code = word != NULL ? event_code_in(word) : 1;
         code <= (word != NULL ? event_code_in(word) : EVENT_CODE_MAX); code++) {
        if (event_code_is_known(kind, code)) {
            print_event(kind, code, first);
        }
    }
}

static ExitCode explain_event(KernelEventKind kind, const char *word) {
    bool first = true;
    if (word == NULL) {
        print_events(kind, NULL, &first);
    } else if (event_code_in(word) > 0) {
        print_event(kind, event_code_in(word), &first);
    } else {
        return usage_error("'%s' is no %s; expected a number such as 79", excerpt(word).text,
                           event_titles[kind]);
    }
    return output_finish(EXIT_OK);
}

/* Prints every entry if `word` is NULL. A small number can be both an exit code and a CUDA error. */
static bool print_matches(const char *word) {
    bool first = true;
    print_codes(code_tables, word, &first);
    FOR_EACH(kind, finding_kinds, FINDING_COUNT) {
        if (word == NULL || strcasecmp(word, kind->name) == 0) {
            print_entry(label("Finding %s (%s)", kind->name, finding_effect(kind).text).text, kind->meaning,
                        kind->advice, &first);
        }
    }
    FOR_EACH(table, code_tables + 1, CODE_TABLE_COUNT - 1) {
        print_codes(table, word, &first);
    }
    if (word != NULL) {
        print_verdict(word, &first);
        print_events(EVENT_XID, word, &first);
        print_events(EVENT_SXID, word, &first);
    }
    return !first;
}

static void print_code_table(const CodeTable *table) {
    printf("\n## %ss\n\n| code | name | meaning | next step |\n|---|---|---|---|\n", table->title);
    FOR_EACH(code, table->codes, table->count) {
        printf("| %d | `%s` | %s | %s |\n", code->code, code->name, code->meaning, code->advice);
    }
}

static void print_markdown(void) {
    puts("# Findings and codes\n\n`busmeter explain CODE` prints any one of these.\n\n"
         "## Findings\n\n| code | effect | meaning, threshold and reason | next step |\n|---|---|---|---|");
    FOR_EACH(kind, finding_kinds, FINDING_COUNT) {
        printf("| `%s` | %s | %s | %s |\n", kind->name, finding_effect(kind).text, kind->meaning,
               kind->advice);
    }
    FOR_EACH(table, code_tables, CODE_TABLE_COUNT) {
        print_code_table(table);
    }
}

static ExitCode explain(char *const *arguments) {
    const char *const word = arguments[0];
    for (KernelEventKind kind = EVENT_XID; kind <= EVENT_SXID && word != NULL; kind++) {
        if (strcasecmp(word, event_titles[kind]) == 0 && (arguments[1] == NULL || arguments[2] == NULL)) {
            return explain_event(kind, arguments[1]);
        }
    }
    FOR_EACH(table, code_tables, word != NULL ? CODE_TABLE_COUNT : 0) {
        if (strcasecmp(word, table->word) == 0 && (arguments[1] == NULL || arguments[2] == NULL)) {
            bool first = true;
            print_codes(table, arguments[1], &first);
            return first ? usage_error("'%s' is no %s that busmeter knows; busmeter explain %s lists them",
                                       excerpt(arguments[1]).text, table->title, table->word)
                         : output_finish(EXIT_OK);
        }
    }
    if (word != NULL && arguments[1] != NULL) {
        return usage_error("unexpected argument '%s'; explain takes one code, and no options",
                           excerpt(word[0] == '-' ? word : arguments[1]).text);
    }
    if (word != NULL && strcmp(word, "--markdown") == 0) {
        print_markdown();
    } else if (!print_matches(word)) {
        return usage_error(
            "'%s' is no verdict, exit code, finding, Xid or common error of CUDA, NCCL or SuperBench; "
            "busmeter explain lists the codes",
            excerpt(word).text);
    }
    return output_finish(EXIT_OK);
}

static bool is_kind_of_code(const char *word) {
    bool is_kind =
        strcasecmp(word, event_titles[EVENT_XID]) == 0 || strcasecmp(word, event_titles[EVENT_SXID]) == 0;
    FOR_EACH(table, code_tables, CODE_TABLE_COUNT) {
        is_kind = is_kind || strcasecmp(word, table->word) == 0;
    }
    return is_kind;
}

/* A kind and its code may have been quoted together, as in "Xid 79". */
ExitCode run_explain(char *const *arguments) {
    char *const space = arguments[0] != NULL && arguments[1] == NULL ? strchr(arguments[0], ' ') : NULL;
    if (space == NULL) {
        return explain(arguments);
    }
    Label kind = label("%.*s", (int)(space - arguments[0]), arguments[0]);
    char *const words[] = {kind.text, space + strspn(space, " "), NULL};
    return explain(is_kind_of_code(kind.text) ? words : arguments);
}
