#include "bench/common/claimed_memory.h"

#include "model/result_lookup.h"
#include "os/system.h"

#include <inttypes.h>
#include <string.h>

/* Leaves others as much as the test takes. */
#define SHARED_SHARE 0.5
/* A driver that overcommits needs some room of its own, or it moves the test's memory to the host. */
#define OVERCOMMITTED_SHARE 0.985
/* The host's memory is not the GPU's to fail, and faulting all of it in would take a minute. */
#define HOSTS_MEMORY_BYTES (4 * GIB)
/* More than a driver keeps for itself, where it lists no processes. */
#define USED_BY_OTHERS_SHARE 0.05

static bool is_held_by_process(const DeviceStatus *status) {
    bool any = false;
    FOR_EACH(process, status->processes, status->process_count) {
        any = any || process_holds_memory(process);
    }
    return any;
}

bool gpu_memory_is_shared(const Device *device) {
    const DeviceStatus *const status = &device->status;
    const bool may_have_display = gpu_market(device) != MARKET_DATA_CENTRE &&
                                  !IS_KNOWN(status->drives_display) &&
                                  (!OS_HAS_UNIX_TREE || status->processes_state != FACT_KNOWN);
    const bool is_in_use = status->processes_state == FACT_KNOWN
                               ? is_held_by_process(status)
                               : (double)status->memory_used_bytes.value >
                                     USED_BY_OTHERS_SHARE * (double)status->memory_total_bytes.value;
    return device->integrated || status->drives_display.value || may_have_display || is_in_use;
}

Api memory_test_api(const Report *report, const Device *device) {
    const Api api = device_first_api(device);
    /* Opening a GPU that would not open before may take a whole time-out again. */
    bool works = false;
    FOR_HOST_AND_GPUS(other, report->device_count) {
        FOR_EACH_ON_PATH(copy, report, device->id, other) {
            works = works || result_is_ok(copy) || copy->base.cause == CAUSE_CORRUPT ||
                    copy->base.cause == CAUSE_NO_ROOM;
        }
    }
    return works && backends[api]->begin_passes != NULL ? api : API_CPU;
}

MemoryClaim claim_within(const Driver *driver, MemoryClaim claim, bool is_shared, bool is_hosts) {
    claim.share = MIN(claim.share, is_shared                      ? SHARED_SHARE
                                   : driver->backend->overcommits ? OVERCOMMITTED_SHARE
                                                                  : 1);
    claim.most = is_hosts ? MIN(HOSTS_MEMORY_BYTES, os_free_memory() / 2) : UINT64_MAX;
    return claim;
}

static uint64_t part_bytes_of(const Buffer *buffer) {
    return buffer->piece_bytes > 0 ? buffer->piece_bytes : buffer->bytes;
}

static void add_buffer(ClaimedMemory *memory, Buffer *buffer) {
    memory->buffers[memory->buffer_count++] = buffer;
    for (uint64_t at = 0; at < buffer->bytes && memory->part_count < PASS_MAX; at += part_bytes_of(buffer)) {
        const uint64_t bytes = MIN(buffer->bytes - at, part_bytes_of(buffer));
        memory->parts[memory->part_count++] = (MemoryPart){{buffer, at}, memory->bytes, bytes};
        memory->bytes += bytes;
    }
}

bool memory_claim(const WorkerContext *worker, Ordinal device, MemoryClaim claim, ClaimedMemory *memory,
                  Error *error) {
    Driver *const driver = worker->driver;
    const double deadline = os_now() + claim.seconds;
    Place place = place_on_gpu(device);
    place.is_exact = true;
    const uint64_t wanted = MIN((uint64_t)((double)memory->free_bytes * claim.share), claim.most);
    uint64_t size = claim.largest;
    while (memory->part_count < PASS_MAX && os_now() < deadline) {
        size = MIN(size, wanted - memory->bytes) / claim.smallest * claim.smallest;
        if (size == 0) {
            break;
        }
        worker_begin_gpu_step(worker, STEP_ALLOCATING, device);
        Buffer *const buffer = driver->backend->allocate(driver, place, size, error);
        if (buffer != NULL) {
            add_buffer(memory, buffer);
        } else if (error->cause == CAUSE_NO_ROOM) {
            size /= 2;
        } else {
            return false;
        }
    }
    return memory->bytes > 0 || FAIL(error, CAUSE_NO_ROOM, "too little of its memory is free");
}

void memory_release(const WorkerContext *worker, ClaimedMemory *memory) {
    FOR_EACH(buffer, memory->buffers, memory->buffer_count) {
        if (worker->announce != NULL) {
            worker_begin_gpu_step(worker, STEP_ALLOCATING, (*buffer)->place.device);
        }
        worker->driver->backend->release(worker->driver, *buffer);
    }
    memory->buffer_count = memory->part_count = 0;
}

static PassPattern pattern_for(const MemoryPart *part, const MemoryPattern *pattern) {
    return pattern != NULL
               ? (PassPattern){pattern_counter(part->offset, pattern->seed), pattern->mask, pattern->flip}
               : (PassPattern){0};
}

MemoryPass pass_over(const MemoryPart *part, const MemoryPattern *expected, const MemoryPattern *next) {
    return (MemoryPass){part->region,
                        {.blocks = (uint32_t)(part->bytes / PATTERN_BLOCK_BYTES),
                         .checks = expected != NULL,
                         .writes = next != NULL,
                         .expected = pattern_for(part, expected),
                         .next = pattern_for(part, next)}};
}

/* Keeps the lowest offsets, each once. */
static void add_offset(MemoryFaults *faults, uint64_t offset) {
    size_t at = 0;
    while (at < faults->offset_count && faults->offsets[at] < offset) {
        at++;
    }
    if (at == BAD_OFFSETS_MAX || (at < faults->offset_count && faults->offsets[at] == offset)) {
        return;
    }
    if (faults->offset_count < BAD_OFFSETS_MAX) {
        *APPEND(faults->offsets, faults->offset_count) = 0;
    }
    memmove(faults->offsets + at + 1, faults->offsets + at, (faults->offset_count - 1 - at) * sizeof offset);
    faults->offsets[at] = offset;
}

bool faults_add(MemoryFaults *faults, const MemoryPart *part, const PassTally *tally, Error *error) {
    const uint64_t covered = (uint64_t)tally->blocks * PATTERN_BLOCK_BYTES;
    if (covered != part->bytes) {
        return FAIL(error, CAUSE_CORRUPT,
                    "the check's own result came back wrong: it covers %" PRIu64 " of %" PRIu64 " bytes",
                    covered, part->bytes);
    }
    if (tally->bad_words > 0) {
        faults->words += tally->bad_words;
        faults->bits |= tally->bad_bits;
        add_offset(faults, part->offset + sizeof(uint32_t) * (uint64_t)~tally->first_bad_negated);
        add_offset(faults, part->offset + sizeof(uint32_t) * (uint64_t)tally->last_bad);
    }
    return true;
}

void result_fail_with_faults(Result *result, const MemoryFaults *faults) {
    char *const text = describe_memory_faults(faults);
    Error error = {0};
    error_set(&error, CAUSE_CORRUPT, "%s", text);
    result_fail(result, &error);
    text_free(text);
}
