/* The drop-in for p2pBandwidthLatencyTest, from the CUDA samples. */
#include "compat/sample_arguments.h"
#include "compat/tools.h"
#include "model/cuda_facts.h"

#include <inttypes.h>

/* The original's size and counts. */
#define DEFAULT_BYTES 160000000
#define BANDWIDTH_COPIES 5
#define LATENCY_COPIES 100
#define LATENCY_BYTES 16

typedef enum { HELP, P2P_READ, SM_COPY, NUM_ELEMS, ARGUMENT_COUNT } P2pArgument;
typedef enum { ONE_WAY, BOTH_WAYS, LATENCY } P2pMatrixKind;

typedef struct {
    const char *title;
    P2pMatrixKind kind;
    bool peer_access, reads;
} P2pMatrix;

static const P2pMatrix sections[] = {
    {"Unidirectional P2P=Disabled Bandwidth Matrix (GB/s)", ONE_WAY, false, false},
    {"Unidirectional P2P=Enabled Bandwidth (P2P Writes) Matrix (GB/s)", ONE_WAY, true, false},
    {"Unidirectional P2P=Enabled Bandwidth (P2P Reads) Matrix (GB/s)", ONE_WAY, true, true},
    {"Bidirectional P2P=Disabled Bandwidth Matrix (GB/s)", BOTH_WAYS, false, false},
    {"Bidirectional P2P=Enabled Bandwidth Matrix (GB/s)", BOTH_WAYS, true, false},
    {"P2P=Disabled Latency Matrix (us)", LATENCY, false, false},
    {"P2P=Enabled Latency (P2P Writes) Matrix (us)", LATENCY, true, false},
    {"P2P=Enabled Latency (P2P Reads) Matrix (us)", LATENCY, true, true},
};

typedef struct {
    CompatSession *compat;
    bool with_reads, by_kernel;
    uint64_t bytes; /* in a copy; 0 lets the plan choose */
} P2pTest;

static const TransferJob *job_of(const P2pTest *test, const P2pMatrix *section, Ordinal row, Ordinal column) {
    /* In a two-way matrix each GPU pulls, so a cell and its mirror image share one job. */
    const Ordinal one = section->kind == BOTH_WAYS ? MIN(row, column) : row;
    const Ordinal other = row + column - one;
    const bool pulls = section->reads || section->kind == BOTH_WAYS;
    Flow flows[] = {compat_flow(test->compat, pulls ? other : one, pulls ? one : other, one),
                    compat_flow(test->compat, one, other, other)};
    const uint32_t count = section->kind == BOTH_WAYS ? 2 : 1;
    const bool direct =
        section->peer_access && flows[0].route == ROUTE_DIRECT && flows[count - 1].route == ROUTE_DIRECT;
    flows[0].route = flows[1].route = direct || row == column ? ROUTE_DIRECT : ROUTE_STAGED;
    const TransferMode mode = {.api = API_CUDA,
                               .metric = section->kind == LATENCY ? METRIC_COPY_TIME : METRIC_RATE,
                               .method = test->by_kernel && direct && row != column ? METHOD_KERNEL
                                                                                    : METHOD_ENGINE};
    const JobOptions job_options =
        section->kind == LATENCY
            ? (JobOptions){.bytes = LATENCY_BYTES, .copies = LATENCY_COPIES}
            : (JobOptions){.bytes = test->bytes, .copies = BANDWIDTH_COPIES, .until_last_ends = true};
    return compat_job(test->compat, mode, flows, count, job_options);
}

static double cell(const P2pTest *test, const P2pMatrix *section, Ordinal row, Ordinal column, bool on_cpu) {
    /* A latency job's second result is the time that the CPU took to queue a copy. */
    const TransferResult *const result = transfer_job_result(job_of(test, section, row, column), on_cpu);
    if (section->kind == LATENCY) {
        return result->base.summary.median / 1e3;
    }
    /* The diagonal counts reads and writes. */
    return (section->kind == BOTH_WAYS ? result->total : result->base.summary.median) *
           (row == column ? 2 : 1);
}

static void print_matrix(const P2pTest *test, const P2pMatrix *section, const char *corner, bool on_cpu) {
    const Ordinal count = test->compat->gpu_count;
    printf("   %s", corner);
    for (Ordinal column = 0; column < count; column++) {
        printf("%6d ", column);
    }
    for (Ordinal row = 0; row < count; row++) {
        printf("\n%6d ", row);
        for (Ordinal column = 0; column < count; column++) {
            printf("%6.02f ", cell(test, section, row, column, on_cpu));
        }
    }
    putchar('\n');
}

static void print_connectivity(const CompatSession *compat) {
    const Ordinal count = compat->gpu_count;
    for (Ordinal i = 0; i < count; i++) {
        const Device *const device = compat_device(compat, i);
        printf("Device: %d, %s, pciBusID: %x, pciDeviceID: %x, pciDomainID:%x\n", i,
               clean_name(device->name).text, (unsigned)cuda_attribute(device, "pci_bus_id"),
               (unsigned)cuda_attribute(device, "pci_device_id"),
               (unsigned)cuda_attribute(device, "pci_domain_id"));
    }
    for (Ordinal i = 0; i < count * count; i++) {
        if (i / count != i % count) {
            printf("Device=%d %s Access Peer Device=%d\n", i / count,
                   compat_reaches(compat, i / count, i % count) ? "CAN" : "CANNOT", i % count);
        }
    }
    printf("\nP2P Connectivity Matrix\n     D\\D");
    for (Ordinal column = 0; column < count; column++) {
        printf("%6d", column);
    }
    for (Ordinal row = 0; row < count; row++) {
        printf("\n%6d\t", row);
        for (Ordinal column = 0; column < count; column++) {
            printf("%6d", row == column || compat_reaches(compat, row, column));
        }
    }
    putchar('\n');
}

static bool print_failure(int64_t code, const char *text) {
    printf("Cuda failure busmeter:%" PRId64 ": '%s'\n", code, text);
    return false;
}

static bool measure(const P2pTest *test) {
    CompatSession *const compat = test->compat;
    const Ordinal count = compat->gpu_count;
    compat->planner.largest_default = DEFAULT_BYTES;
    FOR_EACH(section, sections, COUNT_OF(sections)) {
        for (Ordinal i = 0; (test->with_reads || !section->reads) && i < count * count; i++) {
            job_of(test, section, i / count, i % count);
        }
    }
    const TransferResult *const failure = compat_measure(compat);
    if (failure != NULL) {
        return print_failure(failure->base.error_code, compat->failure);
    }
    FOR_EACH(section, sections, COUNT_OF(sections)) {
        if (section->reads && !test->with_reads) {
            continue;
        }
        puts(section->title);
        print_matrix(test, section, section->kind == LATENCY ? "GPU" : "D\\D", false);
        if (section->kind == LATENCY) {
            putchar('\n');
            print_matrix(test, section, "CPU", true);
        }
    }
    return true;
}

bool run_p2p_test(CompatSession *compat, char *const *arguments) {
    static const char *const names[ARGUMENT_COUNT] = {"help", "p2p_read", "sm_copy", "numElems="};
    const char *values[ARGUMENT_COUNT] = {0};
    Error error;
    if (!sample_arguments_parse(arguments, names, values, ARGUMENT_COUNT, &error)) {
        puts(error.text);
        return false;
    }
    if (values[HELP] != NULL) {
        puts("Usage:  p2pBandwidthLatencyTest [OPTION]...\n"
             "This is busmeter, standing in for p2pBandwidthLatencyTest. Every copy is verified.\n\n"
             "  --p2p_read     also measure with the destination pulling\n"
             "  --sm_copy      copy with a kernel where peer access is on\n"
             "  --numElems=N   4-byte elements in a copy; default up to 40000000");
        return true;
    }
    uint64_t elements = 0;
    if (values[NUM_ELEMS] != NULL && (!parse_digits(values[NUM_ELEMS], &elements) || elements == 0)) {
        printf("Illegal argument - numElems must be a whole number above zero, not '%s'\n",
               clean_name(values[NUM_ELEMS]).text);
        return false;
    }
    if (!compat_open(compat, BIT(API_CUDA))) {
        return false;
    }
    const RuntimeError failure = compat_cuda_error(compat);
    if (failure.code != 0) {
        return print_failure(failure.code, failure.text);
    }
    puts("[P2P (Peer-to-Peer) GPU Bandwidth Latency Test]");
    print_connectivity(compat);
    return measure(
        &(P2pTest){compat, values[P2P_READ] != NULL, values[SM_COPY] != NULL, elements * sizeof(int32_t)});
}
