/* A vector sum: what is added and how, and the result of timing it. */
#pragma once

#include "model/api.h"
#include "model/result.h"
#include "model/sum_kinds.h"

/* The CPU's methods come first. */
typedef enum {
    SUM_SEQUENTIAL,
    SUM_SIMD,
    SUM_THREADS,
    SUM_MEMCPY,
    SUM_IN_PLACE,
    SUM_ONE_PASS,
    SUM_ONE_PASS_WAIT,     /* as its caller sees it: launch, fetch the sum and wait */
    SUM_ONE_PASS_UPLOAD,   /* the same, after copying the vector from pinned memory */
    SUM_ONE_PASS_PAGEABLE, /* and from pageable memory */
    SUM_ATOMIC,
    SUM_THREE_LAUNCH,
    SUM_METHOD_COUNT
} SumMethod;

typedef enum {
    EXPERIMENT_LAUNCH,
    EXPERIMENT_DUTY,
    EXPERIMENT_FINISH,
    EXPERIMENT_CROSSOVER,
    EXPERIMENT_COUNT
} Experiment;
#define NO_EXPERIMENT EXPERIMENT_COUNT

extern const char *const experiment_names[EXPERIMENT_COUNT];
extern const char *const sum_method_names[SUM_METHOD_COUNT];
extern const char *const element_names[ELEMENT_COUNT];
extern const char *const data_names[DATA_COUNT];
extern const char *const reduction_names[REDUCTION_COUNT];

/* Keeps an integer sum within 63 bits. */
#define ELEMENTS_MAX UINT64_C(1000000000000)
/* The study's largest grid. */
#define SUM_GRID_MAX_BLOCKS 65535

typedef struct {
    Element type;
    Data data;
    uint64_t elements;
} Vector;

/* The launch shape of the study's kernel. `block` is 0 for the methods that have none. */
typedef struct {
    uint32_t grid_limit, block;
    uint32_t duty;  /* elements for each thread, where the grid limit allows */
    uint32_t reads; /* in each step of its loop: 1, 2 or 4 */
    Reduction reduction;
} Launch;

typedef struct {
    SumMethod method;
    Vector vector;
    Launch launch;
} SumParams;

typedef struct {
    Result base;
    SumParams params;
    Api api;
    Endpoint device; /* NO_ENDPOINT on the CPU, and for a GPU's sum on a machine without one */
    Experiment experiment;
    uint64_t bytes;
    double time_ns;
    json_t *sum, *true_sum; /* an integer or a real, as the element type is, with every digit */
    double relative_error, error_bound;
    bool verified, cached, host_clock;
    uint32_t threads;
    const char *instructions;
    uint32_t launch_blocks, launch_threads;
    double limit, limit_share;
} SumResult;

extern const ResultKind sum_kind;

/* NULL for a result of another kind. */
static inline SumResult *as_sum(const Result *result) {
    return result->kind == &sum_kind ? (SumResult *)result : NULL;
}

/* Whether two sums are of one experiment and one kind of vector, whatever their lengths. */
bool sums_share_vector(const SumResult *a, const SumResult *b);

static inline bool element_is_real(Element type) {
    return type == ELEMENT_F32 || type == ELEMENT_F64;
}

static inline uint64_t element_bytes(Element type) {
    return type == ELEMENT_F32 || type == ELEMENT_I32 ? 4 : 8;
}

static inline uint64_t vector_bytes(Vector vector) {
    return vector.elements * element_bytes(vector.type);
}

static inline bool sum_uploads(SumMethod method) {
    return method == SUM_ONE_PASS_UPLOAD || method == SUM_ONE_PASS_PAGEABLE;
}

/* Whether the caller waits for each sum, and so times it on the host's clock. */
static inline bool sum_is_waited_for(SumMethod method) {
    return method == SUM_ONE_PASS_WAIT || sum_uploads(method);
}

static inline bool sum_is_on_gpu(SumMethod method) {
    return method > SUM_THREADS;
}
