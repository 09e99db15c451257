/* Writes the man page from the tables of commands, options and exit codes. */
#include "cli/manual/manual.h"
#include "model/codes.h"
#include "version.h"

#include <stdlib.h>
#include <string.h>

static const char description[] =
    "busmeter measures every transfer between the host and each GPU, within a GPU and between GPUs, through "
    "CUDA, Vulkan and D3D12, and verifies the bytes. It says whether the figures are good, and if not, why. "
    "It needs no CUDA toolkit, no root and no network, and changes no setting. Results go to standard "
    "output; progress and diagnostics go to standard error.";

/* Escapes the characters that roff would typeset, and a leading dot, which it would read as a request. */
static void write_text(FILE *stream, const char *text) {
    static const char special[] = "\\-'\"`~^";
    static const char *const spelt[] = {"\\e", "\\-", "\\(aq", "\\(dq", "\\(ga", "\\(ti", "\\(ha"};
    for (const char *at = text; *at != '\0'; at++) {
        const char *const found = strchr(special, *at);
        if (*at == '.' && (at == text || at[-1] == '\n')) {
            fputs("\\&", stream);
        }
        if (found != NULL) {
            fputs(spelt[found - special], stream);
        } else {
            fputc(*at, stream);
        }
    }
}

static void write_between(FILE *stream, const char *before, const char *text, const char *after) {
    fputs(before, stream);
    write_text(stream, text);
    fputs(after, stream);
}

static void write_entry(FILE *stream, const char *name, const char *meaning) {
    write_between(stream, ".TP\n\\fB", name, "\\fR\n");
    write_between(stream, "", meaning, "\n");
}

static void write_synopsis(FILE *stream) {
    fputs(".SH SYNOPSIS\n", stream);
    FOR_EACH(command, command_table, command_count) {
        fprintf(stream,
                command == command_table ? "\\fBbusmeter\\fR [\\fB%s\\fR]" : ".br\n\\fBbusmeter %s\\fR",
                command->name);
        write_between(stream, " ", command->usage, "\n");
    }
}

/* Two or more spaces separate an example from its remark. They get a line each, to fit the page. */
static void write_examples(FILE *stream, const char *examples) {
    char *const lines = text_copy(examples);
    for (char *line = strtok(lines, "\n"); line != NULL; line = strtok(NULL, "\n")) {
        line += strspn(line, " ");
        char *const gap = strstr(line, "  ");
        if (gap != NULL) {
            *gap = '\0';
        }
        write_entry(stream, line, gap != NULL ? gap + 1 + strspn(gap + 1, " ") : "");
    }
    free(lines);
}

static void write_option(FILE *stream, const Option *option, const char *commands) {
    fputs(".TP\n", stream);
    if (option->letter != '\0') {
        fprintf(stream, "\\fB\\-%c\\fR, ", option->letter);
    }
    write_between(stream, "\\fB\\-\\-", option->name, "\\fR");
    if (option->value_name != NULL) {
        write_between(stream, " \\fI", option->value_name, "\\fR");
    }
    write_between(stream, "\n", option_description(option).text, "\n");
    write_between(stream, ".br\nFor: ", commands, "\n");
}

static void write_options(FILE *stream) {
    fputs(".SH OPTIONS\n", stream);
    FOR_EACH(option, option_table, option_count) {
        const LongLabel commands = commands_taking(option);
        if (option->section != NULL) {
            write_between(stream, ".SS \"", option->section, "\"\n");
        }
        if (commands.text[0] != '\0') {
            write_option(stream, option, commands.text);
        }
    }
}

static void write_environment_and_files(FILE *stream) {
    fputs(".SH ENVIRONMENT\n", stream);
    FOR_EACH(variable, variable_table, variable_count) {
        write_entry(stream, variable->name, variable->meaning);
    }
    fputs(".SH FILES\n", stream);
    write_entry(stream, "share/doc/busmeter/docs/",
                "the full documentation, under the prefix that busmeter is installed in");
    write_entry(stream, "share/busmeter/report.schema.json", "the JSON Schema of a report");
    write_entry(stream, "share/busmeter/busmeter-health-check", "a health check for Slurm");
}

void write_man_page(FILE *stream) {
    /* Hyphenation and justification are off, so that options can be searched for and pasted. */
    fputs(".TH BUSMETER 1 \"\" \"busmeter " BUSMETER_VERSION
          "\" \"User Commands\"\n.nr HY 0\n.nh\n.ds AD l\n.ad l\n"
          ".SH NAME\nbusmeter \\- measure how fast data moves in a machine, and say whether that is good\n",
          stream);
    write_synopsis(stream);
    write_between(stream, ".SH DESCRIPTION\n", description, "\n.SH COMMANDS\n");
    for (size_t i = 0; i < command_count; i++) {
        write_entry(stream, command_table[i].name, command_table[i].summary);
    }
    write_options(stream);
    fputs(".SH EXIT STATUS\n", stream);
    FOR_EACH(code, code_tables->codes, code_tables->count) {
        write_entry(stream, label("%d", code->code).text, code->meaning);
    }
    write_environment_and_files(stream);
    fputs(".SH EXAMPLES\n", stream);
    FOR_EACH(command, command_table, command_count) {
        write_between(stream, ".SS ", command->name, "\n");
        write_examples(stream, command->examples);
    }
    fputs(".SH SEE ALSO\n.BR lspci (8),\n.BR lstopo (1),\n.BR nvidia\\-smi (1)\n", stream);
}
