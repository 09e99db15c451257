/* Modules and kernel launches. A kernel is known by its name; its PTX is only looked at. */
#include "cuda/launch.h"
#include "common/calls.h"
#include "cuda/copy.h"
#include "cuda/host_kernels.h"
#include "cuda/scheduler.h"
#include "nccl/nccl.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_THREADS = 1024, MOST_BLOCK_Z = 64, MOST_GRID_YZ = 65535, MOST_SHARED_BYTES = 49152 };

typedef struct {
    const char *name;
    void (*describe)(Launch *launch);
} Kernel;

uint64_t wide(const Launch *launch, size_t index) {
    uint64_t value = 0;
    memcpy(&value, launch->arguments[index], sizeof(value));
    return value;
}

uint32_t narrow(const Launch *launch, size_t index) {
    uint32_t value = 0;
    memcpy(&value, launch->arguments[index], sizeof(value));
    return value;
}

Place touch(Launch *launch, size_t index, uint64_t bytes, uint64_t alignment) {
    const CUdeviceptr address = wide(launch, index);
    Place place = {0};
    if (bytes == 0) {
        return place;
    }
    if (!locate(address, bytes, &place) || place.kind == MEMORY_PAGEABLE ||
        (place.device != NULL && !can_reach(current, place.device))) {
        launch->operation.failure = ERROR_ILLEGAL_ADDRESS;
    } else if (bytes >= alignment && address % alignment != 0) {
        launch->operation.failure = ERROR_MISALIGNED_ADDRESS;
    } else if (place.device == NULL && machine()->confidential) {
        give_up("a kernel touched host memory", "on a confidential machine");
    }
    return place;
}

static VerifyResult *touch_tally(Launch *launch, size_t index) {
    return (VerifyResult *)(void *)touch(launch, index, sizeof(VerifyResult), _Alignof(VerifyResult)).data;
}

void describe_copy(Launch *launch) {
    Operation *const copy = &launch->operation;
    copy->kind = OPERATION_COPY;
    copy->bytes = wide(launch, 2);
    copy->to = touch(launch, 0, copy->bytes, PATTERN_BLOCK_BYTES);
    copy->from = touch(launch, 1, copy->bytes, PATTERN_BLOCK_BYTES);
}

static void describe_fill(Launch *launch) {
    Operation *const fill = &launch->operation;
    fill->kind = OPERATION_FILL;
    fill->position = wide(launch, 1);
    fill->bytes = wide(launch, 2);
    fill->seed = narrow(launch, 3);
    fill->value = narrow(launch, 4);
    fill->to = touch(launch, 0, fill->bytes, PATTERN_BLOCK_BYTES);
}

static void describe_check(Launch *launch) {
    Operation *const check = &launch->operation;
    check->kind = OPERATION_CHECK;
    check->position = wide(launch, 1);
    check->bytes = wide(launch, 2);
    check->seed = narrow(launch, 3);
    check->from = touch(launch, 0, check->bytes, PATTERN_BLOCK_BYTES);
    check->tally = touch_tally(launch, 4);
}

void describe_chase(Launch *launch) {
    Operation *const chase = &launch->operation;
    if (narrow(launch, 5) >= launch->blocks) {
        return;
    }
    chase->kind = OPERATION_CHASE;
    chase->bytes = wide(launch, 1);
    chase->position = wide(launch, 2);
    chase->steps = narrow(launch, 3);
    chase->seed = narrow(launch, 4);
    chase->from = touch(launch, 0, chase->bytes, sizeof(uint32_t));
    chase->tally = touch_tally(launch, 6);
}

static void describe_collective(Launch *launch) {
    Operation *const call = &launch->operation;
    const CollectiveData *const data = launch->arguments[1];
    const uint64_t bytes = data->parts * data->part_elements * data->width;
    _Static_assert(sizeof *data <= sizeof call->arguments, "the operation keeps the kernel's arguments");
    call->kind = OPERATION_CALL;
    call->call = run_collective_kernel;
    call->to = touch(launch, 0, bytes, data->width);
    call->tally = wide(launch, 2) != 0 ? touch_tally(launch, 2) : NULL;
    memcpy(call->arguments, data, sizeof *data);
    use_sparsely(call->to.data, bytes);
}

static void describe_gate(Launch *launch) {
    Operation *const gate = &launch->operation;
    gate->kind = OPERATION_GATE;
    gate->gate = (Gate *)(void *)touch(launch, 0, sizeof(Gate), _Alignof(Gate)).data;
    gate->timeout = (double)wide(launch, 1) * 1e-9;
}

/* clang-format off */
#define SUMS(kind) {kind "_f32", describe_sum}, {kind "_f64", describe_sum}, \
                   {kind "_i32", describe_sum}, {kind "_i64", describe_sum}
/* clang-format on */

static const Kernel KERNELS[] = {
    {"copy_kernel", describe_copy},
    {"fill_kernel", describe_fill},
    {"check_kernel", describe_check},
    {"chase_kernel", describe_chase},
    {"gate_kernel", describe_gate},
    {"tma_copy_kernel", describe_tma_copy},
    {"tma_chase_kernel", describe_tma_chase},
    {"pass_kernel", describe_pass},
    {"collective_kernel", describe_collective},
    {"empty_kernel", describe_empty},
    {"ring_kernel", describe_ring},
    {"walk_kernel", describe_chain},
    {"slope_kernel", describe_chain},
    {"relaunch_kernel", describe_relaunch},
    {"vector_kernel", describe_vector},
    SUMS("one_pass"),
    SUMS("study"),
    SUMS("atomic"),
};

enum { KERNEL_COUNT = sizeof(KERNELS) / sizeof(KERNELS[0]) };

typedef struct CUfunc_st {
    const Kernel *kernel; /* NULL if the module's text lacks it */
} Function;

typedef struct CUmod_st {
    struct CUmod_st *next;
    const Device *device;
    Function functions[KERNEL_COUNT];
} Module;

static Module *modules;

static bool has_entry(const char *ptx, const char *name) {
    char declaration[64];
    (void)snprintf(declaration, sizeof(declaration), ".entry %s(", name);
    return strstr(ptx, declaration) != NULL;
}

/* CUDA 10.0 reads PTX up to 6.3; from 11.0, CUDA x.y reads about PTX (x - 4).y. */
static bool is_too_new(const char *version) {
    char *dot = NULL;
    const unsigned long major = strtoul(version, &dot, 10);
    const unsigned long minor = *dot == '.' ? strtoul(dot + 1, NULL, 10) : 0;
    const uint32_t cuda = machine()->driver_version;
    return (major + 4) * 1000 + minor * 10 > cuda + (cuda < 11000 ? 30 : 0);
}

CUresult cuModuleLoadData(CUmodule *module, const void *image) {
    ENTER(NEEDS_CONTEXT);
    if (module == NULL || image == NULL) {
        return reject(ERROR_INVALID_VALUE);
    }
    const char *const version = strstr(image, ".version ");
    const char *const target = strstr(image, ".target sm_");
    if (version == NULL || target == NULL) {
        return reject(ERROR_INVALID_IMAGE);
    }
    if (machine()->module_error != CUDA_SUCCESS) {
        return leave(machine()->module_error);
    }
    if (is_too_new(version + strlen(".version "))) {
        return leave(ERROR_UNSUPPORTED_PTX_VERSION);
    }
    if (strtoul(target + strlen(".target sm_"), NULL, 10) > gpu_of(current)->architecture) {
        return reject(CUDA_ERROR_INVALID_PTX);
    }
    Module *const loaded = allocate_zeroed(sizeof(Module));
    *loaded = (Module){.next = modules, .device = current};
    for (size_t i = 0; i < KERNEL_COUNT; i++) {
        loaded->functions[i].kernel = has_entry(image, KERNELS[i].name) ? &KERNELS[i] : NULL;
    }
    *module = modules = loaded;
    return leave(CUDA_SUCCESS);
}

CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name) {
    ENTER(NEEDS_CONTEXT);
    if (function == NULL || name == NULL) {
        return reject(ERROR_INVALID_VALUE);
    }
    Module *known = modules;
    while (known != NULL && known != module) {
        known = known->next;
    }
    if (known == NULL) {
        return reject(ERROR_INVALID_HANDLE);
    }
    for (size_t i = 0; i < KERNEL_COUNT; i++) {
        if (known->functions[i].kernel != NULL && strcmp(KERNELS[i].name, name) == 0) {
            *function = &known->functions[i];
            return leave(CUDA_SUCCESS);
        }
    }
    return reject(ERROR_NOT_FOUND);
}

/* NULL unless the function was loaded into the current context. */
static const Kernel *find_kernel(const Function *function) {
    for (const Module *module = modules; module != NULL; module = module->next) {
        for (size_t i = 0; module->device == current && i < KERNEL_COUNT; i++) {
            if (function == &module->functions[i]) {
                return module->functions[i].kernel;
            }
        }
    }
    return NULL;
}

static bool within(uint64_t value, uint64_t most) {
    return value >= 1 && value <= most;
}

CUresult cuLaunchKernel(CUfunction function, unsigned int grid_x, unsigned int grid_y, unsigned int grid_z,
                        unsigned int block_x, unsigned int block_y, unsigned int block_z,
                        unsigned int shared_bytes, CUstream handle, void **arguments, void **extra) {
    ENTER(NEEDS_CONTEXT);
    Stream *const stream = find_stream(handle);
    const Kernel *const kernel = find_kernel(function);
    if (stream == NULL || stream->device != current || kernel == NULL) {
        return reject(ERROR_INVALID_HANDLE);
    }
    if (!within(grid_x, INT32_MAX) || !within(grid_y, MOST_GRID_YZ) || !within(grid_z, MOST_GRID_YZ) ||
        !within(block_z, MOST_BLOCK_Z) || !within((uint64_t)block_x * block_y, MOST_THREADS / block_z) ||
        shared_bytes > MOST_SHARED_BYTES || arguments == NULL || extra != NULL) {
        return reject(ERROR_INVALID_VALUE);
    }
    Launch launch = {
        .name = kernel->name,
        .arguments = arguments,
        .blocks = grid_x,
        .threads = block_x,
        .operation = {.kind = OPERATION_EMPTY,
                      .method = METHOD_KERNEL,
                      .from.device = current,
                      .to.device = current},
    };
    kernel->describe(&launch);
    if (launch.operation.failure != CUDA_SUCCESS) {
        /* The launch itself succeeds; the error comes when the kernel runs. */
        const CUresult failure = reject_call(__func__, launch.operation.failure);
        enqueue(stream, &(Operation){.kind = OPERATION_FAIL, .failure = failure});
    } else if (launch.operation.kind == OPERATION_COPY) {
        enqueue_copy(stream, &launch.operation);
    } else {
        enqueue(stream, &launch.operation);
    }
    return leave(CUDA_SUCCESS);
}
