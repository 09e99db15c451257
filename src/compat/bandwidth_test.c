/* The drop-in for bandwidthTest, from the CUDA samples. */
#include "compat/sample_arguments.h"
#include "compat/tools.h"
#include "os/file.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define QUICK_BYTES 32000000
#define DEMO_SUITE_QUICK_BYTES (32 * MIB)
/* The original's copies of each size. Within a GPU its figure depends on the cache, and so on their number.
 */
#define ORIGINAL_COPIES 100
/* The original has no warm-up. Up to this size, its cold start takes several percent off the figure. */
#define COLD_MAX_BYTES 300000
/* A few samples suffice in a sweep: neighbouring sizes confirm each other, and a shmoo has 81 sizes. */
#define SAMPLES_IN_A_SWEEP 3
#define SEE_HELP "\nSee --help for more information"

typedef enum {
    HELP,
    CSV,
    DEVICE,
    MEMORY,
    MODE,
    HTOD,
    DTOH,
    DTOD,
    WC,
    CPUTIMING,
    START,
    END,
    INCREMENT,
    DEMO_SUITE,
    ARGUMENT_COUNT
} BandwidthArgument;

static const char *const argument_names[ARGUMENT_COUNT] = {
    "help", "csv", "device=",   "memory=", "mode=", "htod",       "dtoh",
    "dtod", "wc",  "cputiming", "start=",  "end=",  "increment=", "demo-suite"};

typedef struct {
    const char *values[ARGUMENT_COUNT]; /* NULL where not given */
    CompatSession *compat;
    Memory memory;
    bool in_megabytes, is_shmoo;
    Ordinal first_gpu, gpu_count;
    Sizes sizes;
} BandwidthTest;

static bool is(const BandwidthTest *test, BandwidthArgument argument, const char *value) {
    return test->values[argument] != NULL && strcmp(test->values[argument], value) == 0;
}

static void print_usage(void) {
    puts("Usage:  bandwidthTest [OPTION]...\n"
         "This is busmeter, standing in for bandwidthTest. Every sample is verified.\n\n"
         "  --htod, --dtoh, --dtod   directions; all three if none is named\n"
         "  --device=N|all           one CUDA device, or each in turn with the rates added\n"
         "  --memory=pinned|pageable the kind of host memory; default pinned\n"
         "  --wc                     make pinned memory write-combined\n"
         "  --mode=quick|range|shmoo one size, the range below, or 81 sizes\n"
         "  --start=N --end=N --increment=N\n"
         "                           the range, in bytes\n"
         "  --cputiming              time on the host's clock\n"
         "  --csv                    a line for each result, in place of tables\n"
         "  --demo-suite             the older edition: 33554432 bytes, rates in MB/s");
}

static bool choose_memory(BandwidthTest *test, Error *error) {
    if (test->values[MEMORY] != NULL && !is(test, MEMORY, "pinned") && !is(test, MEMORY, "pageable")) {
        return FAIL(error, CAUSE_INVALID,
                    "Invalid memory mode - valid modes are pageable or pinned" SEE_HELP);
    }
    test->memory = is(test, MEMORY, "pageable") ? MEMORY_PAGEABLE
                   : test->values[WC] != NULL   ? MEMORY_WRITE_COMBINED
                                                : MEMORY_PINNED;
    return test->memory != MEMORY_PAGEABLE || test->values[WC] == NULL ||
           FAIL(error, CAUSE_INVALID, "Illegal argument - wc applies to pinned memory only");
}

static bool choose_devices(BandwidthTest *test, Error *error) {
    const RuntimeError failure = compat_cuda_error(test->compat);
    const char *const device = test->values[DEVICE];
    uint64_t ordinal = 0;
    if (failure.code != 0) {
        return FAIL(error, CAUSE_FAILED, "%s returned %d\n-> %s",
                    device != NULL ? "cudaGetDeviceCount" : "Running on...\n\ncudaGetDeviceProperties",
                    failure.code, failure.text);
    }
    test->gpu_count = 1;
    if (is(test, DEVICE, "all")) {
        puts("\n!!!!!Cumulative Bandwidth to be computed from all the devices !!!!!!\n");
        test->gpu_count = test->compat->gpu_count;
    } else if (device != NULL &&
               (!parse_digits(device, &ordinal) || ordinal >= (uint64_t)test->compat->gpu_count)) {
        return FAIL(error, CAUSE_INVALID, "Invalid GPU number '%s' - valid devices are 0 to %d, or all",
                    clean_name(device).text, test->compat->gpu_count - 1);
    }
    test->first_gpu = (Ordinal)ordinal;
    puts("Running on...\n");
    for (Ordinal i = test->first_gpu; i < test->first_gpu + test->gpu_count; i++) {
        printf(" Device %d: %s\n", i, clean_name(compat_device(test->compat, i)->name).text);
    }
    return true;
}

static void add_range(Sizes *sizes, uint64_t first, uint64_t last, uint64_t step) {
    for (uint64_t bytes = first; bytes <= last; bytes += step) {
        *APPEND(sizes->items, sizes->count) = bytes;
    }
}

static bool read_bound(const BandwidthTest *test, BandwidthArgument argument, const char *if_missing,
                       uint64_t *bytes, Error *error) {
    const Label name = sample_argument_name(argument_names[argument]);
    const char *const text = test->values[argument];
    if (text == NULL) {
        return FAIL(error, CAUSE_INVALID, "Must specify %s" SEE_HELP, if_missing);
    }
    if (text[0] != '-' && !parse_digits(text, bytes)) {
        return FAIL(error, CAUSE_INVALID, "Illegal argument - %s must be a whole number of bytes, not '%s'",
                    name.text, clean_name(text).text);
    }
    return (text[0] != '-' && *bytes > 0) ||
           FAIL(error, CAUSE_INVALID, "Illegal argument - %s must be greater than zero", name.text);
}

static bool choose_range(BandwidthTest *test, Error *error) {
    uint64_t start = 0;
    uint64_t end = 0;
    uint64_t increment = 0;
    if (!read_bound(test, START, "a starting size in range mode", &start, error) ||
        !read_bound(test, END, "an end size in range mode.", &end, error) ||
        !(start <= end || FAIL(error, CAUSE_INVALID, "Illegal argument - start is greater than end")) ||
        !read_bound(test, INCREMENT, "an increment in user mode", &increment, error)) {
        return false;
    }
    if ((end - start) / increment >= SIZES_MAX) {
        return FAIL(error, CAUSE_INVALID, "Illegal argument - a range may have at most %d sizes", SIZES_MAX);
    }
    add_range(&test->sizes, start, end, increment);
    return true;
}

static bool choose_sizes(BandwidthTest *test, Error *error) {
    /* In thousands of bytes: the last size of each range, and its step. */
    static const uint64_t shmoo[][2] = {{20, 1},       {50, 2},       {100, 10},    {1000, 100},
                                        {16000, 1000}, {32000, 2000}, {68000, 4000}};
    if (is(test, MODE, "range")) {
        puts(" Range Mode\n");
        return choose_range(test, error);
    }
    if (is(test, MODE, "shmoo")) {
        puts(" Shmoo Mode\n");
        test->is_shmoo = true;
        for (size_t i = 0; i < COUNT_OF(shmoo); i++) {
            add_range(&test->sizes, 1000 * ((i > 0 ? shmoo[i - 1][0] : 0) + shmoo[i][1]), 1000 * shmoo[i][0],
                      1000 * shmoo[i][1]);
        }
        return true;
    }
    if (test->values[MODE] != NULL && !is(test, MODE, "quick")) {
        return FAIL(error, CAUSE_INVALID, "Invalid mode - valid modes are quick, range, or shmoo" SEE_HELP);
    }
    puts(" Quick Mode\n");
    *APPEND(test->sizes.items, test->sizes.count) = test->in_megabytes ? DEMO_SUITE_QUICK_BYTES : QUICK_BYTES;
    return true;
}

/* GB/s, added over the devices. A copy within a device counts its read and its write. */
static double rate_of(const BandwidthTest *test, BandwidthArgument direction, uint64_t bytes) {
    const TransferMode mode = {.api = API_CUDA, .memory = direction == DTOD ? MEMORY_PINNED : test->memory};
    const bool is_cold = direction != DTOD && test->memory != MEMORY_PAGEABLE && bytes <= COLD_MAX_BYTES;
    const JobOptions job_options = {
        .bytes = bytes, .copies = direction == DTOD || is_cold ? ORIGINAL_COPIES : 0, .starts_cold = is_cold};
    double sum = 0;
    for (Ordinal gpu = test->first_gpu; gpu < test->first_gpu + test->gpu_count; gpu++) {
        const Flow flow = compat_flow(test->compat, direction == HTOD ? HOST_ORDINAL : gpu,
                                      direction == DTOH ? HOST_ORDINAL : gpu, gpu);
        const TransferJob *const job = compat_job(test->compat, mode, &flow, 1, job_options);
        sum += transfer_job_result(job, 0)->base.summary.median * (direction == DTOD ? 2 : 1);
    }
    return sum;
}

static void print_direction(const BandwidthTest *test, BandwidthArgument direction) {
    static const char *const titles[] = {"Host to Device", "Device to Host", "Device to Device"};
    static const char *const tags[] = {"H2D", "D2H", "D2D"};
    static const char *const memory_tags[MEMORY_COUNT] = {[MEMORY_PINNED] = "-Pinned",
                                                          [MEMORY_PAGEABLE] = "-Paged",
                                                          [MEMORY_WRITE_COMBINED] = "-Pinned-WriteCombined"};
    const char *const unit = test->in_megabytes ? "MB/s" : "GB/s";
    const bool as_csv = test->values[CSV] != NULL;
    for (size_t i = 0; test->is_shmoo && i < test->sizes.count * (size_t)test->gpu_count; i++) {
        putchar('.');
    }
    fputs(test->is_shmoo ? "\n" : "", stdout);
    if (!as_csv) {
        printf(
            " %s Bandwidth, %d Device(s)\n %s Memory Transfers\n%s   Transfer Size (Bytes)\tBandwidth(%s)\n",
            titles[direction - HTOD], test->gpu_count,
            test->memory == MEMORY_PAGEABLE ? "PAGEABLE" : "PINNED",
            test->memory == MEMORY_WRITE_COMBINED ? " Write-Combined Memory Writes are Enabled" : "", unit);
    }
    for (size_t i = 0; i < test->sizes.count; i++) {
        const uint64_t bytes = test->sizes.items[i];
        const double rate = rate_of(test, direction, bytes);
        const double shown = test->in_megabytes ? rate * GIGA / (double)MIB : rate;
        if (as_csv) {
            printf("bandwidthTest-%s%s, Bandwidth = %.1f %s, Time = %.5f s, Size = %" PRIu64
                   " bytes, NumDevsUsed = %d\n",
                   tags[direction - HTOD], direction == DTOD ? "" : memory_tags[test->memory], shown, unit,
                   (double)bytes / (rate * GIGA), bytes, test->gpu_count);
        } else {
            printf("   %" PRIu64 "\t\t\t%s%.1f\n", bytes, bytes < 10000 ? "\t" : "", shown);
        }
    }
    fputs(as_csv ? "" : "\n", stdout);
}

static bool wants(const BandwidthTest *test, BandwidthArgument direction) {
    return test->values[direction] != NULL ||
           (test->values[HTOD] == NULL && test->values[DTOH] == NULL && test->values[DTOD] == NULL);
}

static bool print_failure(const CompatSession *compat, const Result *failure) {
    if (failure->cause == CAUSE_BUSY && failure->error_code == 0) {
        fprintf(stderr, "Error: device is running in a compute mode that lets no process use it\n");
    } else {
        const int32_t unknown = failure->cause == CAUSE_NO_ROOM ? RUNTIME_OUT_OF_MEMORY : RUNTIME_UNKNOWN;
        fprintf(stderr, "CUDA error at busmeter code=%" PRId64 "(%s) \"%s\"\n",
                failure->error_code != 0 ? failure->error_code : unknown, cause_names[failure->cause],
                compat->failure);
    }
    fputs(failure->cause == CAUSE_CORRUPT ? "Result = FAIL\n" : "", stdout);
    return false;
}

static bool measure(BandwidthTest *test) {
    TransferPlanner *const planner = &test->compat->planner;
    /* The original's times include the host's queueing of each copy, which dominates at small sizes. */
    planner->timing_mode = test->values[CPUTIMING] != NULL ? TIMING_HOST : TIMING_OPEN;
    planner->rule.samples = test->sizes.count > 1 ? SAMPLES_IN_A_SWEEP : 0;
    for (BandwidthArgument direction = HTOD; direction <= DTOD; direction++) {
        for (size_t i = 0; wants(test, direction) && i < test->sizes.count; i++) {
            rate_of(test, direction, test->sizes.items[i]);
        }
    }
    const TransferResult *const missing = compat_measure(test->compat);
    if (missing != NULL) {
        return print_failure(test->compat, &missing->base);
    }
    for (BandwidthArgument direction = HTOD; direction <= DTOD; direction++) {
        if (wants(test, direction)) {
            print_direction(test, direction);
        }
    }
    puts("Result = PASS");
    return true;
}

/* The toolkit keeps the older edition in extras/demo_suite, and people also run it from there as ./name. */
static bool is_in_demo_suite(const char *program) {
    const char *const name = os_file_name(program);
    if (name == program) {
        return false;
    }
    char folder[PATH_BYTES];
    char resolved[PATH_BYTES];
    return strstr(program, "demo_suite/bandwidthTest") != NULL ||
           (os_format_path(folder, "%.*s", (int)(name - program), program) &&
            os_resolve_path(folder, resolved) && strcmp(strrchr(resolved, '/'), "/demo_suite") == 0);
}

static bool choose_edition(BandwidthTest *test, const char *program, Error *error) {
    const char *const edition = getenv("BUSMETER_BANDWIDTHTEST");
    const bool is_set = edition != NULL && edition[0] != '\0';
    test->in_megabytes = is_set || test->values[DEMO_SUITE] != NULL || is_in_demo_suite(program);
    return !is_set || strcmp(edition, "demo-suite") == 0 ||
           FAIL(error, CAUSE_INVALID,
                "Invalid BUSMETER_BANDWIDTHTEST '%s' - the one valid value is demo-suite",
                clean_name(edition).text);
}

bool run_bandwidth_test(CompatSession *compat, char *const *arguments) {
    BandwidthTest test = {.compat = compat};
    Error error = {0};
    puts("[CUDA Bandwidth Test] - Starting...");
    bool ok = sample_arguments_parse(arguments, argument_names, test.values, ARGUMENT_COUNT, &error);
    if (ok && test.values[HELP] != NULL) {
        print_usage();
        puts("Result = PASS");
        return true;
    }
    ok = ok && choose_edition(&test, arguments[0], &error) && choose_memory(&test, &error) &&
         (compat_open(compat, BIT(API_CUDA)) || FAIL(&error, CAUSE_INVALID, "Nothing was measured")) &&
         choose_devices(&test, &error) && choose_sizes(&test, &error) && measure(&test);
    if (error.cause != CAUSE_NONE) {
        printf("%s\n%s", error.text, error.cause == CAUSE_INVALID ? "Result = FAIL\n" : "");
    }
    free(test.sizes.items);
    return ok;
}
