/* Carries out commands: real bytes, virtual time, and faults. */
#include "device.h"

/* Past 2^53, so that ticks which are made a double before they are subtracted come out wrong. */
#define FIRST_TICK (UINT64_C(1) << 60)

static Engine engine_of(const Queue *queue) {
    return queue->type == D3D12_COMMAND_LIST_TYPE_COPY      ? ENGINE_COPY
           : queue->type == D3D12_COMMAND_LIST_TYPE_COMPUTE ? ENGINE_COMPUTE
                                                            : ENGINE_DIRECT;
}

uint64_t queue_frequency(const Queue *queue) {
    static const uint64_t hertz[ENGINE_COUNT] = {100000000, 250000000, 19200000};
    return hertz[engine_of(queue)];
}

static Path path_between(int from, int to) {
    if (from == END_HOST) {
        return to == END_HOST ? PATH_HOST : PATH_UP;
    }
    return to == END_HOST ? PATH_DOWN : to == from ? PATH_LOCAL : PATH_PEER;
}

static FaultKind fault_between(int from, int to) {
    for (size_t i = 0; i < description()->fault_count; i++) {
        const Fault *const fault = &description()->faults[i];
        if ((fault->from == END_ANY || fault->from == from) && (fault->to == END_ANY || fault->to == to)) {
            return fault->kind;
        }
    }
    return FAULT_NONE;
}

static Path copy(Queue *queue, const Command *command) {
    Device *const device = device_of(queue);
    const Path path = path_between(command->from->memory.end, command->to->memory.end);
    const FaultKind fault = fault_between(command->from->memory.end, command->to->memory.end);
    uint8_t *const to = command->to->memory.bytes + command->to_offset;
    if (fault == FAULT_NONE || fault == FAULT_CORRUPT) {
        memmove(to, command->from->memory.bytes + command->from_offset, command->bytes);
    }
    if (fault == FAULT_CORRUPT && command->bytes > 0) {
        to[command->bytes / 2] ^= 1;
    }
    queue->stuck = fault == FAULT_HANG;
    device->removed = fault == FAULT_REMOVED;
    queue->seconds += device->facts->copy_us / 1e6 +
                      (double)command->bytes / 1e9 / device->facts->rates[path][engine_of(queue)];
    return path;
}

static void resolve(const Command *command) {
    const uint64_t *const ticks = &command->queries->ticks[command->from_offset];
    for (size_t i = 0; i < command->bytes / sizeof *ticks; i++) {
        rule(ticks[i] != 0, "a query is resolved that was never ended");
    }
    memcpy(command->to->memory.bytes + command->to_offset, ticks, command->bytes);
}

/* Logs each submission that sets a record for its path. */
static void note_size(Path path, uint64_t bytes, double seconds) {
    static uint64_t most_bytes[PATH_COUNT];
    static double most_seconds[PATH_COUNT];
    if (bytes > most_bytes[path] || seconds > most_seconds[path]) {
        most_bytes[path] = max(most_bytes[path], bytes);
        most_seconds[path] = max(most_seconds[path], seconds);
        log_line("submission %s %llu %.9f", path_names[path], bytes, seconds);
    }
}

void run_work(Queue *queue, const Work *work) {
    const double start = queue->seconds - queue->call_seconds;
    Path path = PATH_COUNT;
    for (size_t i = 0; i < work->count && !queue->stuck && !device_of(queue)->removed; i++) {
        const Command *const command = &work->commands[i];
        if (command->kind == COMMAND_COPY) {
            path = copy(queue, command);
            queue->call_bytes += command->bytes;
        } else if (command->kind == COMMAND_STAMP) {
            command->queries->ticks[command->from_offset] =
                FIRST_TICK + (uint64_t)(queue->seconds * (double)queue_frequency(queue));
        } else if (command->kind == COMMAND_RESOLVE) {
            resolve(command);
        }
    }
    if (path != PATH_COUNT) {
        note_size(path, queue->call_bytes, queue->seconds - start);
    }
    queue->call_seconds = work->joins_next ? queue->seconds - start : 0;
    queue->call_bytes = work->joins_next ? queue->call_bytes : 0;
}
