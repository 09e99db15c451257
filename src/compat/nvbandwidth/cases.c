/* The headings of nvbandwidth's tests, when they are waived, and the flows behind each of their cells. */
#include "compat/nvbandwidth/nvbandwidth.h"
#include "model/cuda_facts.h"

#include <math.h>
#include <string.h>

/* Within a GPU the original's figure depends on its cache, so its copies are repeated just as often. */
#define LOCAL_COPIES 16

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

static bool is_local(const NvCase *test) {
    return test->pattern == PATTERN_LOCAL || test->pattern == PATTERN_LOCAL_READ ||
           test->pattern == PATTERN_LOCAL_WRITE;
}

const char *case_waiver(const NvRun *run, const NvCase *test) {
    const CompatSession *const compat = run->compat;
    bool has_peers = false;
    bool has_tma = true;
    for (Ordinal gpu = 0; gpu < compat->gpu_count; gpu++) {
        has_tma = has_tma &&
                  cuda_attribute(compat_device(compat, gpu), "compute_capability_major") >= TMA_FIRST_MAJOR;
        for (Ordinal peer = 0; peer < compat->gpu_count; peer++) {
            has_peers = has_peers || compat_reaches(compat, gpu, peer);
        }
    }
    if (needs_peers(test) && !has_peers) {
        return "no pair of GPUs has peer access";
    }
    if (test->method == METHOD_TMA && !has_tma) {
        return "TMA needs compute capability 9.0 on every GPU";
    }
    const bool suits_bounce_buffers = needs_peers(test) || is_local(test) ||
                                      (test->pattern == PATTERN_ALONE && test->method == METHOD_ENGINE);
    if (run->options->layout == LAYOUT_0_10 && compat->report.host.confidential && !suits_bounce_buffers) {
        return "confidential computing sends the host's traffic through bounce buffers";
    }
    return NULL;
}

bool case_shows_variation(const NvCase *test, uint32_t matrix) {
    return !case_is_latency(test) && !is_local(test) && matrix == case_matrix_count(test) - 1 &&
           !(test->pattern == PATTERN_ALL_DUPLEX && test->method == METHOD_KERNEL);
}

Ordinal case_cell_count(const NvCase *test, const CompatSession *compat) {
    return (is_square(test) ? compat->gpu_count : 1) * compat->gpu_count;
}

uint32_t case_matrix_count(const NvCase *test) {
    return test->pattern == PATTERN_PAIR_DUPLEX ? 3 : 1;
}

Label case_heading(const NvRun *run, const NvCase *test, uint32_t matrix) {
    static const char *const units[METHOD_COUNT] = {"CE", "SM", "TMA"};
    static const char *const words[2][3] = {{" Write1", " Write2", " Total"}, {" Read1", " Read2", " Total"}};
    switch (test->pattern) {
    case PATTERN_HOST_CHASE:
        return label("memory latency SM CPU(row) <-> GPU(column) (ns)");
    case PATTERN_PAIR_CHASE:
        return label("Device to Device Latency %s GPU(row) <-> GPU(column) (ns)", units[test->method]);
    case PATTERN_LOCAL:
        return test->method == METHOD_ENGINE && run->options->layout != LAYOUT_0_10
                   ? label("memcpy local GPU(column) bandwidth (GB/s)")
                   : label("memcpy %s local GPU(column) bandwidth (GB/s)", units[test->method]);
    case PATTERN_LOCAL_READ:
        return label("memcpy SM local GPU(column) read-only bandwidth (GB/s)");
    case PATTERN_LOCAL_WRITE:
        return label("memcpy SM local GPU(column) write-only bandwidth (GB/s)");
    default:
        return label("memcpy %s %s(row) %s GPU(column)%s%s bandwidth (GB/s)", units[test->method],
                     needs_peers(test) ? "GPU" : "CPU", test->arrow,
                     test->pattern == PATTERN_PAIR_DUPLEX ? words[test->pulled][matrix] : "",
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
            add_flow(flows, gpu, HOST_ORDINAL, OUTWARD);
        }
    }
    flows->shown += duplex && !in_step && !test->inward;
}

static void gather_flows(NvFlows *flows, uint32_t matrix, Ordinal row, Ordinal column) {
    const NvCase *const test = flows->test;
    if (test->pattern == PATTERN_PAIR_DUPLEX) {
        /* The first matrix shows what arrives at the row, and the second what arrives at the column. */
        add_flow(flows, MIN(row, column), MAX(row, column), INWARD);
        add_flow(flows, MAX(row, column), MIN(row, column), INWARD);
        flows->shows_total = matrix == 2;
        flows->shown = matrix < 2 && (row > column) != (matrix == 1);
    } else if (test->pattern == PATTERN_STAR) {
        for (Ordinal peer = 0; peer < flows->compat->gpu_count; peer++) {
            if (compat_reaches(flows->compat, column, peer) && compat_reaches(flows->compat, peer, column)) {
                add_flow(flows, column, peer, test->inward);
            }
        }
        flows->shows_total = flows->count > 1;
    } else if (is_square(test) || is_local(test)) {
        add_flow(flows, is_square(test) ? row : column, column, test->inward);
    } else {
        gather_host_flows(flows, column);
    }
}

static NvCell shown_cell(const NvFlows *flows, const TransferJob *job, bool use_mean) {
    const TransferResult *const transfer = transfer_job_result(job, flows->shown);
    const double median = flows->shows_total ? transfer->total : transfer->base.summary.median;
    if (isnan(median)) {
        return (NvCell){job, NAN, NAN};
    }
    const double *const samples = flows->shows_total ? job->base.totals : transfer->base.samples;
    const size_t count = transfer->base.sample_count;
    double sum = 0;
    FOR_EACH(sample, samples, count) {
        sum += *sample;
    }
    const double mean = sum / (double)count;
    double squares = 0;
    FOR_EACH(sample, samples, count) {
        squares += (*sample - mean) * (*sample - mean);
    }
    return (NvCell){job, use_mean ? mean : median, sqrt(squares / (double)(count - 1)) / mean};
}

static bool is_measured(const NvRun *run, Ordinal row, Ordinal column) {
    const Ordinal *const pair = run->pair;
    return row != column && (run->options->pair.count == 0 || (row == pair[0] && column == pair[1]) ||
                             (row == pair[1] && column == pair[0]));
}

NvCell case_cell(const NvRun *run, const NvCase *test, uint32_t matrix, Ordinal index) {
    const Ordinal row = index / run->compat->gpu_count;
    const Ordinal column = index % run->compat->gpu_count;
    NvFlows flows = {.compat = run->compat, .test = test, .all_direct = true};
    gather_flows(&flows, matrix, row, column);
    if ((is_square(test) && !is_measured(run, row, column)) || flows.count == 0 || !flows.all_direct) {
        return (NvCell){NULL, NAN, NAN};
    }
    const TransferMode mode = {.api = API_CUDA,
                               .metric = case_is_latency(test) ? METRIC_CHASE_TIME : METRIC_RATE,
                               .method = test->method,
                               .operation = test->pattern == PATTERN_LOCAL_READ    ? OPERATION_READ
                                            : test->pattern == PATTERN_LOCAL_WRITE ? OPERATION_WRITE
                                                                                   : OPERATION_COPY};
    JobOptions job_options = {.bytes = run->options->buffer_mib * MIB,
                              .copies = (uint32_t)run->options->loop_count,
                              .until_last_ends = test->pattern == PATTERN_STAR};
    if (is_local(test) && job_options.copies == 0) {
        job_options.copies = LOCAL_COPIES;
    }
    const TransferJob *const job = compat_job(run->compat, mode, flows.flows, flows.count, job_options);
    return shown_cell(&flows, job, run->options->use_mean);
}
