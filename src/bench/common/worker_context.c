#include "bench/common/worker_context.h"

#include "os/system.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void outcome_add(Outcome *outcome, double sample) {
    if (outcome->count < OUTCOME_SAMPLES_MAX) {
        outcome->samples[outcome->count++] = sample;
    }
}

void outcome_detail(Outcome *outcome, const char *format, ...) {
    char text[2 * TARGET_BYTES];
    const char *const before = json_get_text(outcome->facts, "detail");
    TEXT_SET(text, "%s%s", before, before[0] != '\0' ? ", " : "");
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text + strlen(text), sizeof text - strlen(text), format, arguments);
    va_end(arguments);
    json_put_text(outcome->facts, "detail", text);
}

bool outcome_wants_more(const Outcome *outcome, uint32_t least, double deadline) {
    return outcome->count < least || (outcome->count < OUTCOME_SAMPLES_MAX && os_now() < deadline);
}

void *lab_find(WorkerContext *worker, const char *key) {
    if (strcmp(worker->kept_key, key) != 0) {
        lab_clear(worker);
    }
    return worker->kept;
}

void lab_keep(WorkerContext *worker, const char *key, void *kept,
              void (*release)(Driver *driver, void *kept)) {
    lab_clear(worker);
    TEXT_SET(worker->kept_key, "%s", key);
    worker->kept = kept;
    worker->release = release;
}

void lab_clear(WorkerContext *worker) {
    if (worker->kept != NULL) {
        worker->release(worker->driver, worker->kept);
    }
    worker->kept = NULL;
    worker->kept_key[0] = '\0';
}
