/* Binding one piece of multicast memory on several GPUs, as NCCL does when it starts. The figure is how many
 * GPUs bound it. */
#pragma once

#include "model/result.h"

typedef struct {
    Result base;
    uint32_t gpus;
} MulticastResult;

extern const ResultKind multicast_kind;

static inline MulticastResult *as_multicast(const Result *result) {
    return result != NULL && result->kind == &multicast_kind ? (MulticastResult *)result : NULL;
}
