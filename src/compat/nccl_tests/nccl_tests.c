/* all_reduce_perf and its siblings. Under a launcher each process is a task of one job, and task 0 prints. */
#include "compat/nccl_tests/nccl_tests.h"

#include "compat/tools.h"
#include "os/system.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Of NCCL_TESTS_MIN_BW, as in the original. */
#define MIN_BANDWIDTH_SHARE 0.9
/* The original's `-d all` has the 8-bit floats only on GPUs that support them. They are run only by name. */
#define COMMON_TYPE_COUNT (ncclBfloat16 + 1)

typedef struct {
    World world;
    const char *program;
    Collective collective;
    PerfOptions options;
    RankGroup *groups; /* the first is task 0's, whose figures are printed */
    size_t group_count;
    double bus_total;
    uint64_t figure_count, failed_checks;
} PerfRun;

static int print_failure(const char *program, int code, const char *text) {
    fprintf(stderr, "%s: %s: ", clean_name(os_host_name().text).text, program);
    for (; *text != '\0'; text++) {
        fputc(text_control_bytes(text) > 0 ? '?' : *text, stderr);
    }
    fputc('\n', stderr);
    return code;
}

static bool is_sound(const PerfRun *run) {
    bool sound = run->world.report->job.failure_count == 0;
    FOR_EACH(group, run->groups, run->group_count) {
        sound = sound && group_is_sound(group);
    }
    return sound;
}

static void form_groups(PerfRun *run) {
    json_t *const places = json_object(); /* of each colour's group, from 1 */
    FOR_EACH(task, run->world.tasks, run->world.task_count) {
        const Label colour = label("%" PRIu64, task->offer.colour);
        if (json_get_integer(places, colour.text) == 0) {
            (void)APPEND(run->groups, run->group_count);
            json_put_integer(places, colour.text, (int64_t)run->group_count);
        }
        group_add(&run->groups[json_get_integer(places, colour.text) - 1], task);
    }
    json_decref(places);
}

static PerfFigures measure_half(PerfRun *run, CollectiveOperation operation, uint64_t bytes) {
    const PerfOptions *const options = &run->options;
    /* The original runs one operation before each measurement, whatever -w says. */
    groups_measure(&run->world, run->groups, run->group_count, operation, bytes,
                   (Effort){(uint32_t)(operation.in_place ? 1 : MAX(options->warm_ups, 1)), 1,
                            (uint32_t)options->iterations, false});
    const RankGroup *const own = run->groups;
    const double averages[] = {own->times->first, own->times->mean, own->times->least, own->times->most};
    const double seconds = averages[options->average];
    const double rate =
        seconds > 0 ? (double)operation_bytes(&own->step.operation, own->ranks) / GIGA / seconds : 0;
    uint64_t wrong = 0;
    FOR_EACH(group, run->groups, run->group_count) {
        wrong += group->wrong;
    }
    const PerfFigures figures = {seconds, rate, rate * collective_bus_factor(run->collective, own->ranks),
                                 (options->check > 0 && own->verified) || wrong > 0 ? (double)wrong : NAN};
    run->bus_total += figures.bus_bandwidth;
    run->figure_count++;
    run->failed_checks += wrong > 0;
    return figures;
}

static void sweep_sizes(PerfRun *run, CollectiveOperation operation) {
    const PerfOptions *const options = &run->options;
    for (int64_t bytes = options->min_bytes, next = 0; bytes <= options->max_bytes && is_sound(run);
         bytes = next) {
        PerfFigures figures[2];
        for (size_t half = 0; half < COUNT_OF(figures); half++) {
            operation.in_place = half == 1;
            figures[half] = measure_half(run, operation, (uint64_t)bytes);
        }
        if (is_sound(run)) {
            perf_print_row(&run->groups->step.operation, run->groups->ranks, figures);
        }
        next = options->step_factor > 1
                   ? bytes * MIN(options->step_factor, options->max_bytes / MAX(bytes, 1) + 1)
                   : bytes + options->step_bytes;
        next = MAX(next, bytes + 1);
    }
}

static void sweep_all(PerfRun *run, uint32_t roots) {
    const PerfOptions *const options = &run->options;
    const bool tries_roots = options->root == EVERY && collective_has_root(run->collective);
    for (uint32_t type = 0; type < ELEMENT_TYPE_COUNT; type++) {
        const bool is_wanted = options->type == EVERY ? type < COMMON_TYPE_COUNT : type == options->type;
        for (uint32_t root = 0; is_wanted && root < (tries_roots ? roots : 1); root++) {
            const CollectiveOperation operation = {.collective = run->collective,
                                                   .type = type,
                                                   .reduction = (ReduceOperation)options->reduction,
                                                   .root = !collective_has_root(run->collective) ? 0
                                                           : tries_roots                         ? root
                                                                         : (uint32_t)options->root};
            for (int64_t cycle = 0;
                 (options->cycles == 0 || cycle < options->cycles) && is_sound(run) && !ferror(stdout);
                 cycle++) {
                sweep_sizes(run, operation);
            }
        }
    }
}

/* Prints each failure, and returns the exit code of the first. */
static int report_failures(const PerfRun *run) {
    const CollectiveJob *const job = &run->world.report->job;
    FOR_EACH(group, run->groups, run->group_count) {
        group_report_failures(&run->world, group);
    }
    int first = 0;
    FOR_EACH(failure, job->failures, job->failure_count) {
        const FindingCode finding = finding_code_named(failure->finding);
        const bool is_cuda = finding == FINDING_DRIVER_BROKEN || finding == FINDING_NO_GPU ||
                             failure->cause == CAUSE_NO_ROOM || text_after(failure->reason, "cu") != NULL;
        const int code = finding == FINDING_NO_GPU && text_after(failure->reason, "CUDA:") == NULL
                             ? PERF_EXIT_FEW_GPUS
                         : is_cuda                         ? PERF_EXIT_CUDA
                         : failure->cause == CAUSE_CORRUPT ? PERF_EXIT_WRONG
                         : failure->cause == CAUSE_HUNG    ? PERF_EXIT_TIMEOUT
                                                           : PERF_EXIT_NCCL;
        char *const text = text_format(
            "%s %s: %s%s%s",
            code == PERF_EXIT_TIMEOUT ? "Test timeout on"
            : is_cuda                 ? "Test CUDA failure on"
                                      : "Test NCCL failure on",
            job_failure_place(failure).text, failure->reason, finding == FINDING_NCCL_MISSING ? "; " : "",
            finding == FINDING_NCCL_MISSING ? "pip install nvidia-nccl-cu12, or set BUSMETER_NCCL to its path"
                                            : "");
        print_failure(run->program, code, text);
        free(text);
        first = first != 0 ? first : code;
    }
    return first;
}

static int print_footer(const PerfRun *run) {
    const char *const wanted = getenv("NCCL_TESTS_MIN_BW");
    const double average = run->bus_total / (double)MAX(run->figure_count, 1);
    const bool is_low = wanted != NULL && average < strtod(wanted, NULL) * MIN_BANDWIDTH_SHARE;
    printf("# Out of bounds values : %" PRIu64 " %s\n", run->failed_checks,
           run->failed_checks > 0 ? "FAILED" : "OK");
    printf("# Avg bus bandwidth    : %g %s\n#\n", average, wanted == NULL ? "" : is_low ? "FAILED" : "OK");
    printf("# Collective test concluded: %s\n#\n\n", run->program);
    return run->failed_checks > 0 || is_low ? PERF_EXIT_WRONG : 0;
}

static int lead(PerfRun *run) {
    PerfOptions *const options = &run->options;
    world_assign(&run->world);
    if (!is_sound(run)) {
        return report_failures(run);
    }
    form_groups(run);
    groups_connect(&run->world, run->groups, run->group_count, (uint64_t)options->max_bytes, 0, false);
    uint64_t room = UINT64_MAX;
    uint32_t roots = UINT32_MAX;
    FOR_EACH(group, run->groups, run->group_count) {
        room = MIN(room, group->buffer_bytes);
        roots = MIN(roots, group->ranks);
    }
    if (collective_has_root(run->collective) && options->root >= roots) {
        return print_failure(run->program, PERF_EXIT_USAGE,
                             label("-r (--root): there are only %u ranks", roots).text);
    }
    if (is_sound(run)) {
        perf_print_head(&run->world, run->program, options);
        if (room < (uint64_t)options->max_bytes) {
            options->max_bytes = (int64_t)room;
            printf("#\n# Reducing maxBytes to %" PRIu64 " due to memory limitation\n", room);
        }
        if (options->min_bytes > options->max_bytes) {
            return print_failure(run->program, PERF_EXIT_CUDA,
                                 "Test CUDA failure: not even -b (--minbytes) fits in the GPUs' free memory");
        }
        perf_print_headings();
        sweep_all(run, roots);
    }
    return is_sound(run) ? print_footer(run) : report_failures(run);
}

static TaskOffer offer_own_gpus(const CompatSession *compat, const PerfRun *run) {
    const char *const named = getenv("NCCL_TESTS_DEVICE");
    const int64_t count = run->options.threads * run->options.gpus;
    /* Under --gpus-per-task each task sees only its own. */
    const int64_t by_rank = compat->gpu_count == count ? 0 : MAX(run->world.launch.local_task, 0) * count;
    const int64_t first = named != NULL ? strtol(named, NULL, 10) : by_rank;
    const bool fits = first >= 0 && first <= compat->gpu_count - count;
    TaskOffer offer =
        offer_gpus(&compat->report, compat->gpus + (fits ? first : 0), fits ? (size_t)count : 0);
    if (!fits && compat->gpu_count > 0) {
        text_assign(&offer.reason, "it is to use %d GPU%s from device %" PRId64 " on, and has %d", (int)count,
                    plural((uint64_t)count), first, compat->gpu_count);
    }
    offer.is_exact = true;
    return offer;
}

static int take_part(CompatSession *compat, PerfRun *run, uint64_t colour) {
    World *const world = &run->world;
    Error error;
    if (!world_meet(world, &error)) {
        return print_failure(run->program, error.cause == CAUSE_HUNG ? PERF_EXIT_TIMEOUT : PERF_EXIT_USAGE,
                             error.text);
    }
    compat_open_with(compat, BIT(API_CUDA), world_limits(world));
    TaskOffer offer = offer_own_gpus(compat, run);
    offer.colour = colour;
    world_offer(world, &compat->session, offer);
    if (!world_leads(world)) {
        return world_follow(world, &error) ? (int)world->exit_code
                                           : print_failure(run->program, PERF_EXIT_NCCL, error.text);
    }
    const int code = lead(run);
    fflush(stdout);
    world_end(world, (uint32_t)code, "");
    return code;
}

static void forward_log(const char *text, size_t length) {
    fwrite(text, 1, length, stdout);
}

int run_nccl_test(CompatSession *compat, const Tool *tool, char *const *arguments) {
    PerfRun run = {.program = tool->name, .collective = tool->collective};
    RunLimits limits = {.step_seconds = COLLECTIVE_TIMEOUT_SECONDS, .deadline = INFINITY, .log = forward_log};
    JobLaunch launch = launch_alone();
    uint64_t colour = 0;
    Error error;
    const bool is_valid = perf_parse(arguments, &run.options, &error);
    if (is_valid && run.options.help) {
        perf_print_usage(run.program);
        return 0;
    }
    if (!is_valid || !compat_read_timeout(&limits.step_seconds, &error) ||
        !launch_read(&(Address){{0}, 0}, &launch, &error) ||
        !perf_read_colour(launch.task, &colour, &error)) {
        text_list_free(&launch.hosts);
        return print_failure(run.program, PERF_EXIT_USAGE, error.text);
    }
    limits.step_seconds = run.options.timeout > 0 ? (double)run.options.timeout : limits.step_seconds;
    world_init(&run.world, launch, &compat->report, limits, NULL);
    const int code = take_part(compat, &run, colour);
    FOR_EACH(group, run.groups, run.group_count) {
        group_free(group);
    }
    free(run.groups);
    world_free(&run.world);
    return code;
}
