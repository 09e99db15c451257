/* Queues and fences. Nothing runs until a fence that waits for it is polled. */
#include "device.h"

#include <stdlib.h>

/* What the clock gains while a queue stands empty: enough to spoil any rate that is timed across a wait. */
#define IDLE_SECONDS 0.1

static const Class queue_class, fence_class;
static Queue *queues;

static void count_flight(void *object, bool starts) {
    if (object != NULL) {
        ((Object *)object)->in_flight += starts ? 1 : UINT32_MAX;
    }
}

static void count_flights(Queue *queue, const Work *work, bool starts) {
    count_flight(queue, starts);
    count_flight(work->allocator, starts);
    count_flight(work->fence, starts);
    for (size_t i = 0; i < work->count; i++) {
        count_flight(work->commands[i].to, starts);
        count_flight(work->commands[i].from, starts);
        count_flight(work->commands[i].queries, starts);
    }
    if (work->executions != NULL) {
        *work->executions += starts ? 1 : UINT32_MAX;
    }
}

static void enqueue(Queue *queue, Work work) {
    Work *const queued = resize(NULL, 1, sizeof *queued);
    *queued = work;
    count_flights(queue, queued, true);
    queue->seconds += queue->first == NULL ? IDLE_SECONDS : 0;
    *(queue->first == NULL ? &queue->first : &queue->last->next) = queued;
    queue->last = queued;
}

static void retire_first(Queue *queue) {
    Work *const work = queue->first;
    queue->first = work->next;
    queue->last = queue->first != NULL ? queue->last : NULL;
    count_flights(queue, work, false);
    free(work->commands);
    free(work->uses);
    free(work);
}

static bool is_alive(const void *object) {
    return object == NULL || object_is(object, ((const Object *)object)->class);
}

static bool can_execute(const Queue *queue, const List *list) {
    bool ok = object_is(list, &list_class) &&
              rule(!list->open && !list->invalid, "a list is executed that was not closed") &&
              rule(list->type == queue->type, "a list and its queue differ in type") &&
              rule(device_of(list) == device_of(queue) && list->node_mask == queue->node_mask,
                   "a list and its queue differ in node") &&
              is_alive(list->allocator) &&
              rule(list->allocator->resets == list->allocator_resets,
                   "a list is executed after its allocator was reset") &&
              rule(*list->executions == 0, "a list is executed again before it has ended");
    for (size_t i = 0; ok && i < list->count; i++) {
        const Command *const command = &list->commands[i];
        ok = is_alive(command->to) && is_alive(command->from) && is_alive(command->queries);
    }
    return ok;
}

static void STDMETHODCALLTYPE execute(ID3D12CommandQueue *self, UINT count, ID3D12CommandList *const *lists) {
    LOCKED();
    static uint64_t calls;
    calls++;
    Queue *const queue = (Queue *)self;
    for (UINT i = 0; i < count && object_is(queue, &queue_class) && !device_of(queue)->removed; i++) {
        const List *const list = (List *)lists[i];
        if (!can_execute(queue, list)) {
            return;
        }
        Work work = {.allocator = list->allocator,
                     .executions = list->executions,
                     .commands = resize(NULL, list->count + 1, sizeof(Command)),
                     .count = list->count,
                     .joins_next = i + 1 < count};
        memcpy(work.commands, list->commands, list->count * sizeof(Command));
        check_hazards(queues, queue, calls, &work);
        enqueue(queue, work);
    }
}

static HRESULT STDMETHODCALLTYPE signal_fence(ID3D12CommandQueue *self, ID3D12Fence *fence, UINT64 value) {
    LOCKED();
    const HRESULT result = device_admits(
        (ID3D12Device *)device_of(self),
        object_is(self, &queue_class) && object_is(fence, &fence_class) &&
            rule(device_of(fence) == device_of(self), "a queue signals another device's fence"));
    if (SUCCEEDED(result)) {
        enqueue((Queue *)self, (Work){.fence = (Fence *)fence, .value = value});
    }
    return result;
}

static HRESULT STDMETHODCALLTYPE timestamp_frequency(ID3D12CommandQueue *self, UINT64 *hertz) {
    const Queue *const queue = (Queue *)self;
    if (queue->type == D3D12_COMMAND_LIST_TYPE_COPY && !device_of(queue)->facts->copy_timestamps) {
        return E_FAIL;
    }
    *hertz = queue_frequency(queue);
    return S_OK;
}

static bool will_signal(const Queue *queue, const Fence *fence) {
    const Work *work = queue->first;
    while (work != NULL && work->fence != fence) {
        work = work->next;
    }
    return work != NULL;
}

static void run_to_signal(Queue *queue) {
    Fence *signalled = NULL;
    while (signalled == NULL && queue->first != NULL) {
        run_work(queue, queue->first);
        if (queue->stuck || device_of(queue)->removed) {
            return;
        }
        signalled = queue->first->fence;
        if (signalled != NULL) {
            rule(queue->first->value > signalled->value,
                 "a fence is signalled with a value that does not rise");
            signalled->value = queue->first->value;
        }
        retire_first(queue);
    }
}

static UINT64 STDMETHODCALLTYPE completed_value(ID3D12Fence *self) {
    LOCKED();
    Fence *const fence = (Fence *)self;
    /* Every second poll is in vain, so that a caller has to look at the answer. */
    const bool advances = object_is(fence, &fence_class) && ++fence->polls % 2 == 0;
    for (Queue *queue = queues; advances && queue != NULL; queue = queue->older) {
        if (will_signal(queue, fence)) {
            run_to_signal(queue);
        }
    }
    for (Queue *queue = queues; queue != NULL; queue = queue->older) {
        while (queue->first != NULL && device_of(queue)->removed) {
            retire_first(queue);
        }
    }
    return device_of(fence)->removed ? UINT64_MAX : fence->value;
}

static ID3D12CommandQueueVtbl queue_methods = {
    .ExecuteCommandLists = execute, .Signal = signal_fence, .GetTimestampFrequency = timestamp_frequency};
static ID3D12FenceVtbl fence_methods = {.GetCompletedValue = completed_value};
static const Class queue_class = {
    "command queue", sizeof(Queue), &queue_methods, sizeof queue_methods, {&IID_ID3D12CommandQueue}, NULL};
static const Class fence_class = {
    "fence", sizeof(Fence), &fence_methods, sizeof fence_methods, {&IID_ID3D12Fence}, NULL};

HRESULT STDMETHODCALLTYPE create_queue(ID3D12Device *self, const D3D12_COMMAND_QUEUE_DESC *desc, REFIID iid,
                                       void **out) {
    LOCKED();
    const HRESULT result =
        device_admits(self, is_one_node((Device *)self, desc->NodeMask) && is_queue_type(desc->Type));
    if (FAILED(result)) {
        return result;
    }
    Queue *const queue = object_create(&queue_class, self);
    queue->type = desc->Type;
    queue->node_mask = nodes_in(desc->NodeMask);
    queue->older = queues;
    queues = queue;
    return object_hand_over(queue, iid, out);
}

HRESULT STDMETHODCALLTYPE create_fence(ID3D12Device *self, UINT64 value, D3D12_FENCE_FLAGS flags, REFIID iid,
                                       void **out) {
    LOCKED();
    const HRESULT result =
        device_admits(self, rule(flags == D3D12_FENCE_FLAG_NONE, "the stand-in has no shared fences"));
    if (FAILED(result)) {
        return result;
    }
    Fence *const fence = object_create(&fence_class, self);
    fence->value = value;
    return object_hand_over(fence, iid, out);
}
