/* Resource states, and the rules for a buffer that several queues use. */
#include "device.h"

static void add_use(Work *work, Resource *resource, bool writes, uint64_t offset, uint64_t bytes) {
    const uint8_t *const begin = resource->memory.bytes + offset;
    for (size_t i = 0; i < work->use_count; i++) {
        Use *const use = &work->uses[i];
        if (use->resource == resource && use->writes == writes) {
            use->begin = min(use->begin, begin);
            use->end = max(use->end, begin + bytes);
            return;
        }
    }
    *APPEND(work->uses, work->use_count) = (Use){resource, writes, begin, begin + bytes};
}

/* A buffer decays to COMMON when a call's lists have ended, and is promoted from it by its next use. */
static void need_state(const Queue *queue, uint64_t call, Resource *resource, D3D12_RESOURCE_STATES wanted) {
    if (!has_fixed_state(&resource->memory.desc) && resource->last_call != call) {
        resource->state = resource->last_call != 0 ? D3D12_RESOURCE_STATE_COMMON : resource->state;
        resource->last_call = call;
        rule(queue->type != D3D12_COMMAND_LIST_TYPE_COPY || resource->state == D3D12_RESOURCE_STATE_COMMON,
             "a buffer comes to a COPY queue in another state than COMMON");
    }
    resource->state = resource->state == D3D12_RESOURCE_STATE_COMMON ? wanted : resource->state;
    rule(resource->state == wanted || (resource->state & wanted) != 0,
         "a buffer is not in the state that a command needs");
}

static void follow(const Queue *queue, uint64_t call, const Command *command, Work *work) {
    if (command->kind == COMMAND_BARRIER) {
        need_state(queue, call, command->to, command->before);
        command->to->state = command->after;
        return;
    }
    if (command->from != NULL) {
        need_state(queue, call, command->from, D3D12_RESOURCE_STATE_COPY_SOURCE);
        add_use(work, command->from, false, command->from_offset, command->bytes);
    }
    if (command->to != NULL) {
        need_state(queue, call, command->to, D3D12_RESOURCE_STATE_COPY_DEST);
        add_use(work, command->to, true, command->to_offset, command->bytes);
    }
}

static void check_pair(const Work *one, const Work *other) {
    for (const Use *a = one->uses; a < one->uses + one->use_count; a++) {
        for (const Use *b = other->uses; b < other->uses + other->use_count; b++) {
            rule(a->resource != b->resource || !a->writes || !b->writes,
                 "two queues write one buffer at a time");
            rule(a->end <= b->begin || b->end <= a->begin || !(a->writes || b->writes),
                 "a queue uses bytes that another is using, and one of them writes");
        }
    }
}

void check_hazards(const Queue *queues, const Queue *queue, uint64_t call, Work *work) {
    for (size_t i = 0; i < work->count; i++) {
        follow(queue, call, &work->commands[i], work);
    }
    for (const Queue *other = queues; other != NULL; other = other->older) {
        for (const Work *theirs = other->first; other != queue && theirs != NULL; theirs = theirs->next) {
            check_pair(work, theirs);
        }
    }
}
