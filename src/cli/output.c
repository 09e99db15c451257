#include "cli/output.h"

#include "os/file.h"
#include "os/system.h"
#include "render/page.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    char path[PATH_BYTES];
    bool names_host;
    Format format;
    const Report *report;
    RenderOptions look;
} Destination;

static bool resolve(const Options *options, const char *pattern, Destination *destination, Error *error) {
    if (strcmp(pattern, "-") == 0) {
        return FAIL(error, CAUSE_INVALID,
                    "--output '-': standard output always gets the report; choose its form with --format");
    }
    char host[256];
    os_host_name(host, sizeof host);
    for (char *slash = strchr(host, '/'); slash != NULL; slash = strchr(slash, '/')) {
        *slash = '_';
    }
    *destination = (Destination){.format = options->format, .look = options->look};
    for (const char *c = pattern; *c != '\0'; c++) {
        const bool is_host = c[0] == '%' && c[1] == 'h';
        TEXT_APPEND(destination->path, "%.*s", is_host ? (int)sizeof host : 1, is_host ? host : c);
        destination->names_host |= is_host;
        c += is_host || (c[0] == '%' && c[1] == '%');
    }
    if (strlen(destination->path) + 1 == sizeof destination->path) {
        return FAIL(error, CAUSE_INVALID, "--output '%.100s...': the path is too long", pattern);
    }
    /* From the pattern, since a host's name may have dots. */
    const char *const dot = strrchr(os_file_name(pattern), '.');
    return dot == NULL || format_of_extension(dot + 1, &destination->format) ||
           FAIL(
               error, CAUSE_INVALID,
               "--output '%.200s': expected a name that ends in .json, .csv, .md, .html, .prom, .txt or .log",
               pattern);
}

/* A job's nodes have no earlier step in which to make their folder. For anyone else a missing one is more
 * likely a slip. */
static bool prepare(const Destination *destination, Error *error) {
    return !destination->names_host || os_make_parents(destination->path, error);
}

bool outputs_are_the_nodes(const Options *options) {
    bool names_host = false;
    for (size_t i = 0; i < options->outputs.count; i++) {
        const char *const pattern = options->outputs.items[i];
        if (strpbrk(os_file_name(pattern), "0123456789") != NULL) {
            return false;
        }
        Destination destination;
        Error error;
        names_host |= resolve(options, pattern, &destination, &error) && destination.names_host;
    }
    return names_host;
}

static bool format_fits(Format format, bool has_results, Error *error) {
    return has_results || format != FORMAT_CSV ||
           FAIL(error, CAUSE_INVALID,
                "CSV has a row for each result, and this command has none; use text or json");
}

bool outputs_check(const Options *options, bool has_results, Error *error) {
    for (size_t i = 0; i < options->outputs.count; i++) {
        Destination destination;
        if (!resolve(options, options->outputs.items[i], &destination, error) ||
            !format_fits(destination.format, has_results, error) || !prepare(&destination, error) ||
            !os_can_write_file(destination.path, error)) {
            return false;
        }
    }
    return format_fits(options->format, has_results, error);
}

static void write_report(FILE *stream, const void *context) {
    const Destination *const destination = context;
    render(stream, destination->format, destination->report, &destination->look);
}

ExitCode complain(const Error *error) {
    const Page page = {.stream = stderr, .look = {.utf8 = os_locale_is_utf8()}};
    fputs("busmeter: ", stderr);
    page_write(&page, COLOUR_PLAIN, error->text);
    fputc('\n', stderr);
    return EXIT_USAGE;
}

ExitCode output_finish(ExitCode code) {
    if ((fflush(stdout) == 0 && !ferror(stdout)) || os_write_found_no_reader()) {
        return code;
    }
    Error error;
    error_set(&error, CAUSE_INVALID, "cannot write to standard output: %s", strerror(errno));
    complain(&error);
    return code == EXIT_OK ? EXIT_USAGE : code;
}

bool outputs_save(const Options *options, const Report *report) {
    bool written = true;
    for (size_t i = 0; i < options->outputs.count; i++) {
        Destination destination;
        Error error;
        const bool resolved = resolve(options, options->outputs.items[i], &destination, &error);
        destination.report = report;
        if (!resolved || !prepare(&destination, &error) ||
            !os_write_file(destination.path, write_report, &destination, &error)) {
            complain(&error);
            written = false;
        }
    }
    return written;
}

ExitCode outputs_print(const Options *options, const Report *report, ExitCode code) {
    const char *const no_colour = getenv("NO_COLOR");
    RenderOptions look = options->look;
    look.utf8 = os_locale_is_utf8();
    /* mpirun gives its ranks a terminal even when its own output is a file. */
    const bool is_rank = getenv("OMPI_COMM_WORLD_RANK") != NULL;
    look.colour =
        !is_rank && os_terminal_width(CONSOLE_OUTPUT) > 0 && (no_colour == NULL || no_colour[0] == '\0');
    render(stdout, options->format, report, &look);
    return output_finish(code);
}

ExitCode outputs_write(const Options *options, const Report *report) {
    const ExitCode measured = report_exit_code(report);
    /* A fault in the machine matters more than a lost file. */
    const bool is_lost =
        !outputs_save(options, report) && (measured == EXIT_OK || measured == EXIT_INCONCLUSIVE);
    const bool on_terminal = os_terminal_width(CONSOLE_OUTPUT) > 0;
    if ((options->format != FORMAT_TEXT || (!on_terminal && !report->is_check)) &&
        !os_output_is_abandoned()) {
        render_complaints(stderr, report);
    }
    return outputs_print(options, report, is_lost ? EXIT_USAGE : measured);
}
