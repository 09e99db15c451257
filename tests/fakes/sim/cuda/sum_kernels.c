/* The sum kernels, which need warps and shared memory, as plain loops with the same arguments and results. */
#include "bench/sum/vector.h"
#include "cuda/launch.h"

#include <string.h>

#define KERNEL_SECONDS 2e-6

typedef union {
    double real;
    int64_t whole;
} Total;

enum { TYPE, ELEMENTS, OUTPUTS, ADDS };

/* The latest long vector's sum, which stands until a vector is written or copied. */
enum { REMEMBERED_ELEMENTS = 1 << 20 };
static struct {
    const uint8_t *vector;
    uint64_t elements;
    Total sum;
} latest;

void forget_sums(const uint8_t *written, uint64_t bytes) {
    if ((uintptr_t)latest.vector - (uintptr_t)written < bytes) {
        latest.vector = NULL;
    }
}

static uint64_t width_of(uint64_t type) {
    return type == ELEMENT_F32 || type == ELEMENT_I32 ? 4 : 8;
}

static void run_writing(const Operation *operation) {
    const uint64_t *const arguments = operation->arguments;
    for (uint64_t i = 0; i < arguments[2]; i++) {
        write_element(operation->to.data, (Element)arguments[3], (Data)arguments[4], i);
    }
    for (uint64_t copy = 1; copy < arguments[1]; copy++) {
        memcpy(operation->to.data + copy * arguments[0], operation->to.data, arguments[0]);
    }
    latest.vector = NULL;
}

void describe_vector(Launch *launch) {
    Operation *const writing = &launch->operation;
    const uint64_t arguments[] = {wide(launch, 1), wide(launch, 2), wide(launch, 3), narrow(launch, 4),
                                  narrow(launch, 5)};
    writing->kind = OPERATION_CALL;
    writing->call = run_writing;
    memcpy(writing->arguments, arguments, sizeof(arguments));
    writing->to = touch(launch, 0, arguments[0] * arguments[1], PATTERN_BLOCK_BYTES);
}

static Total add_up(const void *vector, uint64_t type, uint64_t elements) {
    if (latest.vector == vector && latest.elements == elements) {
        return latest.sum;
    }
    long double real = 0;
    uint64_t whole = 0;
    for (uint64_t i = 0; i < elements; i++) {
        if (type == ELEMENT_F32 || type == ELEMENT_F64) {
            real += type == ELEMENT_F32 ? ((const float *)vector)[i] : ((const double *)vector)[i];
        } else {
            whole += type == ELEMENT_I32 ? ((const uint32_t *)vector)[i] : ((const uint64_t *)vector)[i];
        }
    }
    const Total sum = type <= ELEMENT_F64 ? (Total){.real = (double)real} : (Total){.whole = (int64_t)whole};
    if (elements >= REMEMBERED_ELEMENTS) {
        latest.vector = vector;
        latest.elements = elements;
        latest.sum = sum;
    }
    return sum;
}

/* The last block gets the whole sum, so that a finish which misses a block is wrong. */
static void run_sum(const Operation *operation) {
    const uint64_t *const arguments = operation->arguments;
    Total *const outputs = (Total *)(void *)operation->tally;
    Total sum = add_up(operation->from.data, arguments[TYPE], arguments[ELEMENTS]);
    if (operation->damage == DAMAGE_DROP) {
        return;
    }
    /* A bit that moves a double by a thousandth. */
    sum.whole ^= operation->damage == DAMAGE_NONE ? 0 : INT64_C(1) << 42;
    if (arguments[ADDS] && arguments[TYPE] <= ELEMENT_F64) {
        sum.real += outputs->real;
    } else if (arguments[ADDS]) {
        sum.whole += outputs->whole;
    }
    memset(outputs, 0, arguments[OUTPUTS] * sizeof(Total));
    outputs[arguments[OUTPUTS] - 1] = sum;
}

void describe_sum(Launch *launch) {
    static const char *const suffixes[ELEMENT_COUNT] = {"f32", "f64", "i32", "i64"};
    Operation *const sum = &launch->operation;
    uint64_t *const arguments = sum->arguments;
    while (strstr(launch->name, suffixes[arguments[TYPE]]) == NULL) {
        arguments[TYPE]++;
    }
    arguments[ELEMENTS] = wide(launch, 1);
    arguments[OUTPUTS] = strstr(launch->name, "study") != NULL ? launch->blocks : 1;
    arguments[ADDS] = strstr(launch->name, "atomic") != NULL;
    sum->kind = OPERATION_CALL;
    sum->call = run_sum;
    sum->fixed_time = KERNEL_SECONDS;
    sum->bytes = arguments[ELEMENTS] * width_of(arguments[TYPE]);
    sum->from = sum->bytes > 0 ? touch(launch, 0, sum->bytes, width_of(arguments[TYPE])) : sum->from;
    sum->tally =
        (VerifyResult *)(void *)touch(launch, 2, arguments[OUTPUTS] * sizeof(Total), sizeof(Total)).data;
}
