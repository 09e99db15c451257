#include "compat/tools.h"

#include "os/file.h"
#include "os/system.h"

const Tool tool_table[] = {
    {"bandwidthTest", run_bandwidth_test},  {"deviceQuery", run_device_query},
    {"nvbandwidth", run_nvbandwidth},       {"p2pBandwidthLatencyTest", run_p2p_test},
    {"gpu_bandwidth_bonanza", run_bonanza},
};

const size_t tool_count = COUNT_OF(tool_table);

const Tool *tool_named(const char *path) {
    FOR_EACH(tool, tool_table, tool_count) {
        if (os_program_is_named(path, tool->name)) {
            return tool;
        }
    }
    return NULL;
}

ExitCode tool_run(const Tool *tool, char *const *arguments) {
    /* Consumers merge the two streams, so lines must leave in the order written. */
    os_send_lines_at_once();
    CompatSession compat = {0};
    const bool ok = tool->run(&compat, arguments);
    compat_close(&compat);
    if (fflush(stdout) != 0 || ferror(stdout)) {
        if (!os_write_found_no_reader()) {
            fprintf(stderr, "%s: cannot write to standard output\n", tool->name);
        }
        return EXIT_FAULT;
    }
    return ok ? EXIT_OK : EXIT_FAULT;
}
