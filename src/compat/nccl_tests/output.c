/* The text of nccl-tests, whose columns its consumers count. */
#include "compat/nccl_tests/nccl_tests.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

/* The release whose options and layout these follow. */
#define TESTS_VERSION "2.19.6"

static void print_rank(const JobTask *task, size_t index) {
    const OfferedGpu *const gpu = &task->offer.gpus[task->gpus[index]];
    LongLabel host = clean_name(task->identity.host);
    host.text[strcspn(host.text, ".")] = '\0';
    printf("#  Rank %2zu Group %2" PRIu64 " Pid %6u on %10s device %2d [%.*s] %s\n", task->first_rank + index,
           task->offer.colour, task->identity.process, host.text, gpu->ordinal,
           (int)strcspn(gpu->names.pci.text, "."), clean_name(gpu->names.pci.text).text,
           clean_name(gpu->names.name).text);
}

void perf_print_head(const World *world, const char *program, const PerfOptions *options) {
    const bool multiplies = options->step_factor > 1;
    const uint32_t version = world->nccl_version;
    printf("# nccl-tests version " TESTS_VERSION " nccl-headers=%u nccl-library=%u\n", version, version);
    printf("# Collective test starting: %s\n", program);
    printf("# nThread %d nGpus %d minBytes %" PRId64 " maxBytes %" PRId64 " step: %" PRId64
           "(%s) warmup iters: %d iters: %d agg iters: 1 validation: %d graph: 0 unalign: 0\n#\n# Using "
           "devices\n",
           (int)options->threads, (int)options->gpus, options->min_bytes, options->max_bytes,
           multiplies ? options->step_factor : options->step_bytes, multiplies ? "factor" : "bytes",
           (int)options->warm_ups, (int)options->iterations, (int)options->check);
    FOR_EACH(task, world->tasks, world->task_count) {
        for (size_t i = 0; i < task->gpu_count; i++) {
            print_rank(task, i);
        }
    }
}

void perf_print_headings(void) {
#define HEADING "# %10s  %12s  %8s  %6s  %6s  %7s  %6s  %6s  %6s  %7s  %6s  %6s  %6s \n"
    printf("#\n#%62s%s%23s%s%10s\n", "", "out-of-place", "", "in-place", "");
    printf(HEADING, "size", "count", "type", "redop", "root", "time", "algbw", "busbw", "#wrong", "time",
           "algbw", "busbw", "#wrong");
    printf(HEADING, "(B)", "(elements)", "", "", "", "(us)", "(GB/s)", "(GB/s)", "", "(us)", "(GB/s)",
           "(GB/s)", "");
#undef HEADING
}

/* With two decimals, or as many as fit. */
static void print_figure(double figure, int width) {
    int decimals = 2;
    while (decimals > 0 && strlen(label("%.*f", decimals, figure).text) > (size_t)width) {
        decimals--;
    }
    printf("  %*.*f", width, decimals, figure);
}

void perf_print_row(const CollectiveOperation *operation, uint32_t ranks, const PerfFigures figures[2]) {
    const Collective collective = operation->collective;
    const bool shows_reduction = collective_reduces(collective) || collective == COLLECTIVE_SEND_RECEIVE;
    printf("%12" PRIu64 "  %12" PRIu64 "  %8s  %6s  %6d", operation_bytes(operation, ranks), operation->count,
           element_types[operation->type].name,
           reduce_operation_names[shows_reduction ? operation->reduction : REDUCE_NONE],
           collective_has_root(collective) ? (int)operation->root : -1);
    FOR_EACH(half, figures, 2) {
        print_figure(half->seconds * 1e6, 7);
        print_figure(half->algorithm_bandwidth, 6);
        print_figure(half->bus_bandwidth, 6);
        printf(isnan(half->wrong) ? "    N/A" : "  %6g", half->wrong);
    }
    putchar('\n');
}
