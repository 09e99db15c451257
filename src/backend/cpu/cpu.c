/* The CPU as an API with no devices. Its engine is the C library's memcpy; its kernels are simd.h. */
#include "backend/backend.h"
#include "backend/simd.h"
#include "os/system.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    Driver driver;
    /* The quicker kind of store depends on the CPU and the transfer, so each warm-up tries both. Indexed by
     * action, all_cores and the size's leading zeros. */
    Store stores[ACTION_WRITE + 1][2][64];
} Cpu;

static void pin_member(void *context, uint32_t member) {
    topology_pin_to_core(context, member);
}

static Driver *cpu_start(HostContext *host, DeviceList *list, Error *error) {
    (void)error;
    host->threads = thread_pool_grow(host->pool, host->topology.layout.cores);
    text_assign(&list->version, "%s", simd_name());
    Cpu *const cpu = allocate(1, sizeof *cpu);
    cpu->driver = (Driver){.backend = &cpu_backend, .host = host};
    thread_pool_run(host->pool, host->threads, pin_member, &host->topology);
    return &cpu->driver;
}

static void cpu_stop(Driver *driver) {
    free(driver);
}

static Buffer *cpu_allocate(Driver *driver, Place place, uint64_t bytes, Error *error) {
    return host_allocate(driver->host, place, bytes, true, error);
}

static void cpu_release(Driver *driver, Buffer *buffer) {
    (void)driver;
    host_release(buffer);
}

static bool cpu_prepare(Driver *driver, Transfer *transfers, uint32_t count, Error *error) {
    (void)driver, (void)error;
    for (uint32_t i = 0; i < count; i++) {
        transfers[i].submit_mode = SUBMIT_QUEUED;
    }
    return true;
}

typedef struct {
    ThreadPool *pool;
    const Transfer *transfer;
    Store store;
    uint32_t members;
    double start, end;
    VerifyResult result;
} CpuPass;

typedef struct {
    const CpuPass *pass;
    uint64_t slot_offset;
    VerifyResult result;
} CpuShare;

static uint8_t *address_of(Region region, uint64_t offset) {
    return region.buffer->pieces[0] + region.offset + offset;
}

static void move_range(void *context, uint64_t offset, uint64_t bytes) {
    CpuShare *const share = context;
    const Transfer *const transfer = share->pass->transfer;
    const uint64_t at = share->slot_offset + offset;
    if (transfer->action == ACTION_READ) {
        simd_check(address_of(transfer->source, at), at, bytes, transfer->seed, simd_quickest_load(),
                   &share->result);
    } else if (transfer->action == ACTION_WRITE) {
        simd_fill(address_of(transfer->destination, at), at, bytes, transfer->seed, 0, share->pass->store);
    } else if (transfer->method == METHOD_KERNEL) {
        simd_copy(address_of(transfer->destination, at), address_of(transfer->source, at), bytes,
                  share->pass->store);
    } else {
        memcpy(address_of(transfer->destination, at), address_of(transfer->source, at), bytes);
    }
}

static void run_member(void *context, uint32_t member) {
    CpuPass *const pass = context;
    const Transfer *const transfer = pass->transfer;
    const uint64_t bytes = transfer->layout.bytes;
    CpuShare share = {.pass = pass};
    thread_pool_barrier(pass->pool);
    const double start = os_now();
    for (uint32_t copy = 0; copy < transfer->copies; copy++) {
        share.slot_offset = layout_offset(transfer->layout, copy);
        if (pass->members > 1) {
            host_visit_share(bytes, member, pass->members, move_range, &share);
        } else {
            move_range(&share, 0, bytes); /* in one call, since memcpy chooses its method by the length */
        }
    }
    const double end = os_now();
    thread_pool_lock(pass->pool);
    pass->start = MIN(pass->start, start);
    pass->end = MAX(pass->end, end);
    verify_result_add(&pass->result, &share.result);
    thread_pool_unlock(pass->pool);
}

static void time_pass(const HostContext *host, const Transfer *transfer, Store store, Timing *timing) {
    const uint32_t members = transfer->all_cores ? host->threads : 1;
    CpuPass pass = {host->pool, transfer, store, members, INFINITY, -INFINITY, {0}};
    thread_pool_run(host->pool, members, run_member, &pass);
    timing->marks[0] = pass.end - pass.start;
    timing->verify_result = pass.result;
    timing->details.host_clock = true;
    timing->details.threads = members;
    TEXT_SET(timing->details.instructions, "%s", transfer->method == METHOD_KERNEL ? simd_name() : "memcpy");
}

static bool cpu_time(Driver *driver, const Transfer *transfer, uint32_t count, bool warm_up, Timing *timing,
                     Error *error) {
    if (count != 1 || transfer->action == ACTION_CHASE) {
        return FAIL(error, CAUSE_UNSUPPORTED, "the CPU runs one copy, read or write at a time");
    }
    const int size_class = __builtin_clzll(transfer->layout.bytes);
    Store *const store = &((Cpu *)driver)->stores[transfer->action][transfer->all_cores][size_class];
    if (warm_up && transfer->method == METHOD_KERNEL && transfer->action != ACTION_READ) {
        time_pass(driver->host, transfer, STORE_STREAMING, timing);
        const double streaming = timing->marks[0];
        time_pass(driver->host, transfer, STORE_CACHED, timing);
        *store = timing->marks[0] < streaming ? STORE_CACHED : STORE_STREAMING;
    } else {
        time_pass(driver->host, transfer, *store, timing);
    }
    return true;
}

const Backend cpu_backend = {
    .start = cpu_start,
    .stop = cpu_stop,
    .allocate = cpu_allocate,
    .release = cpu_release,
    .prepare = cpu_prepare,
    .time = cpu_time,
};
