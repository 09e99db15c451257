/* The APIs that move data, what each can do, and the other sources of facts about a machine. */
#pragma once

#include "util/util.h"

typedef enum {
    API_HAS_KERNELS = 1,      /* can copy within a GPU by a kernel, and check the data there */
    API_HAS_FAST_ENGINE = 2,  /* its plain copy within a GPU reaches the memory's rate */
    API_RUNS_PTX = 4,         /* runs the kernels of the ladder, of the sums and of TMA */
    API_HAS_ERROR_ADVICE = 8, /* model/codes.c explains its error codes */
    API_USES_NVLINK = 16,     /* always offers peer access where NVLinks join two GPUs */
} ApiCapability;

/* In order of preference, up to the CPU. Those after it are met only in other tools' outputs. */
#define API_TABLE(X)                                                                                         \
    X(API_CUDA, "cuda", "CUDA",                                                                              \
      API_HAS_KERNELS | API_HAS_FAST_ENGINE | API_RUNS_PTX | API_HAS_ERROR_ADVICE | API_USES_NVLINK)         \
    X(API_VULKAN, "vulkan", "Vulkan", API_HAS_KERNELS)                                                       \
    X(API_D3D12, "d3d12", "D3D12", 0)                                                                        \
    X(API_CPU, "cpu", "CPU", 0)                                                                              \
    X(API_ROCM, "rocm", "ROCm", API_HAS_FAST_ENGINE)

#define API_ENUMERATOR(api, name, title, capabilities) api,
typedef enum { API_TABLE(API_ENUMERATOR) API_COUNT } Api;

#define MEASURING_API_COUNT (API_CPU + 1)

extern const char *const api_names[API_COUNT];
extern const char *const api_titles[API_COUNT];

bool api_can(Api api, ApiCapability capability);

/* An API's own number for a GPU. Workers use ordinals; reports use endpoints. */
typedef int32_t Ordinal;
/* The API does not list this GPU; or, in a worker, no GPU is meant. */
#define NO_ORDINAL (-1)

/* What a worker can be started for: an Api, or one of the sources that only describe the machine. */
typedef uint32_t Source;
#define SOURCE_NVML ((Source)API_COUNT)
#define SOURCE_SENSORS (SOURCE_NVML + 1)
#define SOURCE_SYSTEM (SOURCE_SENSORS + 1) /* the kernel's log, and NICs and AMD GPUs in sysfs */
#define SOURCE_COUNT (SOURCE_SYSTEM + 1)

const char *source_name(Source source);
const char *source_title(Source source);
/* SOURCE_COUNT if no source has that name. */
Source source_named(const char *name);
