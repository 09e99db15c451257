#include "bench/latency/rows.h"

const char *const section_names[SECTION_COUNT] = {"cpu", "memory", "storage", "network", "gpu"};

static const RowTable *const tables[] = {&core_rows,       &cache_rows,   &wake_rows,    &memory_rows,
                                         &persistent_rows, &storage_rows, &network_rows, &gpu_rows};

size_t row_count(void) {
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        count += tables[i]->count;
    }
    return count;
}

const Row *row_at(size_t index) {
    size_t table = 0;
    for (; index >= tables[table]->count; table++) {
        index -= tables[table]->count;
    }
    return &tables[table]->rows[index];
}

bool latency_probe(WorkerContext *worker, const Task *task, Outcome *outcome, Error *error) {
    const bool ok = row_at(task->row)->probe(worker, task, outcome, error);
    if (task->device == HOST) {
        topology_pin_to_core(&worker->host->topology, 0); /* where the next probe expects to start */
    }
    return ok;
}
