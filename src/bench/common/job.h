/* A plan for readings: the tasks to give to workers, each with its reading waiting in the report. */
#pragma once

#include "bench/common/worker_context.h"

typedef struct {
    Task task; /* its devices go by the report's numbers */
    size_t reading;
    uint32_t passes;
    double extra_seconds; /* that its step may take, beyond --timeout */
    bool shares_target;   /* with its neighbours, which hang if it does */
} Errand;

typedef struct {
    Report *report;
    Errand *items;
    size_t count;
} Errands;

/* Adds the reading alone. The pointer lasts until the next is added. */
Reading *errands_add_reading(Errands *errands, TestKind test, const char *name, End device);
/* Gives the latest reading its task. */
Errand *errands_add_task(Errands *errands, const Task *task, uint32_t passes);

/* The GPUs that CUDA lists among those that were named, or else the first that is selected. */
size_t errands_choose_gpus(const Report *report, bool are_named, End gpus[DEVICE_MAX]);
/* Why that found none. */
Error errands_no_gpu(const Report *report);
