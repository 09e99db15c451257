#include "cli/output.h"

#include "os/file.h"
#include "os/system.h"
#include "render/page.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A run that used up its deadline still gives a waiting reader its report. */
#define PIPE_GRACE_SECONDS 1.0

typedef struct {
    char path[PATH_BYTES];
    bool names_host;
    Format format;
    const Report *report;
    RenderOptions render;
} Destination;

static bool resolve(const Options *options, const char *pattern, Destination *destination, Error *error) {
    if (strcmp(pattern, "-") == 0) {
        return FAIL(error, CAUSE_INVALID,
                    "--output '-': standard output always gets the report; choose its form with --format");
    }
    LongLabel host = os_host_name();
    for (char *slash = strchr(host.text, '/'); slash != NULL; slash = strchr(slash, '/')) {
        *slash = '_';
    }
    *destination = (Destination){.format = options->format, .render = options->render};
    bool fits = true;
    for (const char *c = pattern; fits && *c != '\0'; c++) {
        const bool is_host = c[0] == '%' && c[1] == 'h';
        fits = os_format_path(destination->path, "%s%.*s", destination->path, is_host ? (int)sizeof host : 1,
                              is_host ? host.text : c);
        destination->names_host |= is_host;
        c += is_host || (c[0] == '%' && c[1] == '%');
    }
    if (!fits) {
        return FAIL(error, CAUSE_INVALID, "--output '%s': the path is too long", excerpt(pattern).text);
    }
    /* The extension comes from the pattern, since a host's name may have dots. */
    const char *const dot = strrchr(os_file_name(pattern), '.');
    return dot == NULL || format_of_extension(dot + 1, &destination->format) ||
           FAIL(error, CAUSE_INVALID,
                "--output '%s': expected a name that ends in .json, .csv, .md, .html, .svg, .prom, .txt or "
                ".log",
                pattern);
}

/* A path with %h comes from a cluster job, which has no earlier step to make its directory. In any other
 * path, a missing directory is more likely a mistake. */
static bool make_directories(const Destination *destination, Error *error) {
    return !destination->names_host || os_make_parents(destination->path, error);
}

bool outputs_are_per_host(const Options *options) {
    bool names_host = false;
    FOR_EACH(pattern, options->outputs.items, options->outputs.count) {
        if (strpbrk(os_file_name(*pattern), "0123456789") != NULL) {
            return false;
        }
        Destination destination;
        Error error;
        names_host |= resolve(options, *pattern, &destination, &error) && destination.names_host;
    }
    return names_host;
}

static bool format_fits(Format format, bool has_results, Error *error) {
    return has_results || format != FORMAT_CSV ||
           FAIL(error, CAUSE_INVALID,
                "CSV has a row for each result, and this command has none; use text or json");
}

bool outputs_spare(const Options *options, const char *input, Error *error) {
    FOR_EACH(pattern, options->outputs.items, options->outputs.count) {
        Destination destination;
        if (resolve(options, *pattern, &destination, error) && os_is_same_file(input, destination.path)) {
            return FAIL(error, CAUSE_INVALID, "--output '%s' would overwrite an input; give it another name",
                        destination.path);
        }
    }
    return true;
}

bool outputs_check(const Options *options, bool has_results, Error *error) {
    bool spares_inputs = true;
    FOR_EACH(input, options->inputs.items, options->inputs.count) {
        spares_inputs = spares_inputs && outputs_spare(options, *input, error);
    }
    if (!spares_inputs) {
        return false;
    }
    FOR_EACH(pattern, options->outputs.items, options->outputs.count) {
        Destination destination;
        if (!resolve(options, *pattern, &destination, error) ||
            !format_fits(destination.format, has_results, error) || !make_directories(&destination, error) ||
            !os_can_write_file(destination.path, error)) {
            return false;
        }
    }
    return format_fits(options->format, has_results, error);
}

static void write_report(FILE *stream, const void *context) {
    const Destination *const destination = context;
    render(stream, destination->format, destination->report, &destination->render);
}

ExitCode usage_error(const char *format, ...) {
    char *text = NULL;
    WITH_ARGUMENTS(format, text = text_vformat(format, arguments));
    const Page page = {.stream = stderr, .options = {.utf8 = os_locale_is_utf8()}};
    fputs("busmeter: ", stderr);
    page_write(&page, COLOUR_PLAIN, text);
    fputc('\n', stderr);
    free(text);
    return EXIT_USAGE;
}

ExitCode output_finish(ExitCode code) {
    if ((fflush(stdout) == 0 && !ferror(stdout)) || os_write_found_no_reader()) {
        return code;
    }
    usage_error("cannot write to standard output: %s", strerror(errno));
    return code == EXIT_OK ? EXIT_USAGE : code;
}

static PipeDeadlines pipe_deadlines(const Options *options) {
    const double end = fmax(options->started + options->deadline, os_now() + PIPE_GRACE_SECONDS);
    return (PipeDeadlines){fmin(end, os_now() + options->timeout), end};
}

static bool save_files(const Options *options, const Report *report) {
    bool written = true;
    FOR_EACH(pattern, options->outputs.items, options->outputs.count) {
        Destination destination;
        Error error;
        const bool resolved = resolve(options, *pattern, &destination, &error);
        destination.report = report;
        if (!resolved || !make_directories(&destination, &error) ||
            !os_write_file(destination.path, write_report, &destination, pipe_deadlines(options), &error)) {
            usage_error("%s", error.text);
            written = false;
        }
    }
    return written;
}

void outputs_refresh(const Options *options, const Report *report) {
    FOR_EACH(pattern, options->outputs.items, options->outputs.count) {
        Destination destination;
        Error error;
        if (resolve(options, *pattern, &destination, &error) && !os_is_stream(destination.path)) {
            destination.report = report;
            os_write_file(destination.path, write_report, &destination, pipe_deadlines(options), &error);
        }
    }
}

static ExitCode print_report(const Options *options, const Report *report, ExitCode code) {
    const char *const no_colour = getenv("NO_COLOR");
    RenderOptions terminal = options->render;
    terminal.utf8 = os_locale_is_utf8();
    /* mpirun gives its ranks a terminal even when its own output is a file. */
    const bool is_rank = getenv("OMPI_COMM_WORLD_RANK") != NULL;
    terminal.colour =
        !is_rank && os_terminal_width(CONSOLE_OUTPUT) > 0 && (no_colour == NULL || no_colour[0] == '\0');
    render(stdout, options->format, report, &terminal);
    return output_finish(code);
}

ExitCode outputs_write(const Options *options, const Report *report) {
    const ExitCode measured = report_exit_code(report);
    /* A fault in the machine matters more than a lost file. */
    const bool is_lost =
        !save_files(options, report) && (measured == EXIT_OK || measured == EXIT_INCONCLUSIVE);
    const bool on_terminal = os_terminal_width(CONSOLE_OUTPUT) > 0;
    if ((options->format != FORMAT_TEXT || (!on_terminal && !report->is_check)) &&
        !os_output_is_abandoned()) {
        render_complaints(stderr, report);
    }
    return print_report(options, report, is_lost ? EXIT_USAGE : measured);
}

ExitCode outputs_write_whole(const Options *options, const Report *report) {
    Options whole = *options;
    whole.render.whole = true;
    return print_report(&whole, report, save_files(&whole, report) ? EXIT_OK : EXIT_USAGE);
}
