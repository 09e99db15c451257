/* Figures that the judge works out from several results. They are never read from a file. */
#pragma once

#include "model/sum_result.h"
#include "model/transfer_result.h"

typedef struct {
    Endpoint from, to; /* the slower way */
    double percent;    /* by which it is slower */
} UnevenPair;

/* How far the paths of one API differ from their ways back. */
typedef struct {
    Api api;
    double rating; /* GiB/s */
    UnevenPair worst;
} Symmetry;

/* Two sizes are a comparison; from three they are a curve. */
#define SWEEP_MIN_SIZES 3

/* One path at several sizes. */
typedef struct {
    Path path;                     /* its size means nothing */
    const TransferResult **points; /* by rising size; the array is the sweep's own */
    size_t count;
    double best;       /* GB/s */
    double fixed_ns;   /* what a copy costs whatever its size */
    double half_bytes; /* the size that reaches half of the best, or NAN */
} Sweep;

typedef enum { CROSSOVER_NEVER, CROSSOVER_FROM, CROSSOVER_THROUGHOUT, CROSSOVER_COUNT } CrossoverKind;

/* The length from which a GPU's sum beats the CPU's. */
typedef struct {
    Endpoint device;
    Element type;
    Data data;
    Experiment experiment;
    bool uploaded, against_best;
    CrossoverKind wins;
    double elements; /* or the longest that was tried if it never wins, and the shortest if it always does */
} Crossover;

/* Where a vector is when its sum is asked for. */
typedef enum { ORIGIN_GPU, ORIGIN_PINNED, ORIGIN_PAGEABLE, ORIGIN_COUNT } VectorOrigin;

/* For the methods that a caller waits for. */
static inline VectorOrigin origin_of_sum(SumMethod method) {
    return method == SUM_ONE_PASS_WAIT     ? ORIGIN_GPU
           : method == SUM_ONE_PASS_UPLOAD ? ORIGIN_PINNED
                                           : ORIGIN_PAGEABLE;
}

/* A GPU's sum against the CPU's best, for a run of one length. */
typedef struct {
    Endpoint device;
    Api api;
    Element type;
    Data data;
    uint64_t elements, bytes;
    VectorOrigin origin;
    SumMethod cpu_method;
    double cpu_ns, gpu_ns;
    double speedup; /* the CPU's time over the GPU's */
    bool gpu_wins;
} Contest;

extern const FieldTable symmetry_fields, sweep_fields, crossover_fields, contest_fields;
