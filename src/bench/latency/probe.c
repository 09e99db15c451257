#include "bench/latency/probe.h"

double probe_median(const Probe *probe) {
    return summarise(probe->result->base.samples, probe->result->base.sample_count).median;
}

void probe_add_detail(Probe *probe, const char *format, ...) {
    char *phrase = NULL;
    WITH_ARGUMENTS(format, phrase = text_vformat(format, arguments));
    text_extend(&probe->result->detail, "%s%s", probe->result->detail[0] != '\0' ? ", " : "", phrase);
    text_free(phrase);
}

void probe_release(Probe *probe) {
    if (probe->memory != NULL) {
        os_unmap_memory(probe->memory, probe->memory_bytes);
    }
    while (probe->buffer_count > 0) {
        probe->worker->driver->backend->release(probe->worker->driver, probe->buffers[--probe->buffer_count]);
    }
}
