#include "bench/latency/plan.h"

#include "bench/latency/net/client.h"
#include "bench/latency/rows.h"
#include "health/judge.h"

#include <math.h>
#include <string.h>
#include <strings.h>

/* A disturbance of a second or two then spoils one pass, which the others outvote. */
#define PASSES 3
#define CURVE_FIRST_BYTES (4 * KIB)
/* Far enough past the last cache for the curve to flatten, within the ladder's 2 GiB. */
#define CURVE_CACHES 8
#define CURVE_LAST_MIN_BYTES (256 * MIB)
#define CURVE_LAST_MAX_BYTES GIB

static bool names_row(const char *word, const Row *row) {
    const bool is_extra = row->each == EACH_SIZE || row->each == EACH_CORE_PAIR;
    return strcasecmp(word, row->name) == 0 ||
           (!is_extra && strcasecmp(word, section_names[row->section]) == 0);
}

bool ladder_knows(const char *word, Error *error) {
    const char *nearest = "l1";
    for (size_t i = 0; i < row_count(); i++) {
        if (names_row(word, row_at(i))) {
            return true;
        }
        if (text_distance(word, strlen(word), row_at(i)->name) < text_distance(word, strlen(word), nearest)) {
            nearest = row_at(i)->name;
        }
    }
    return FAIL(error, CAUSE_INVALID,
                "expected cpu, memory, storage, network, gpu, or the name of a row, such as %s", nearest);
}

static bool is_named(const LatencyOptions *request, const Row *row) {
    bool named = request->only.count == 0 && row->each != EACH_SIZE && row->each != EACH_CORE_PAIR;
    for (size_t i = 0; i < request->only.count; i++) {
        named = named || names_row(request->only.items[i], row);
    }
    return named;
}

/* A derived row brings those that it needs, and --curve follows --only to the CPU, the GPU or both. */
static bool is_wanted(const LatencyOptions *request, const Row *row) {
    bool wanted = is_named(request, row) || (row->each == EACH_CORE_PAIR && request->cores);
    for (size_t i = 0; i < row_count() && !wanted; i++) {
        const Row *const other = row_at(i);
        const bool feeds = (other->from != NULL && strcmp(other->from, row->name) == 0) ||
                           (other->minus != NULL && strcmp(other->minus, row->name) == 0);
        const bool is_its_curve = row->each == EACH_SIZE && request->curve &&
                                  (row->section == SECTION_GPU) == (other->section == SECTION_GPU);
        wanted = (feeds || is_its_curve) && is_named(request, other);
    }
    return wanted;
}

bool ladder_wants_gpus(const LatencyOptions *request) {
    bool wanted = false;
    for (size_t i = 0; i < row_count(); i++) {
        wanted = wanted || (row_at(i)->section == SECTION_GPU && is_wanted(request, row_at(i)));
    }
    return wanted;
}

/* NULL for rows whose targets are not the user's to give. */
static const TextList *targets_of(const LatencyOptions *request, Each each) {
    static const TextList none = {0};
    return each == EACH_DIRECTORY  ? &request->directories
           : each == EACH_SERVER   ? &request->servers
           : each == EACH_DAX_PATH ? &request->dax_paths
                                   : &none;
}

static const struct {
    Each each;
    const char *option;
} target_options[] = {{EACH_DIRECTORY, "dir"}, {EACH_SERVER, "server"}, {EACH_DAX_PATH, "dax"}};

bool ladder_makes_sense(const LatencyOptions *request, Error *error) {
    for (size_t k = 0; k < COUNT_OF(target_options); k++) {
        bool is_used = targets_of(request, target_options[k].each)->count == 0;
        for (size_t i = 0; i < row_count(); i++) {
            is_used = is_used || (row_at(i)->each == target_options[k].each && is_wanted(request, row_at(i)));
        }
        if (!is_used) {
            return FAIL(error, CAUSE_INVALID, "--only leaves out every row that --%s is for",
                        target_options[k].option);
        }
    }
    return true;
}

typedef struct {
    Errands *errands;
    const CpuLayout *shape;
    const LatencyOptions *request;
    Task task;
} Builder;

static Reading *add(const Builder *builder) {
    const Task *const task = &builder->task;
    const Row *const row = row_at(task->row);
    Reading *const reading = errands_add_reading(builder->errands, TEST_LATENCY, row->name, task->device);
    reading->bytes = task->bytes;
    reading->derived = row->probe == NULL;
    json_put_text(reading->facts, "target", task->target);
    json_put_text(reading->facts, "section", section_names[row->section]);
    json_put_text(reading->facts, "title", row->title);
    json_put_real(reading->facts, "quoted_ns", row->quoted_ns > 0 ? row->quoted_ns : NAN);
    json_put_text(reading->facts, "quoted_also", row->quoted_also);
    if (row->section == SECTION_GPU && task->device == HOST) {
        const Error error = errands_no_gpu(builder->errands->report);
        reading_fail(reading, &error);
    } else if (row->probe != NULL) {
        Errand *const errand = errands_add_task(builder->errands, task, row->repeats ? PASSES : 1);
        /* A silent server is a reason to skip, and must not pass for a hang under a short --timeout. */
        errand->extra_seconds = row->each == EACH_SERVER ? REACH_SECONDS + 2 * ECHO_SECONDS : 0;
        errand->shares_target = row->each == EACH_DIRECTORY || row->each == EACH_DAX_PATH;
    }
    return reading;
}

static void add_curve(Builder *builder) {
    const End gpu = builder->task.device;
    const bool lacks_gpu = gpu == HOST && row_at(builder->task.row)->section == SECTION_GPU;
    const uint64_t cache =
        gpu != HOST ? builder->errands->report->devices[gpu].cache_bytes : builder->shape->cache_bytes;
    const uint64_t last = lacks_gpu ? CURVE_FIRST_BYTES
                                    : CLAMP(cache * CURVE_CACHES, CURVE_LAST_MIN_BYTES, CURVE_LAST_MAX_BYTES);
    /* Two points an octave: each power of two, and one and a half times that. */
    for (uint64_t bytes = CURVE_FIRST_BYTES; bytes <= last; bytes += bytes / (bytes % 3 == 0 ? 3 : 2)) {
        builder->task.bytes = bytes;
        add(builder);
    }
}

static void add_core_pairs(Builder *builder) {
    uint32_t *const cores = builder->task.cores;
    /* With one core, the probe gets one pair to refuse. */
    for (cores[1] = 1; cores[1] < MAX(builder->shape->cores, 2); cores[1]++) {
        for (cores[0] = 0; cores[0] < cores[1]; cores[0]++) {
            json_t *const facts = add(builder)->facts;
            json_put_integer(facts, "from_core", cores[0]);
            json_put_integer(facts, "to_core", cores[1]);
        }
    }
}

static void add_idle_states(Builder *builder) {
    Label name = {{0}};
    for (uint32_t i = 0; idle_state_name(i, &name) || i == 0; i++) {
        TEXT_SET(builder->task.target, "%s", name.text);
        add(builder);
    }
}

static End nvlink_peer(const Report *report, End gpu) {
    for (End peer = 0; gpu != HOST && peer < (End)report->device_count; peer++) {
        if (peer != gpu && device_reaches(&report->devices[gpu], &report->devices[peer], API_CUDA) &&
            nvlink_limit(report, gpu, peer) != 0) {
            return peer;
        }
    }
    return HOST;
}

static void add_row(Builder *builder) {
    switch (row_at(builder->task.row)->each) {
    case EACH_SIZE:
        add_curve(builder);
        break;
    case EACH_CORE_PAIR:
        add_core_pairs(builder);
        break;
    case EACH_IDLE_STATE:
        add_idle_states(builder);
        break;
    case EACH_NVLINK_PEER:
        builder->task.peer = nvlink_peer(builder->errands->report, builder->task.device);
        json_put_text(add(builder)->facts, "peer",
                      builder->task.peer != HOST ? end_name(builder->task.peer).text : NULL);
        break;
    default:
        add(builder);
    }
}

/* The rows of one section that have an `index`-th target; rows with no targets count as having one. */
static bool add_rows(Builder *builder, Section section, size_t index, End gpu) {
    bool any = false;
    for (uint32_t i = 0; i < row_count(); i++) {
        const Row *const row = row_at(i);
        const TextList *const targets = targets_of(builder->request, row->each);
        /* Loopback comes before the servers, as their baseline. */
        const size_t blanks = targets->count == 0 || row->each == EACH_SERVER;
        if (row->section == section && index < blanks + targets->count && is_wanted(builder->request, row)) {
            builder->task = (Task){.test = TEST_LATENCY, .row = i, .device = gpu, .peer = HOST};
            TEXT_SET(builder->task.target, "%s", index < blanks ? "" : targets->items[index - blanks]);
            add_row(builder);
            any = true;
        }
    }
    return any;
}

void plan_ladder(Errands *errands, const CpuLayout *shape, const LatencyOptions *request,
                 bool gpus_are_named) {
    Builder builder = {.errands = errands, .shape = shape, .request = request};
    /* Target by target, so that rows share one scratch file or connection. */
    for (Section section = 0; section < SECTION_GPU; section++) {
        for (size_t index = 0; add_rows(&builder, section, index, HOST); index++) {
        }
    }
    End gpus[DEVICE_MAX] = {HOST};
    const size_t count = errands_choose_gpus(errands->report, gpus_are_named, gpus);
    for (size_t i = 0; i < MAX(count, 1); i++) {
        add_rows(&builder, SECTION_GPU, 0, gpus[i]);
    }
}

static const Row *row_of(const Reading *reading) {
    size_t i = 0;
    while (strcmp(row_at(i)->name, reading->name) != 0) {
        i++;
    }
    return row_at(i);
}

/* Fails the derived reading if that one has no figure. */
static const Reading *find_source(const Report *report, Reading *derived, const char *name) {
    const Reading *source = report->readings;
    while (strcmp(source->name, name) != 0 || source->device != derived->device) {
        source++;
    }
    if (!reading_is_ok(source)) {
        Error error;
        error_set(&error, CAUSE_UNSUPPORTED, "%s", source->reason);
        reading_fail(derived, &error);
    }
    return source;
}

static void derive(const Report *report, Reading *reading) {
    const Row *const row = row_of(reading);
    const Reading *const from = find_source(report, reading, row->from);
    const Reading *const minus = row->minus != NULL ? find_source(report, reading, row->minus) : NULL;
    const double value = from->summary.median - (minus != NULL ? minus->summary.median : 0);
    if (value <= 0) {
        Error error;
        error_set(&error, CAUSE_UNSUPPORTED,
                  "%s took no longer than %s; a virtual machine's topology may be fiction", row->from,
                  minus != NULL ? row->minus : "nothing");
        reading_fail(reading, &error);
    } else if (reading_is_ok(reading)) {
        reading->summary.median = value;
        reading->cycles = from->cycles * value / from->summary.median;
        json_put_text(reading->facts, "detail",
                      minus != NULL ? label("%s less %s", row->from, row->minus).text
                                    : label("the cycles of %s", row->from).text);
    }
}

typedef struct {
    const char *option, *value;
    Each each; /* EACH_MACHINE for --only */
} Wish;

static bool serves(const Reading *reading, const Wish *wish) {
    const Row *const row = row_of(reading);
    if (wish->each == EACH_MACHINE) {
        return names_row(wish->value, row);
    }
    return row->each == wish->each &&
           (wish->value[0] == '\0' || strcmp(reading_text(reading, "target"), wish->value) == 0);
}

/* A fault or an interrupt has a finding of its own. */
static void report_if_unmet(Report *report, Wish wish) {
    const Reading *first = NULL;
    for (const Reading *reading = report->readings; reading < report->readings + report->reading_count;
         reading++) {
        if (serves(reading, &wish)) {
            if (reading->cause != CAUSE_UNSUPPORTED && reading->cause != CAUSE_NO_ROOM) {
                return;
            }
            first = first != NULL ? first : reading;
        }
    }
    if (first != NULL) {
        report_add_finding(report, FINDING_NOT_POSSIBLE, HOST, HOST,
                           "Nothing that --%s%s%.200s asked for could be measured: %s.", wish.option,
                           wish.value[0] != '\0' ? " " : "", wish.value, first->reason);
    }
}

void ladder_conclude(const LatencyOptions *request, Report *report) {
    for (size_t i = 0; i < report->reading_count; i++) {
        if (report->readings[i].derived && reading_is_ok(&report->readings[i])) {
            derive(report, &report->readings[i]);
        }
    }
    const size_t before = report->finding_count;
    for (size_t k = 0; k < COUNT_OF(target_options); k++) {
        const TextList *const targets = targets_of(request, target_options[k].each);
        for (size_t i = 0; i < targets->count; i++) {
            report_if_unmet(report,
                            (Wish){target_options[k].option, targets->items[i], target_options[k].each});
        }
    }
    if (request->cores) {
        report_if_unmet(report, (Wish){"cores", "", EACH_CORE_PAIR});
    }
    for (size_t i = 0, found = report->finding_count; found == before && i < request->only.count; i++) {
        report_if_unmet(report, (Wish){"only", request->only.items[i], EACH_MACHINE});
    }
}
