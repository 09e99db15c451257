/* This process as one of several that srun or mpirun started on a node. */
#include "cli/commands.h"

#include <stdlib.h>

/* Open MPI's, Hydra's (MPICH and Intel MPI) and Slurm's, which is last since mpirun's ranks inherit it. */
static const char *const local_rank_variables[] = {"OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID",
                                                   "SLURM_LOCALID"};

static long number_in(const char *text) {
    return text != NULL ? strtol(text, NULL, 10) : 0;
}

static long local_rank(void) {
    const char *given = NULL;
    for (size_t i = 0; i < COUNT_OF(local_rank_variables) && given == NULL; i++) {
        given = getenv(local_rank_variables[i]);
    }
    return number_in(given);
}

/* Whether this task sees only some of the node's GPUs, as after --gpus-per-task or --gpu-bind. */
static bool slurm_divided_the_gpus(void) {
    const char *const visible = getenv("CUDA_VISIBLE_DEVICES");
    if (visible == NULL) {
        return false;
    }
    long count = 1;
    for (const char *c = visible; *c != '\0'; c++) {
        count += *c == ',';
    }
    return count < number_in(getenv("SLURM_GPUS_ON_NODE"));
}

bool launcher_skips_task(const Options *options, ExitCode *code) {
    const long rank = local_rank();
    if (rank <= 0 || !outputs_are_per_host(options)) {
        return false;
    }
    if (slurm_divided_the_gpus()) {
        *code = usage_error(
            "task %ld of this node has GPUs of its own, which the node's one report would lack; start one "
            "task on each node, with --gpus-per-node",
            rank);
    } else {
        /* Any other code would make mpirun end the task that is measuring. */
        fprintf(stderr, "busmeter: task %ld of this node leaves the measuring and the report to task 0\n",
                rank);
        *code = EXIT_OK;
    }
    return true;
}
