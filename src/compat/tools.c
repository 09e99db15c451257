#include "compat/tools.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

const Tool tool_table[] = {
    {"bandwidthTest", run_bandwidth_test},  {"deviceQuery", run_device_query},
    {"nvbandwidth", run_nvbandwidth},       {"p2pBandwidthLatencyTest", run_p2p_test},
    {"gpu_bandwidth_bonanza", run_bonanza},
};

const size_t tool_count = COUNT_OF(tool_table);

const Tool *tool_named(const char *path) {
    const char *const slash = strrchr(path, '/');
    for (size_t i = 0; i < tool_count; i++) {
        if (strcmp(slash != NULL ? slash + 1 : path, tool_table[i].name) == 0) {
            return &tool_table[i];
        }
    }
    return NULL;
}

int tool_run(const Tool *tool, char *const *arguments) {
    /* Consumers merge the two streams, so lines must leave in the order written. */
    setvbuf(stdout, NULL, _IOLBF, BUFSIZ);
    const bool ok = tool->run(arguments);
    if (fflush(stdout) != 0 || ferror(stdout)) {
        if (errno != EPIPE) {
            fprintf(stderr, "%s: cannot write to standard output\n", tool->name);
        }
        return 1;
    }
    return ok ? 0 : 1;
}
