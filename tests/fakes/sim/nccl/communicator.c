/* Making and ending a communicator, its rate, and the log of its routes. */
#include "nccl/nccl.h"

#include "common/calls.h"
#include "cuda/scheduler.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/futex.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { VERSION = 22809, NAP_NANOSECONDS = 2000000, CLEAN_UP_MICROSECONDS = 300000 };
/* Of the slowest pair's copy, or of the NICs. */
#define PAYLOAD_SHARE 0.95
#define SOCKET_RATE 2e9
#define SHARED_MEMORY_SHARE 0.5

static const char *last_error = "";

ncclResult_t nccl_fail(ncclResult_t result, const char *text) {
    last_error = text;
    return result;
}

const char *ncclGetLastError(ncclComm_t communicator) {
    (void)communicator;
    return last_error;
}

const char *ncclGetErrorString(ncclResult_t result) {
    static const char *const texts[] = {"no error",
                                        "a CUDA call failed (see the log)",
                                        "a system call failed",
                                        "internal error",
                                        "invalid argument",
                                        "invalid usage",
                                        "a remote rank failed"};
    return result < sizeof texts / sizeof texts[0] ? texts[result] : "unknown result";
}

ncclResult_t ncclGetVersion(int *version) {
    *version = VERSION;
    return begin_call(__func__);
}

ncclResult_t ncclGetUniqueId(ncclUniqueId *id) {
    const ncclResult_t injected = begin_call(__func__);
    memset(id, 0, sizeof *id);
    (void)snprintf(id->internal, sizeof id->internal, "%s/nccl-XXXXXX", getenv("BUSMETER_SYSROOT"));
    const int file = injected == ncclSuccess ? mkstemp(id->internal) : -1;
    close(file);
    return injected != ncclSuccess ? injected : file >= 0 ? ncclSuccess : ncclSystemError;
}

void announce_change(Meeting *meeting) {
    meeting->changes++;
    syscall(SYS_futex, &meeting->changes, FUTEX_WAKE, INT_MAX, NULL, NULL, 0);
}

bool have_all_reached(const Communicator *communicator, size_t offset, uint64_t number) {
    Meeting *const meeting = communicator->meeting;
    const uint32_t seen = meeting->changes;
    for (int rank = 0; rank < communicator->ranks; rank++) {
        if (*(Counter *)(void *)((char *)&meeting->seats[rank] + offset) < number) {
            syscall(SYS_futex, &meeting->changes, FUTEX_WAIT, seen, &(struct timespec){0, NAP_NANOSECONDS},
                    NULL, 0);
            return false;
        }
    }
    return true;
}

void drop_connections(const Communicator *communicator) {
    communicator->meeting->seats[communicator->rank].left = 1;
    usleep(CLEAN_UP_MICROSECONDS);
}

static bool is_set(const char *variable, const char *value) {
    const char *const given = getenv(variable);
    return given != NULL && strcasecmp(given, value) == 0;
}

static void log_line(const char *text) {
    const char *const path = getenv("NCCL_DEBUG_FILE");
    FILE *const log = !is_set("NCCL_DEBUG", "INFO") ? NULL : fopen(path != NULL ? path : "/dev/stdout", "ae");
    if (log != NULL) {
        (void)fprintf(log, "sim:%d:%d [0] NCCL INFO %s\n", (int)getpid(), (int)getpid(), text);
        (void)fclose(log);
    }
}

static uint64_t host_hash(void) {
    char name[256] = "";
    gethostname(name, sizeof name - 1);
    uint64_t hash = 0;
    const char *const given = getenv("NCCL_HOSTID");
    for (const char *c = given != NULL ? given : name; *c != '\0'; c++) {
        hash = hash * 131 + (uint8_t)*c;
    }
    return hash;
}

/* What this rank's links to the others on its host allow. */
static double inside_rate(const Communicator *communicator) {
    const Seat *const own = &communicator->meeting->seats[communicator->rank];
    double rate = INFINITY;
    for (const Seat *seat = communicator->meeting->seats;
         seat < communicator->meeting->seats + communicator->ranks; seat++) {
        if (seat != own && seat->host == own->host) {
            const Pair *const pair = &machine()->pairs[own->gpu][seat->gpu];
            const bool is_direct = pair->access && !is_set("NCCL_P2P_DISABLE", "1");
            log_line(is_direct ? "Channel 00/0 : 0[0] -> 1[1] via P2P/CUMEM"
                               : "Channel 00 : 0[0] -> 1[1] via SHM/direct/direct");
            rate = fmin(rate, machine()->bus_bandwidth > 0 ? machine()->bus_bandwidth
                              : is_direct                  ? pair->direct * PAYLOAD_SHARE
                                                           : pair->staged * SHARED_MEMORY_SHARE);
        }
    }
    if (!is_on_switch(&machine()->gpus[own->gpu])) {
        log_line("NVLS multicast support is not available on dev 0");
    }
    return rate;
}

/* A `network` on a machine without NICs stands for a fabric that sysfs does not list. */
static double network_rate(void) {
    const bool has_nics = machine()->nic_total > 0;
    const bool uses_sockets = is_set("NCCL_IB_DISABLE", "1") || is_set("NCCL_NET", "Socket") ||
                              (!has_nics && machine()->network == 0);
    log_line(uses_sockets ? "Channel 00/0 : 0[0] -> 1[0] [send] via NET/Socket/0"
             : !has_nics  ? "Channel 00/0 : 0[0] -> 1[0] [send] via NET/Plugin/0/GDRDMA"
             : is_set("NCCL_NET_GDR_LEVEL", "LOC")
                 ? "Channel 00/0 : 0[0] -> 1[0] [send] via NET/IB/0"
                 : "Channel 00/0 : 0[0] -> 1[0] [send] via NET/IB/0/GDRDMA");
    return machine()->network > 0 ? machine()->network
           : uses_sockets         ? SOCKET_RATE
                                  : machine()->nic_total * PAYLOAD_SHARE;
}

static ncclResult_t find_rate(Communicator *communicator) {
    Seat *const seats = communicator->meeting->seats;
    Seat *const own = &seats[communicator->rank];
    bool spans_hosts = false;
    for (int rank = 0; rank < communicator->ranks; rank++) {
        spans_hosts = spans_hosts || seats[rank].host != own->host;
        if (&seats[rank] != own && seats[rank].host == own->host &&
            strcmp(seats[rank].uuid, own->uuid) == 0) {
            return nccl_fail(ncclInvalidUsage, "Duplicate GPU detected");
        }
    }
    own->inside = inside_rate(communicator);
    own->network =
        spans_hosts ? network_rate() * (is_set("NCCL_ALGO", "Ring") ? 1 : machine()->tree_gain) : INFINITY;
    own->queued = own->sent = communicator->queued = 1;
    announce_change(communicator->meeting);
    while (!have_all_reached(communicator, offsetof(Seat, sent), 1)) {
    }
    communicator->rate = communicator->ranks > 1 ? INFINITY : gpu_of(current)->local;
    for (int rank = 0; rank < communicator->ranks; rank++) {
        communicator->rate = fmin(communicator->rate, fmin(seats[rank].inside, seats[rank].network));
    }
    communicator->latency = spans_hosts ? 25e-6 : 10e-6;
    return ncclSuccess;
}

ncclResult_t ncclCommInitRank(ncclComm_t *communicator, int ranks, ncclUniqueId id, int rank) {
    const ncclResult_t injected = begin_call(__func__);
    if (injected != ncclSuccess) {
        return injected;
    }
    if (current == NULL || rank < 0 || rank >= ranks || ranks > MOST_RANKS) {
        return reject_call(__func__, ncclInvalidArgument);
    }
    id.internal[sizeof id.internal - 1] = '\0';
    const size_t bytes = sizeof(Meeting) + 2 * (size_t)ranks * (size_t)ranks * sizeof(Mailbox);
    const int file = open(id.internal, O_RDWR | O_CLOEXEC);
    Meeting *const meeting = file >= 0 && ftruncate(file, (off_t)bytes) == 0
                                 ? mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0)
                                 : MAP_FAILED;
    close(file);
    if (meeting == MAP_FAILED) {
        return nccl_fail(ncclSystemError, "the root of the id is gone");
    }
    Communicator made = {.meeting = meeting, .mapped_bytes = bytes, .rank = rank, .ranks = ranks};
    Seat *const own = &meeting->seats[rank];
    own->host = host_hash();
    own->gpu = current->gpu;
    (void)snprintf(own->uuid, sizeof own->uuid, "%s", current->partition->uuid);
    own->joined = (uint64_t)getpid();
    announce_change(meeting);
    while (!have_all_reached(&made, offsetof(Seat, joined), 1)) {
    }
    const ncclResult_t result = find_rate(&made);
    if (result == ncclSuccess) {
        *communicator = memcpy(allocate_zeroed(sizeof made), &made, sizeof made);
    }
    return result;
}

ncclResult_t ncclCommAbort(ncclComm_t communicator) {
    (void)begin_call(__func__);
    cancel_collectives();
    communicator->meeting->seats[communicator->rank].left = 1;
    munmap(communicator->meeting, communicator->mapped_bytes);
    free(communicator);
    return ncclSuccess;
}

/* Not counted as a call, since how often it is polled depends on the real time that the other ranks take. */
ncclResult_t ncclCommGetAsyncError(ncclComm_t communicator, ncclResult_t *result) {
    *result = ncclSuccess;
    for (const Seat *seat = communicator->meeting->seats;
         seat < communicator->meeting->seats + communicator->ranks; seat++) {
        if (seat->left != 0 || (kill((pid_t)seat->joined, 0) != 0 && errno == ESRCH)) {
            *result = nccl_fail(ncclRemoteError, "a peer closed its connection");
        }
    }
    return ncclSuccess;
}
