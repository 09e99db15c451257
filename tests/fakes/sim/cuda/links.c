/* A resource is shared in time: a flow at a third of the rate that it would have alone uses a third of it.
 * That lets one link serve engine, kernel and pageable copies, each at its own rate. */
#include "cuda/links.h"

#include "common/ledger.h"

#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

/* Where each family of resources begins. */
enum {
    HOST_COPY,
    PEER_TOTAL,
    PEER_WRITES,
    HOST_TOTAL,
    HOST_LINKS = HOST_TOTAL + DIRECTIONS,
    MEMORIES = HOST_LINKS + DIRECTIONS * MOST_GPUS,
    CORES = MEMORIES + MOST_GPUS,
    EGRESSES = CORES + MOST_GPUS,
    INGRESSES = EGRESSES + MOST_GPUS,
    PAIRS = INGRESSES + MOST_GPUS,
    RESOURCE_COUNT = PAIRS + MOST_GPUS * MOST_GPUS,
};

static void demand_contended(Operation *operation, int resource, double rate, int rival, double contended) {
    operation->demands[operation->demand_count++] = (Demand){
        .resource = (uint32_t)resource,
        .rate = rate,
        .contended_rate = fmin(rate, contended),
        .rival = (uint32_t)rival,
    };
}

static void demand(Operation *operation, int resource, double rate) {
    demand_contended(operation, resource, rate, resource, rate);
}

static void replace_file(const char *path, const char *text) {
    char draft[PATH_MAX];
    (void)snprintf(draft, sizeof(draft), "%s.new", path);
    FILE *const file = fopen(draft, "we");
    if (file != NULL) {
        (void)fputs(text, file);
        (void)fclose(file);
        (void)rename(draft, path);
    }
}

/* Tells NVML and sysfs that the GPU's link has left its idle speed. */
static void wake_link(const Device *device) {
    static Counter *last_moved[MOST_GPUS];
    if (device == NULL) {
        return;
    }
    if (last_moved[device->gpu] == NULL) {
        last_moved[device->gpu] = ledger("moved %d", device->gpu);
    }
    if (atomic_exchange(last_moved[device->gpu], real_nanoseconds()) == 0) {
        const Pcie *const pcie = &gpu_of(device)->pcie;
        for (size_t end = 0; end < 2 && pcie->speed_files[end] != NULL; end++) {
            replace_file(pcie->speed_files[end], pcie->speed_text);
        }
    }
}

static double cross_host_link(Operation *operation, const Device *device, Direction direction,
                              const Place *host) {
    const Gpu *const gpu = gpu_of(device);
    const HostRates *const rates = &gpu->host[direction];
    double rate = operation->method == METHOD_ENGINE ? rates->engine : rates->kernel;
    if (host->kind == MEMORY_PAGEABLE) {
        rate = fmin(rate, gpu->pageable);
    }
    if (host->kind != MEMORY_ALIASED || direction == UP) {
        rate = fmin(rate, gpu->host_memory);
    }
    if (host->node != UNKNOWN_NODE && gpu->numa_node != UNKNOWN_NODE && host->node != gpu->numa_node) {
        rate = fmin(rate, rates->far);
    }
    const int links = HOST_LINKS + DIRECTIONS * device->gpu;
    demand_contended(operation, links + (int)direction, rate, links + (direction == UP ? DOWN : UP),
                     rates->duplex);
    demand(operation, HOST_TOTAL + (int)direction, machine()->host_total);
    return rate;
}

static double cross_to_peer(Operation *operation, const Device *from, const Device *to) {
    const Pair *const pair = &machine()->pairs[from->gpu][to->gpu];
    const int path = PAIRS + from->gpu * MOST_GPUS + to->gpu;
    if (operation->route == ROUTE_STAGED) {
        const Place relay = {.kind = MEMORY_PINNED, .node = UNKNOWN_NODE};
        cross_host_link(operation, from, DOWN, &relay);
        cross_host_link(operation, to, UP, &relay);
        demand(operation, path, pair->staged);
        return pair->staged;
    }
    demand(operation, path, pair->direct);
    demand(operation, EGRESSES + from->gpu, fmax(pair->port, pair->direct));
    demand(operation, INGRESSES + to->gpu, fmax(pair->port, pair->direct));
    demand(operation, PEER_TOTAL, machine()->peer_total);
    if (operation->initiator == from) {
        demand_contended(operation, PEER_WRITES, INFINITY, PEER_WRITES, machine()->peer_collapse);
    }
    return pair->direct;
}

/* Returns the rate that the machine file gives this hop; 0 where both ends are one device. */
static double cross(Operation *operation, const Place *from, const Place *to) {
    if (from->device == to->device) {
        return 0;
    }
    if (from->device == NULL) {
        return cross_host_link(operation, to->device, UP, from);
    }
    if (to->device == NULL) {
        return cross_host_link(operation, from->device, DOWN, to);
    }
    return cross_to_peer(operation, from->device, to->device);
}

static void plan_transfer(Operation *operation) {
    const Place *const from = &operation->from;
    const Place *const to = &operation->to;
    double hop_rate = 0;
    if (operation->method != METHOD_ENGINE) {
        /* A kernel's data passes through the GPU that runs it. */
        const Place runner = {.device = operation->initiator};
        hop_rate = cross(operation, from, &runner);
        hop_rate = fmax(hop_rate, cross(operation, &runner, to));
    } else if (from->device == NULL && to->device == NULL) {
        demand(operation, HOST_COPY, machine()->host_copy);
    } else {
        hop_rate = cross(operation, from, to);
    }
    const bool reads = from->device != NULL && from->data != NULL;
    const bool writes = to->device != NULL && to->data != NULL;
    if (reads && writes && from->device == to->device) {
        const Gpu *const gpu = gpu_of(to->device);
        demand(operation, MEMORIES + to->device->gpu,
               operation->method == METHOD_TMA ? gpu->tma_local : gpu->local);
        return;
    }
    /* Memory never holds a lone copy below its hop's rate, however odd the file's figures are. */
    if (reads) {
        demand(operation, MEMORIES + from->device->gpu, fmax(gpu_of(from->device)->read, hop_rate));
    }
    if (writes) {
        demand(operation, MEMORIES + to->device->gpu, fmax(gpu_of(to->device)->write, hop_rate));
    }
}

static double load_latency(const Operation *operation) {
    const Gpu *const gpu = gpu_of(operation->initiator);
    if (operation->from.device == NULL) {
        return gpu->host_latency;
    }
    return operation->from.device == operation->initiator ? gpu->local_latency : machine()->peer_latency;
}

double plan_route(Operation *operation) {
    if (operation->bytes == 0) {
        return operation->fixed_time;
    }
    wake_link(operation->from.device);
    wake_link(operation->to.device);
    if (operation->kind == OPERATION_CHASE) {
        return operation->steps * load_latency(operation);
    }
    plan_transfer(operation);
    if (operation->kind == OPERATION_PASS && operation->pass.rounds > 0) {
        const double each_byte =
            (double)operation->pass.rounds * PASS_OPERATIONS / (PATTERN_BLOCK_BYTES * PASS_LOADS);
        demand(operation, CORES + operation->initiator->gpu,
               gpu_of(operation->initiator)->operations / each_byte);
    }
    return operation->kind == OPERATION_COPY ? gpu_of(operation->initiator)->copy_latency
                                             : operation->fixed_time;
}

/* What share_links knows about each resource. */
typedef struct {
    uint32_t users;
    double used;   /* the fraction that flows with a settled rate take */
    double weight; /* the fraction that the others would take at one byte a second */
} Load;

static Load loads[RESOURCE_COUNT];

static double rate_alone(const Operation *flow, const Demand *wanted) {
    uint32_t rivals = loads[wanted->rival].users;
    for (uint32_t i = 0; i < flow->demand_count; i++) {
        rivals -= flow->demands[i].resource == wanted->rival;
    }
    return rivals > 0 ? wanted->contended_rate : wanted->rate;
}

/* Gives each flow the rate at which one of its resources fills up if all grow alike; returns the lowest. */
static double find_bottleneck(Operation *const *flows, size_t count) {
    for (size_t i = 0; i < count; i++) {
        for (uint32_t k = 0; k < flows[i]->demand_count; k++) {
            loads[flows[i]->demands[k].resource].weight = 0;
        }
    }
    for (size_t i = 0; i < count; i++) {
        for (uint32_t k = 0; k < flows[i]->demand_count; k++) {
            loads[flows[i]->demands[k].resource].weight += 1 / rate_alone(flows[i], &flows[i]->demands[k]);
        }
    }
    double lowest = INFINITY;
    for (size_t i = 0; i < count; i++) {
        flows[i]->rate = INFINITY;
        for (uint32_t k = 0; k < flows[i]->demand_count; k++) {
            const Load *const load = &loads[flows[i]->demands[k].resource];
            if (load->weight > 0) {
                flows[i]->rate = fmin(flows[i]->rate, (1 - load->used) / load->weight);
            }
        }
        lowest = fmin(lowest, flows[i]->rate);
    }
    return lowest;
}

void share_links(Operation **flows, size_t count) {
    memset(loads, 0, sizeof(loads));
    for (size_t i = 0; i < count; i++) {
        for (uint32_t k = 0; k < flows[i]->demand_count; k++) {
            loads[flows[i]->demands[k].resource].users++;
        }
    }
    while (count > 0) {
        const double lowest = find_bottleneck(flows, count);
        for (size_t i = count; i-- > 0;) {
            Operation *const flow = flows[i];
            if (flow->rate > lowest * (1 + 1e-12)) {
                continue;
            }
            for (uint32_t k = 0; k < flow->demand_count; k++) {
                loads[flow->demands[k].resource].used += flow->rate / rate_alone(flow, &flow->demands[k]);
            }
            flows[i] = flows[--count];
            flows[count] = flow;
        }
    }
}
