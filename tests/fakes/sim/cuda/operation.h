/* One piece of work on a stream. */
#pragma once

#include "backend/cuda/kernels.h"
#include "backend/pass.h"
#include "cuda/memory.h"

typedef enum {
    OPERATION_COPY,
    OPERATION_CHECK,
    OPERATION_FILL,
    OPERATION_CHASE,
    OPERATION_PASS,
    OPERATION_CALL, /* any other kernel: `call` does its work */
    OPERATION_COLLECTIVE,
    OPERATION_MEMSET,
    OPERATION_GATE,
    OPERATION_RECORD,
    OPERATION_WAIT,
    OPERATION_FAIL,
    OPERATION_EMPTY,
} OperationKind;

typedef enum { DAMAGE_NONE, DAMAGE_FLIP, DAMAGE_DROP, DAMAGE_ZEROS, DAMAGE_ONES, DAMAGE_ARITHMETIC } Damage;

/* One recording of an event. A wait keeps to the one it saw, even if the event is recorded again. */
typedef struct {
    uint32_t references;
    bool reached;
    double time;
} Mark;

/* The rate that a resource would give an operation that had it alone. */
typedef struct {
    uint32_t resource;
    double rate;
    double contended_rate; /* replaces it while another operation uses `rival` */
    uint32_t rival;
} Demand;

enum { MOST_DEMANDS = 12 };
/* What one thread of a pass does in a round, on the tensor cores. */
enum { PASS_OPERATIONS = 520 };

typedef struct Operation {
    struct Operation *next;
    OperationKind kind;
    Method method;
    Route route;
    bool blocking;
    const Device *initiator;
    /* The ends follow the data. Where a kernel only reads or only writes, one is its GPU, without data. */
    Place from;
    Place to;
    uint64_t bytes;

    uint64_t position;
    uint32_t seed;
    uint32_t value; /* a memset's byte, or what a fill XORs into the pattern */
    uint32_t steps; /* of a chase, or of each block of a copy by TMA */
    uint32_t blocks;
    void (*call)(const struct Operation *operation);
    uint64_t arguments[8];
    double fixed_time;
    VerifyResult *tally;
    PassArguments pass;
    PassTally *pass_tally;
    uint32_t *answers;
    volatile Gate *gate;
    double timeout;
    struct Exchange *exchange;
    Mark *mark;
    CUresult failure;

    double queued_at;
    uint64_t batch; /* shared by all that were queued with no synchronisation between them */
    bool started;
    double ready_at;  /* when its fixed delay ends */
    double remaining; /* bytes */
    double rate;
    double slowdown;
    Damage damage;
    Demand demands[MOST_DEMANDS];
    uint32_t demand_count;
} Operation;
