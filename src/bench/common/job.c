#include "bench/common/job.h"

Reading *errands_add_reading(Errands *errands, TestKind test, const char *name, End device) {
    Reading *const reading = APPEND(errands->report->readings, errands->report->reading_count);
    *reading = reading_blank(test, name, device);
    return reading;
}

Errand *errands_add_task(Errands *errands, const Task *task, uint32_t passes) {
    Errand *const errand = APPEND(errands->items, errands->count);
    *errand = (Errand){.task = *task, .reading = errands->report->reading_count - 1, .passes = passes};
    return errand;
}

size_t errands_choose_gpus(const Report *report, bool are_named, End gpus[DEVICE_MAX]) {
    size_t count = 0;
    for (End end = 0; end < (End)report->device_count && (are_named || count == 0); end++) {
        if (report->devices[end].selected && report->devices[end].index[API_CUDA] != NOT_LISTED) {
            gpus[count++] = end;
        }
    }
    return count;
}

Error errands_no_gpu(const Report *report) {
    const SourceState *const cuda = &report->sources[API_CUDA];
    Error error;
    error_set(&error, CAUSE_UNSUPPORTED, "needs an NVIDIA GPU; CUDA: %s",
              !cuda->tried                      ? "turned off"
              : cuda->error.cause != CAUSE_NONE ? cuda->error.text
                                                : "none of its GPUs is selected");
    return error;
}
