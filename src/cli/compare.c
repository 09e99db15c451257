/* `busmeter compare`: deciding whether the inputs are a pair or a fleet. */
#include "compare/compare.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "os/directory.h"
#include "os/file.h"

#include <string.h>

static bool compare_inputs(const TextList *inputs, double tolerance, Report *report, Error *error) {
    bool is_fleet = inputs->count > 2;
    size_t streams = 0;
    for (size_t i = 0; i < inputs->count; i++) {
        is_fleet = is_fleet || os_is_directory(inputs->items[i]);
        streams += strcmp(inputs->items[i], "-") == 0;
    }
    if (streams > 1) {
        return FAIL(error, CAUSE_INVALID, "standard input can stand for only one of the files");
    }
    if (is_fleet) {
        compare_fleet(inputs, tolerance, report);
        return true;
    }
    if (inputs->count == 1 && streams == 0 && !os_exists(inputs->items[0])) {
        return FAIL(error, CAUSE_INVALID, "%s: there is no such file or directory", inputs->items[0]);
    }
    return inputs->count == 2
               ? compare_pair(inputs->items[0], inputs->items[1], tolerance, report, error)
               : FAIL(error, CAUSE_INVALID, "compare needs OLD and NEW, a directory, or three or more files");
}

ExitCode run_compare(const Options *options) {
    Report report;
    report_init(&report, "compare");
    Error error;
    const bool ok = outputs_check(options, true, &error) &&
                    compare_inputs(&options->inputs, options->tolerance, &report, &error);
    const ExitCode code = ok ? outputs_write(options, &report) : print_error(&error);
    report_free(&report);
    return code;
}
