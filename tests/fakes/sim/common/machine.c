#include "common/machine.h"

#include "common/calls.h"
#include "common/ledger.h"

#include <jansson.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

static Machine loaded;

static const json_t *member(const json_t *object, const char *key) {
    const json_t *const value = json_object_get(object, key);
    if (value == NULL) {
        give_up("the completed machine lacks", key);
    }
    return value;
}

static double number(const json_t *object, const char *key) {
    return json_number_value(member(object, key));
}

static double rate(const json_t *object, const char *key) {
    return number(object, key) * 1e9;
}

static uint32_t count(const json_t *object, const char *key) {
    return (uint32_t)number(object, key);
}

static bool flag(const json_t *object, const char *key) {
    return json_is_true(member(object, key));
}

static const char *text(const json_t *object, const char *key) {
    return json_string_value(member(object, key));
}

static uint32_t length(const json_t *array) {
    return (uint32_t)json_array_size(array);
}

/* The position of a string among `names`, which end with NULL and follow the order of an enum. */
static uint32_t choice(const json_t *object, const char *key, const char *const *names) {
    for (uint32_t i = 0; names[i] != NULL; i++) {
        if (strcmp(names[i], text(object, key)) == 0) {
            return i;
        }
    }
    give_up("the completed machine has an unknown", key);
}

static Partition read_partition(const json_t *object) {
    return (Partition){
        .name = text(object, "name"),
        .uuid = text(object, "uuid"),
        .memory = (uint64_t)number(object, "memory"),
        .free_memory = (uint64_t)number(object, "free_memory"),
        .multiprocessors = count(object, "multiprocessors"),
        .slices = (uint32_t)json_integer_value(json_object_get(object, "slices")),
    };
}

static HostRates read_host_rates(const json_t *object) {
    return (HostRates){rate(object, "engine"), rate(object, "kernel"), rate(object, "duplex"),
                       rate(object, "far")};
}

static PcieSpeed read_speed(const json_t *object) {
    return (PcieSpeed){count(object, "gen"), count(object, "width")};
}

static Pcie read_pcie(const json_t *object, const char *address) {
    const json_t *const files = member(object, "speed_files");
    return (Pcie){
        .domain = (uint32_t)strtoul(address, NULL, 16),
        .bus = (uint32_t)strtoul(address + strlen("0000:"), NULL, 16),
        .device = (uint32_t)strtoul(address + strlen("0000:00:"), NULL, 16),
        .link = read_speed(object),
        .card = read_speed(member(object, "card")),
        .slot = read_speed(member(object, "slot")),
        .idle_generation = count(object, "idle_gen"),
        .speed_files = {json_string_value(json_array_get(files, 0)),
                        json_string_value(json_array_get(files, 1))},
        .speed_text = text(object, "speed_text"),
    };
}

static Health read_health(const json_t *object) {
    static const char *const fabrics[] = {"sound", "starting", "failed", NULL};
    return (Health){
        .serial = text(object, "serial"),
        .module = count(object, "module"),
        .remapped_rows = count(object, "remapped_rows"),
        .remap_pending = flag(object, "remap_pending"),
        .remap_failed = flag(object, "remap_failed"),
        .sram_threshold = flag(object, "sram_threshold"),
        .thermal_margin = flag(object, "thermal_margin"),
        .recovery_action = count(object, "recovery_action"),
        .fabric = (Fabric)choice(object, "fabric", fabrics),
        .fabric_health = count(object, "fabric_health"),
        .power_limit_milliwatts = (uint32_t)(number(object, "power_limit") * 1e3),
        .memory_temperature = count(object, "memory_temperature"),
        .nvlink_recoveries = count(member(object, "nvlinks"), "recoveries"),
    };
}

static BadCell read_bad_cell(const json_t *object) {
    static const char *const kinds[] = {"stuck", "alias", "slow", NULL};
    return (BadCell){(CellKind)choice(object, "kind", kinds),
                     (uint64_t)number(object, "at"),
                     (uint64_t)number(object, "alias"),
                     count(object, "bit"),
                     count(object, "stuck") != 0,
                     number(object, "slowdown")};
}

static Fading read_fading(const json_t *object) {
    return (Fading){number(object, "after"), number(object, "slowdown"), count(object, "temperature"),
                    count(object, "throttle_reasons")};
}

static Gpu read_gpu(const json_t *object) {
    const json_t *const instances = member(object, "mig");
    const json_t *const nvlinks = member(member(object, "nvlinks"), "links");
    const double bytes_per_clock = 2.0 * MEMORY_BUS_BITS / 8;
    Gpu gpu = {
        .whole = read_partition(object),
        .health = read_health(object),
        .bad_cell_count = length(member(object, "bad_cells")),
        .fades = read_fading(member(object, "fades")),
        .operations = number(object, "teraflops") * 1e12,
        .instance_count = length(instances),
        .host = {read_host_rates(member(object, "up")), read_host_rates(member(object, "down"))},
        .host_memory = rate(object, "host_memory"),
        .pageable = rate(object, "pageable"),
        .local = rate(object, "local"),
        .tma_local = rate(object, "tma_local"),
        .read = rate(object, "read"),
        .write = rate(object, "write"),
        .copy_latency = number(object, "copy_latency_us") * 1e-6,
        .host_latency = number(object, "host_latency_ns") * 1e-9,
        .local_latency = number(object, "local_latency_ns") * 1e-9,
        .pcie = read_pcie(member(object, "pcie"), text(object, "pci")),
        .nvlink_count = length(nvlinks),
        .nvlink_rate = json_number_value(member(member(object, "nvlinks"), "rate")),
        .nvlinks_sleep = flag(member(object, "nvlinks"), "sleep"),
        .nvlinks_unlisted = flag(member(object, "nvlinks"), "unlisted"),
        .nvlink_mode = count(member(object, "nvlinks"), "mode"),
        .numa_node = (int)number(object, "numa_node"),
        .bar1 = (uint64_t)number(object, "bar1"),
        .l2 = count(object, "l2"),
        .memory_clock_khz = (uint32_t)(rate(object, "memory_limit") / bytes_per_clock / 1e3),
        .compute_mode = count(object, "compute_mode"),
        .past_load_polls = count(object, "past_load_polls"),
        .busy_polls = count(object, "busy_polls"),
        .milliwatts = (uint32_t)(number(object, "power_watts") * 1e3),
        .temperature = count(object, "temperature"),
        .throttle_reasons = count(object, "throttle_reasons"),
        .ecc_errors = count(object, "ecc_errors"),
        .ecc_corrected_rising = count(object, "ecc_corrected_rising"),
        .ecc_uncorrected_rising = count(object, "ecc_uncorrected_rising"),
        .replays = count(object, "replays"),
        .persistence_mode = flag(object, "persistence_mode"),
        .integrated = flag(object, "integrated"),
        .architecture = count(object, "architecture"),
        .c2c = flag(object, "c2c"),
        .vgpu = flag(object, "vgpu"),
    };
    for (uint32_t i = 0; i < gpu.bad_cell_count; i++) {
        gpu.bad_cells[i] = read_bad_cell(json_array_get(member(object, "bad_cells"), i));
    }
    for (uint32_t i = 0; i < gpu.instance_count; i++) {
        gpu.instances[i] = read_partition(json_array_get(instances, i));
    }
    for (uint32_t i = 0; i < gpu.nvlink_count; i++) {
        const json_t *const link = json_array_get(nvlinks, i);
        gpu.nvlinks[i] = (Nvlink){flag(link, "active"), (int)number(link, "far_end")};
    }
    return gpu;
}

static Fault read_fault(const json_t *object) {
    static const char *const kinds[] = {"corrupt", "corrupt-once", "drop", "zeros",        "ones", "hang",
                                        "crash",   "error",        "dip",  "miscalculate", NULL};
    static const char *const methods[] = {"engine", "kernel", "tma", "any", NULL};
    static const char *const routes[] = {"direct", "staged", "any", NULL};
    static const char *const accesses[] = {"copy", "read", "write", "chase", "collective", NULL};
    return (Fault){
        .kind = (FaultKind)choice(object, "kind", kinds),
        .from = (int)number(object, "from"),
        .to = (int)number(object, "to"),
        .initiator = (int)number(object, "initiator"),
        .method = (Method)choice(object, "method", methods),
        .route = (Route)choice(object, "route", routes),
        .access = (Access)choice(object, "operation", accesses),
        .bytes = (uint64_t)number(object, "bytes"),
        .after = count(object, "after"),
        .after_seconds = number(object, "after_seconds"),
        .samples = count(object, "samples"),
        .slowdown = number(object, "slowdown"),
    };
}

static FailingCall read_failing_call(const json_t *object) {
    static const char *const outcomes[] = {"error", "hang", "crash", NULL};
    return (FailingCall){text(object, "name"), count(object, "nth"),
                         (Outcome)choice(object, "outcome", outcomes), count(object, "error")};
}

static void read_lists(const json_t *root) {
    const uint32_t gpus = length(member(root, "gpus"));
    loaded.gpu_count = (int)gpus;
    for (uint32_t i = 0; i < gpus; i++) {
        loaded.gpus[i] = read_gpu(json_array_get(member(root, "gpus"), i));
        loaded.cuda_order[i] = (int)json_number_value(json_array_get(member(root, "cuda_order"), i));
        for (uint32_t j = 0; j < gpus; j++) {
            const json_t *const pair = json_array_get(json_array_get(member(root, "pairs"), i), j);
            loaded.pairs[i][j] =
                (Pair){flag(pair, "access"), rate(pair, "direct"), rate(pair, "staged"), rate(pair, "port")};
        }
    }
    loaded.fault_count = length(member(root, "faults"));
    for (uint32_t i = 0; i < loaded.fault_count; i++) {
        loaded.faults[i] = read_fault(json_array_get(member(root, "faults"), i));
    }
    loaded.failing_call_count = length(member(root, "fail_call"));
    for (uint32_t i = 0; i < loaded.failing_call_count; i++) {
        loaded.failing_calls[i] = read_failing_call(json_array_get(member(root, "fail_call"), i));
    }
}

static void load(void) {
    /* Owns the machine's strings. Volatile keeps the reference where a leak checker sees it. */
    static const json_t *volatile document;
    const char *const path = getenv("BUSMETER_SIM_MACHINE");
    const json_t *const root = path == NULL ? NULL : json_load_file(path, 0, NULL);
    if (root == NULL) {
        give_up("cannot read the file that tests/sim/run names in", "BUSMETER_SIM_MACHINE");
    }
    document = root;
    read_lists(document);
    const json_t *const peer = member(root, "peer");
    loaded.bus_bandwidth = rate(member(root, "nccl"), "bus_bandwidth");
    loaded.network = rate(member(root, "nccl"), "network");
    loaded.tree_gain = number(member(root, "nccl"), "tree_gain");
    loaded.nic_total = rate(member(root, "nccl"), "nic_total");
    loaded.host_total = rate(root, "host_total");
    loaded.host_copy = rate(root, "host_copy");
    loaded.queue_time = number(root, "queue_us") * 1e-6;
    loaded.peer_latency = number(peer, "latency_ns") * 1e-9;
    loaded.peer_total = rate(peer, "total");
    loaded.peer_collapse = rate(peer, "collapse");
    loaded.peer_enable_error = count(peer, "enable_error");
    loaded.max_peers = count(peer, "max_peers");
    loaded.driver_version = count(root, "driver_version");
    loaded.init_error = count(root, "init_error");
    loaded.lost_gpus = count(root, "lost_gpus");
    loaded.multicast_error = count(root, "multicast_error");
    loaded.module_error = count(root, "module_error");
    loaded.register_error = count(root, "register_error");
    loaded.confidential = flag(root, "confidential");
    loaded.one_mig_instance = flag(root, "one_mig_instance");
}

const Machine *machine(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    return &loaded;
}

bool is_on_switch(const Gpu *gpu) {
    bool any = false;
    for (uint32_t i = 0; i < gpu->nvlink_count; i++) {
        any = any || (gpu->nvlinks[i].active && gpu->nvlinks[i].far_end == NVSWITCH);
    }
    return any;
}

double simulated_seconds(void) {
    static Counter *_Atomic picoseconds;
    if (picoseconds == NULL) {
        picoseconds = ledger("picoseconds");
    }
    return (double)*picoseconds / 1e12;
}
