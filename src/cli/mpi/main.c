/* busmeter-mpi: the fabric's row of the latency ladder. Only rank 0 reads the options, or prints. */
#include "bench/latency/mpi/fabric.h"
#include "cli/commands.h"
#include "health/judge.h"
#include "inventory/inventory.h"
#include "os/system.h"
#include "render/page.h"

#include <mpi.h>
#include <stdlib.h>

static ExitCode print_usage(void) {
    const Page page = {.stream = stdout};
    puts("Usage: mpirun -n 2 --map-by node busmeter-mpi [OPTION]...\n"
         "       srun -N 2 busmeter-mpi [OPTION]...\n\n"
         "Times 4 KiB one way between rank 0 and each other rank, and writes the report\n"
         "of busmeter latency, with its exit codes.");
    page_heading(&page, "Options:");
    FOR_EACH(option, option_table, option_count) {
        if ((option->commands & FOR_MPI) != 0) {
            const Label usage =
                label("--%s %s", option->name, option->value_name != NULL ? option->value_name : "");
            page_paragraph(&page, COLOUR_PLAIN, label("  %-17s ", usage.text).text, "%s",
                           option_description(option).text);
        }
    }
    return output_finish(EXIT_OK);
}

static ExitCode measure(const Options *options) {
    Report report;
    report_init(&report, "latency");
    Topology topology;
    topology_load(&topology);
    platform_describe(&topology, &report.host);
    topology_free(&topology);
    const bool finished = fabric_measure(&report, options->timeout);
    judge(&report);
    const ExitCode code = outputs_write(options, &report);
    report_free(&report);
    if (!finished) {
        MPI_Abort(MPI_COMM_WORLD, (int)code);
    }
    return code;
}

static bool has_two_ranks(Error *error) {
    int ranks = 0;
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    return ranks > 1 ||
           FAIL(error, CAUSE_INVALID,
                "this needs at least 2 ranks: run mpirun -n 2 --map-by node busmeter-mpi, or srun -N 2 "
                "busmeter-mpi, from the MPI that it was built with");
}

static ExitCode run_first_rank(char *const *arguments) {
    Options options = options_default();
    Error error;
    ExitCode code = EXIT_OK;
    const bool parsed = options_parse(arguments, FOR_MPI, &options, &error);
    if (parsed && (options.version || options.help)) {
        code = options.version ? print_version() : print_usage();
    } else if (parsed && has_two_ranks(&error) && outputs_check(&options, true, &error)) {
        code = measure(&options);
    } else {
        code = usage_error("%s", error.text);
    }
    options_free(&options);
    fabric_dismiss();
    return code;
}

int main(int count, char **arguments) {
    setenv("NO_COLOR", "1", 0); /* mpirun gives its ranks a terminal even when its own output is a file */
    MPI_Init(&count, &arguments);
    /* This must follow MPI_Init, since it turns off plug-ins of hwloc that MPI may want. */
    os_init(&count, &arguments);
    int rank = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    ExitCode code = EXIT_OK;
    if (rank == 0) {
        code = run_first_rank(arguments + (count > 0));
    } else {
        fabric_echo();
    }
    MPI_Finalize();
    return (int)code;
}
