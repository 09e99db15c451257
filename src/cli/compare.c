/* `busmeter compare`: deciding whether the inputs are a pair or a fleet. */
#include "compare/compare.h"
#include "cli/commands.h"
#include "os/file.h"

#include <string.h>

/* The files of a directory are inputs too. An earlier comparison among them is not, and may be replaced. */
static bool spares_files(const Options *options, const Comparison *comparison, Error *error) {
    bool ok = true;
    FOR_EACH(run, comparison->nodes, comparison->node_count) {
        ok = ok && outputs_spare(options, run->file, error);
    }
    FOR_EACH(unreadable, comparison->unreadable, comparison->unreadable_count) {
        ok = ok && outputs_spare(options, unreadable->file, error);
    }
    return ok;
}

ExitCode run_compare(const Options *options, Report *report) {
    const TextList *const inputs = &options->inputs;
    bool is_fleet =
        inputs->count > 2 || (inputs->count > 0 && (options->nodes.count > 0 || options->max_age > 0));
    size_t streams = 0;
    FOR_EACH(input, inputs->items, inputs->count) {
        is_fleet = is_fleet || os_is_directory(*input);
        streams += strcmp(*input, "-") == 0;
    }
    Error error;
    if (!outputs_check(options, true, &error)) {
        return usage_error("%s", error.text);
    }
    if (streams > 1) {
        return usage_error("standard input can stand for only one of the files");
    }
    if (is_fleet) {
        compare_fleet(inputs, (FleetOptions){options->tolerance, &options->nodes, options->max_age}, report);
    } else if (inputs->count == 1 && streams == 0 && !os_exists(inputs->items[0])) {
        return usage_error("%s: there is no such file or directory", inputs->items[0]);
    } else if (inputs->count != 2) {
        return usage_error("compare needs OLD and NEW, a directory, or three or more files");
    } else if (!compare_pair(inputs->items[0], inputs->items[1], options->tolerance, report, &error)) {
        return usage_error("%s", error.text);
    }
    return spares_files(options, &report->comparison, &error) ? outputs_write(options, report)
                                                              : usage_error("%s", error.text);
}
