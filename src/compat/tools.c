#include "compat/tools.h"

#include "os/file.h"
#include "os/system.h"

const Tool tool_table[] = {
    {"bandwidthTest", .run = run_bandwidth_test},
    {"deviceQuery", .run = run_device_query},
    {"nvbandwidth", .run = run_nvbandwidth},
    {"p2pBandwidthLatencyTest", .run = run_p2p_test},
    {"gpu_bandwidth_bonanza", .run = run_bonanza},
    {"all_reduce_perf", .collective = COLLECTIVE_ALL_REDUCE},
    {"all_gather_perf", .collective = COLLECTIVE_ALL_GATHER},
    {"reduce_scatter_perf", .collective = COLLECTIVE_REDUCE_SCATTER},
    {"broadcast_perf", .collective = COLLECTIVE_BROADCAST},
    {"reduce_perf", .collective = COLLECTIVE_REDUCE},
    {"alltoall_perf", .collective = COLLECTIVE_ALL_TO_ALL},
    {"sendrecv_perf", .collective = COLLECTIVE_SEND_RECEIVE},
};

const size_t tool_count = COUNT_OF(tool_table);

const Tool *tool_named(const char *path) {
    FOR_EACH(tool, tool_table, tool_count) {
        /* Containers have the programs of nccl-tests a second time, built with MPI. */
        if (os_program_is_named(path, tool->name) ||
            (tool->run == NULL && os_program_is_named(path, label("%s_mpi", tool->name).text))) {
            return tool;
        }
    }
    return NULL;
}

int tool_run(const Tool *tool, char *const *arguments) {
    /* Consumers merge the two streams, so lines must leave in the order written. */
    os_send_lines_at_once();
    CompatSession compat = {0};
    const int code = tool->run == NULL               ? run_nccl_test(&compat, tool, arguments)
                     : tool->run(&compat, arguments) ? EXIT_OK
                                                     : EXIT_FAULT;
    compat_close(&compat);
    if (fflush(stdout) != 0 || ferror(stdout)) {
        if (!os_write_found_no_reader()) {
            fprintf(stderr, "%s: cannot write to standard output\n", tool->name);
        }
        return EXIT_FAULT;
    }
    return code;
}
