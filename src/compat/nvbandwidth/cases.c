/* nvbandwidth's tests, and the flows behind each of their cells. */
#include "compat/nvbandwidth/nvbandwidth.h"

#include <math.h>
#include <string.h>

/* Within a GPU the original's figure depends on its cache, so its copies are repeated just as often. */
#define LOCAL_COPIES 16

#define IN true
#define OUT false
#define PULLED true
#define PUSHED false

/* clang-format off */
/* The original's two star reads pull by engine but push by kernel; `read_by` says which. */
#define SIXTEEN_CASES(suffix, method, read_by)                                                                \
    {"host_to_device_memcpy" suffix, "->", PATTERN_ALONE, IN, PUSHED, method, "Host to each GPU in turn."},     \
    {"device_to_host_memcpy" suffix, "<-", PATTERN_ALONE, OUT, PUSHED, method, "Each GPU to the host in turn."}, \
    {"host_to_device_bidirectional_memcpy" suffix, "<->", PATTERN_DUPLEX, IN, PUSHED, method,                  \
     "Host to each GPU while the reverse runs too; one way is shown."},                                        \
    {"device_to_host_bidirectional_memcpy" suffix, "<->", PATTERN_DUPLEX, OUT, PUSHED, method,                 \
     "Each GPU to the host while the reverse runs too; one way is shown."},                                    \
    {"device_to_device_memcpy_read" suffix, "->", PATTERN_PAIR, IN, PULLED, method,                            \
     "The row's GPU pulls from the column's."},                                                                \
    {"device_to_device_memcpy_write" suffix, "<-", PATTERN_PAIR, OUT, PUSHED, method,                          \
     "The row's GPU pushes to the column's."},                                                                 \
    {"device_to_device_bidirectional_memcpy_read" suffix, "<->", PATTERN_PAIR_DUPLEX, IN, PULLED, method,      \
     "Two GPUs pull from each other; each way, then the total."},                                              \
    {"device_to_device_bidirectional_memcpy_write" suffix, "<->", PATTERN_PAIR_DUPLEX, IN, PUSHED, method,     \
     "Two GPUs push to each other; each way, then the total."},                                                \
    {"all_to_host_memcpy" suffix, "<-", PATTERN_ALL, OUT, PUSHED, method,                                      \
     "Each GPU's share when all copy to the host."},                                                           \
    {"all_to_host_bidirectional_memcpy" suffix, "<->", PATTERN_ALL_DUPLEX, OUT, PUSHED, method,                \
     "Each GPU's rate to the host when all copy both ways."},                                                  \
    {"host_to_all_memcpy" suffix, "->", PATTERN_ALL, IN, PUSHED, method,                                       \
     "Each GPU's share when all copy from the host."},                                                         \
    {"host_to_all_bidirectional_memcpy" suffix, "<->", PATTERN_ALL_DUPLEX, IN, PUSHED, method,                 \
     "Each GPU's rate from the host when all copy both ways."},                                                \
    {"all_to_one_write" suffix, "<-", PATTERN_STAR, IN, PUSHED, method,                                        \
     "The total into each GPU when all its peers push."},                                                      \
    {"all_to_one_read" suffix, "->", PATTERN_STAR, OUT, read_by, method,                                       \
     "The total out of each GPU to all its peers."},                                                           \
    {"one_to_all_write" suffix, "->", PATTERN_STAR, OUT, PUSHED, method,                                       \
     "The total out of each GPU when it pushes to all its peers."},                                            \
    {"one_to_all_read" suffix, "<-", PATTERN_STAR, IN, read_by, method,                                        \
     "The total into each GPU from all its peers."}

/* SuperBench adds these to its own build. */
#define BATCH_CASES(suffix, method)                                                                           \
    {"all_to_host_batch_memcpy" suffix, "<-", PATTERN_ALL, OUT, PUSHED, method,                                \
     "All GPUs copy equal sizes to the host at once."},                                                        \
    {"host_to_all_batch_memcpy" suffix, "->", PATTERN_ALL, IN, PUSHED, method,                                 \
     "All GPUs copy equal sizes from the host at once."}

const NvCase nv_cases[] = {
    SIXTEEN_CASES("_ce", METHOD_ENGINE, PULLED),
    SIXTEEN_CASES("_sm", METHOD_KERNEL, PUSHED),
    {"host_device_latency_sm", "", PATTERN_HOST_CHASE, IN, PULLED, METHOD_KERNEL,
     "Each GPU follows pointers through pinned host memory."},
    {"device_to_device_latency_sm", "", PATTERN_PAIR_CHASE, IN, PULLED, METHOD_KERNEL,
     "The row's GPU follows pointers through the column's memory."},
    {"device_local_copy", "", PATTERN_LOCAL, IN, PUSHED, METHOD_ENGINE,
     "A copy within each GPU, each byte counted once."},
    BATCH_CASES("_ce", METHOD_ENGINE),
    BATCH_CASES("_sm", METHOD_KERNEL),
};
/* clang-format on */

const size_t nv_case_count = COUNT_OF(nv_cases);

bool case_is_latency(const NvCase *test) {
    return test->pattern == PATTERN_HOST_CHASE || test->pattern == PATTERN_PAIR_CHASE;
}

static bool is_square(const NvCase *test) {
    return test->pattern == PATTERN_PAIR || test->pattern == PATTERN_PAIR_DUPLEX ||
           test->pattern == PATTERN_PAIR_CHASE;
}

static bool needs_peers(const NvCase *test) {
    return is_square(test) || test->pattern == PATTERN_STAR;
}

bool case_is_waived(const NvCase *test, const CompatSession *compat) {
    bool has_peers = false;
    for (Ordinal i = 0; i < compat->gpu_count * compat->gpu_count; i++) {
        has_peers = has_peers || compat_reaches(compat, i / compat->gpu_count, i % compat->gpu_count);
    }
    return needs_peers(test) && !has_peers;
}

Ordinal case_cell_count(const NvCase *test, const CompatSession *compat) {
    return (is_square(test) ? compat->gpu_count : 1) * compat->gpu_count;
}

uint32_t case_matrix_count(const NvCase *test) {
    return test->pattern == PATTERN_PAIR_DUPLEX ? 3 : 1;
}

Label case_heading(const NvCase *test, uint32_t matrix) {
    static const char *const words[2][3] = {{" Write1", " Write2", " Total"}, {" Read1", " Read2", " Total"}};
    switch (test->pattern) {
    case PATTERN_HOST_CHASE:
        return label("memory latency SM CPU(row) <-> GPU(column) (ns)");
    case PATTERN_PAIR_CHASE:
        return label("Device to Device Latency SM GPU(row) <-> GPU(column) (ns)");
    case PATTERN_LOCAL:
        return label("memcpy local GPU(column) bandwidth (GB/s)");
    default:
        return label("memcpy %s %s(row) %s GPU(column)%s%s bandwidth (GB/s)",
                     test->method == METHOD_ENGINE ? "CE" : "SM", needs_peers(test) ? "GPU" : "CPU",
                     test->arrow, test->pattern == PATTERN_PAIR_DUPLEX ? words[test->pulled][matrix] : "",
                     strstr(test->name, "_batch_") != NULL ? " batch" : "");
    }
}

Label case_sum_key(const NvCase *test, uint32_t matrix) {
    static const char *const endings[2][3] = {{"_write1", "_write2", "_total"},
                                              {"_read1", "_read2", "_total"}};
    return label("%s%s", test->name,
                 test->pattern == PATTERN_PAIR_DUPLEX ? endings[test->pulled][matrix] : "");
}

typedef struct {
    const CompatSession *compat;
    const NvCase *test;
    Flow flows[FLOW_MAX];
    uint32_t count;
    bool all_direct;
    uint32_t shown; /* the flow whose rate the cell shows, unless it shows their total */
    bool shows_total;
} NvFlows;

static void add_flow(NvFlows *flows, Ordinal own, Ordinal other, bool inward) {
    const Ordinal from = inward ? other : own;
    const Ordinal to = inward ? own : other;
    const Ordinal initiator = other == HOST_ORDINAL ? own : flows->test->pulled ? to : from;
    flows->flows[flows->count] = compat_flow(flows->compat, from, to, initiator);
    flows->all_direct = flows->all_direct && flows->flows[flows->count].route == ROUTE_DIRECT;
    flows->count++;
}

/* The order of the flows is the same for every test and cell, so that equal jobs are planned once. */
static void gather_host_flows(NvFlows *flows, Ordinal column) {
    const NvCase *const test = flows->test;
    const bool everyone = test->pattern == PATTERN_ALL || test->pattern == PATTERN_ALL_DUPLEX;
    const bool duplex = test->pattern == PATTERN_DUPLEX || test->pattern == PATTERN_ALL_DUPLEX;
    /* The original has one kernel move both ways in step. A kernel's copy from host to host does the same. */
    const bool in_step = duplex && test->method == METHOD_KERNEL;
    for (Ordinal gpu = everyone ? 0 : column; gpu <= (everyone ? flows->compat->gpu_count - 1 : column);
         gpu++) {
        flows->shown = gpu == column ? flows->count : flows->shown;
        if (in_step) {
            flows->flows[flows->count++] = compat_flow(flows->compat, HOST_ORDINAL, HOST_ORDINAL, gpu);
            continue;
        }
        add_flow(flows, gpu, HOST_ORDINAL, duplex || test->inward);
        if (duplex) {
            add_flow(flows, gpu, HOST_ORDINAL, OUT);
        }
    }
    flows->shown += duplex && !in_step && !test->inward;
}

static void gather_flows(NvFlows *flows, uint32_t matrix, Ordinal row, Ordinal column) {
    const NvCase *const test = flows->test;
    if (test->pattern == PATTERN_PAIR_DUPLEX) {
        /* The first matrix shows what arrives at the row, and the second what arrives at the column. */
        add_flow(flows, MIN(row, column), MAX(row, column), IN);
        add_flow(flows, MAX(row, column), MIN(row, column), IN);
        flows->shows_total = matrix == 2;
        flows->shown = matrix < 2 && (row > column) != (matrix == 1);
    } else if (test->pattern == PATTERN_STAR) {
        for (Ordinal peer = 0; peer < flows->compat->gpu_count; peer++) {
            if (compat_reaches(flows->compat, column, peer) && compat_reaches(flows->compat, peer, column)) {
                add_flow(flows, column, peer, test->inward);
            }
        }
        flows->shows_total = flows->count > 1;
    } else if (is_square(test) || test->pattern == PATTERN_LOCAL) {
        add_flow(flows, is_square(test) ? row : column, column, test->inward);
    } else {
        gather_host_flows(flows, column);
    }
}

static double shown_value(const NvFlows *flows, const TransferJob *job, bool use_mean) {
    const TransferResult *const transfer = transfer_job_result(job, flows->shown);
    const double median = flows->shows_total ? transfer->total : transfer->base.summary.median;
    if (!use_mean || isnan(median)) {
        return median;
    }
    double sum = 0;
    FOR_EACH(sample, flows->shows_total ? job->base.totals : transfer->base.samples,
             transfer->base.sample_count) {
        sum += *sample;
    }
    return sum / (double)transfer->base.sample_count;
}

NvCell case_cell(const NvRun *run, const NvCase *test, uint32_t matrix, Ordinal index) {
    const Ordinal row = index / run->compat->gpu_count;
    const Ordinal column = index % run->compat->gpu_count;
    NvFlows flows = {.compat = run->compat, .test = test, .all_direct = true};
    gather_flows(&flows, matrix, row, column);
    if ((is_square(test) && row == column) || flows.count == 0 || !flows.all_direct) {
        return (NvCell){NULL, NAN};
    }
    const TransferMode mode = {.api = API_CUDA,
                               .metric = case_is_latency(test) ? METRIC_CHASE_TIME : METRIC_RATE,
                               .method = test->method};
    JobOptions job_options = {.bytes = run->options->buffer_mib * MIB,
                              .copies = (uint32_t)run->options->loop_count,
                              .until_last_ends = test->pattern == PATTERN_STAR};
    if (test->pattern == PATTERN_LOCAL && job_options.copies == 0) {
        job_options.copies = LOCAL_COPIES;
    }
    const TransferJob *const job = compat_job(run->compat, mode, flows.flows, flows.count, job_options);
    return (NvCell){job, shown_value(&flows, job, run->options->use_mean)};
}
