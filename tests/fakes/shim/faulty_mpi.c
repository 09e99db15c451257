/* Stands in front of MPI. FAULTY_MPI says what befalls rank 1: "corrupt" flips a bit of its second echo,
 * "hang" loses that echo, and "elsewhere" gives it another host's name. */
#include <mpi.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#define ECHO_BYTES 4096

static bool befalls(const char *fault) {
    const char *const chosen = getenv("FAULTY_MPI");
    int rank = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    return rank == 1 && chosen != NULL && strcmp(chosen, fault) == 0;
}

int MPI_Send(const void *buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm) {
    static int echoes;
    if (count == ECHO_BYTES && ++echoes == 2) {
        if (befalls("hang")) {
            return MPI_SUCCESS;
        }
        ((unsigned char *)buf)[count - 1] ^= befalls("corrupt");
    }
    return PMPI_Send(buf, count, datatype, dest, tag, comm);
}

int MPI_Get_processor_name(char *name, int *resultlen) {
    static const char other[] = "far-away";
    if (!befalls("elsewhere")) {
        return PMPI_Get_processor_name(name, resultlen);
    }
    memcpy(name, other, sizeof other);
    *resultlen = sizeof other - 1;
    return MPI_SUCCESS;
}
