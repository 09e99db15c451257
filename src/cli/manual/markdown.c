/* Writes the manual's reference pages that the tables of commands, options and findings can fill. */
#include "cli/manual/manual.h"
#include "model/codes.h"
#include "model/finding_kinds.h"

#include <string.h>

static void write_option(FILE *stream, const Option *option) {
    fprintf(stream, "- `--%s%s%s` (%s): %s\n", option->name, option->value_name != NULL ? " " : "",
            option->value_name != NULL ? option->value_name : "",
            option->commands == FOR_ALL       ? "all that take options"
            : option->commands == FOR_REPORTS ? "all that write a report"
                                              : commands_taking(option).text,
            option_description(option).text);
}

void write_commands_page(FILE *stream) {
    fputs("<!-- Written by busmeter-manual commands. -->\n# Commands and options\n\n"
          "`busmeter COMMAND --help` has examples. The first command is the default.\n\n",
          stream);
    FOR_EACH(command, command_table, command_count) {
        fprintf(stream, "- `%s`: %s\n", command->name, command->summary);
    }
    FOR_EACH(option, option_table, option_count) {
        if (option->section != NULL) {
            fprintf(stream, "\n## %s\n\n", option->section);
        }
        write_option(stream, option);
    }
    fputs("\n## Exit codes\n\nWhere several apply, the order is 3, 5, 1, 4.\n\n", stream);
    FOR_EACH(code, code_tables->codes, code_tables->count) {
        fprintf(stream, "- %d: %s\n", code->code, code->meaning);
    }
    fputs("\n## Environment\n\n", stream);
    FOR_EACH(variable, variable_table, variable_count) {
        fprintf(stream, "- `%s`: %s\n", variable->name, variable->meaning);
    }
}

static bool have_same_effect(const FindingKind *a, const FindingKind *b) {
    return strcmp(finding_effect(a).text, finding_effect(b).text) == 0;
}

void write_findings_page(FILE *stream) {
    fputs("<!-- Written by busmeter-manual findings. -->\n# Findings\n\n"
          "Each finding is listed under its effect, with its threshold and the reason for it. A report "
          "prints the next\n"
          "step beside each finding, and so does `busmeter explain CODE`. That command also knows Xids, "
          "SXids and the\n"
          "errors of CUDA, NCCL and SuperBench.\n",
          stream);
    FOR_EACH(first, finding_kinds, FINDING_COUNT) {
        const FindingKind *earlier = finding_kinds;
        while (!have_same_effect(earlier, first)) {
            earlier++;
        }
        if (earlier != first) {
            continue;
        }
        fprintf(stream, "\n## %s\n\n", finding_effect(first).text);
        FOR_EACH(kind, finding_kinds, FINDING_COUNT) {
            if (have_same_effect(kind, first)) {
                fprintf(stream, "- `%s`: %s\n", kind->name, kind->meaning);
            }
        }
    }
}
