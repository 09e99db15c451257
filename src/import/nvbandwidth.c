/* nvbandwidth: what the cells of each test mean, then the reader of its text, then that of its JSON. */
#include "import/importer.h"
#include "import/matrix.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define TOOL "nvbandwidth"
/* Up to version 0.6, the default buffer was smaller. */
#define OLD_DEFAULT_BYTES (64 * MIB)
#define LAST_OLD_MINOR 6
#define DEFAULT_BYTES (512 * MIB)
#define CHASE_BYTES (2 * MIB)
#define BUFFER_MIB_MAX MIB
/* Beyond any rate or latency. */
#define CELL_MAX 1e12
#define LEFT_OUT "its nvbandwidth tests show only totals, or are of a kind that is not read"

typedef enum {
    NV_HOST,
    NV_HOST_CHASE,
    NV_LOCAL,
    NV_LOCAL_READ,
    NV_LOCAL_WRITE,
    NV_PEER, /* square, like the next */
    NV_PEER_CHASE
} NvShape;

typedef struct {
    const char *stem; /* its name without _ce, _sm or _tma */
    NvShape shape;
    Traffic traffic;
    bool inward; /* the data moves toward the GPU that moves it */
} NvTest;

/* Which matrix of a two-way test between GPUs; version 0.4 had only the plain one. */
typedef enum { PART_TO_ROW, PART_TO_COLUMN, PART_TOTAL, PART_PLAIN } NvPart;

static const NvTest tests[] = {
    {"host_to_device_memcpy", NV_HOST, TRAFFIC_ALONE, true},
    {"device_to_host_memcpy", NV_HOST, TRAFFIC_ALONE, false},
    {"host_to_device_bidirectional_memcpy", NV_HOST, TRAFFIC_DUPLEX, true},
    {"device_to_host_bidirectional_memcpy", NV_HOST, TRAFFIC_DUPLEX, false},
    {"host_to_all_memcpy", NV_HOST, TRAFFIC_ALL, true},
    {"all_to_host_memcpy", NV_HOST, TRAFFIC_ALL, false},
    {"host_to_all_batch_memcpy", NV_HOST, TRAFFIC_ALL, true},
    {"all_to_host_batch_memcpy", NV_HOST, TRAFFIC_ALL, false},
    {"host_to_all_bidirectional_memcpy", NV_HOST, TRAFFIC_ALL_DUPLEX, true},
    {"all_to_host_bidirectional_memcpy", NV_HOST, TRAFFIC_ALL_DUPLEX, false},
    {"device_to_device_memcpy_read", NV_PEER, TRAFFIC_ALONE, true},
    {"device_to_device_memcpy_write", NV_PEER, TRAFFIC_ALONE, false},
    {"device_to_device_bidirectional_memcpy_read", NV_PEER, TRAFFIC_DUPLEX, true},
    {"device_to_device_bidirectional_memcpy_write", NV_PEER, TRAFFIC_DUPLEX, false},
    {"host_device_latency", NV_HOST_CHASE, TRAFFIC_ALONE, true},
    {"device_to_device_latency", NV_PEER_CHASE, TRAFFIC_ALONE, true},
    {"device_local_copy", NV_LOCAL, TRAFFIC_ALONE, true},
    {"device_local_read", NV_LOCAL_READ, TRAFFIC_ALONE, true},
    {"device_local_write", NV_LOCAL_WRITE, TRAFFIC_ALONE, true},
};

/* How each method shows in a heading, and at the end of a name. */
static const char *const units[METHOD_COUNT] = {"CE", "SM", "TMA"};
static const char *const suffixes[METHOD_COUNT] = {"_ce", "_sm", "_tma"};

static bool is_square(const NvTest *test) {
    return test->shape >= NV_PEER;
}

/* NULL for a test that shows only totals, or that is not known. */
static const NvTest *test_named(const char *name) {
    FOR_EACH(test, tests, COUNT_OF(tests)) {
        const char *rest = name;
        take(&rest, "multinode_");
        /* A SUM line's key goes on after the suffix. */
        if (take(&rest, test->stem) && ((test->shape == NV_LOCAL && *rest == '\0') ||
                                        take_one_of(&rest, suffixes, METHOD_COUNT) < METHOD_COUNT)) {
            return test;
        }
    }
    return NULL;
}

static Flow flow_of(const NvTest *test, NvPart part, Endpoint row, Endpoint column) {
    Endpoint initiator = column;
    Endpoint other = test->shape == NV_HOST || test->shape == NV_HOST_CHASE ? HOST : column;
    if (is_square(test)) {
        const bool column_moves = part == (test->inward ? PART_TO_COLUMN : PART_TO_ROW);
        initiator = column_moves ? column : row;
        other = column_moves ? row : column;
    }
    return plain_copy(test->inward ? other : initiator, test->inward ? initiator : other, initiator, 0).flow;
}

static void add_cell(Importer *importer, const Path *path, NvPart part, double value) {
    if (flow_kind(&path->flow) == PATH_PEER) {
        const Flow *const flow = &path->flow;
        const Endpoint peer = same_endpoint(flow->initiator, flow->from) ? flow->to : flow->from;
        importer_set_access(importer, flow->initiator.index, peer.index, true);
    }
    if (part == PART_TOTAL) {
        importer_add_halves(importer, path, value);
    } else if (path->mode.traffic == TRAFFIC_DUPLEX && path->mode.method == METHOD_KERNEL &&
               flow_touches_host(&path->flow)) {
        /* One kernel moves both ways in step, and the cell is half of their total. */
        importer_add_halves(importer, path, 2 * value);
    } else {
        importer_add(importer, path, value, NAN);
    }
}

/* All but the flow, which is each cell's own. */
static Path path_of(const Importer *importer, const char *name) {
    const NvTest *const test = test_named(name);
    const bool is_chase = test->shape == NV_HOST_CHASE || test->shape == NV_PEER_CHASE;
    const uint64_t bytes = importer->nvbandwidth.bytes != 0 ? importer->nvbandwidth.bytes : DEFAULT_BYTES;
    Path path = {.mode = {.api = API_CUDA,
                          .metric = is_chase ? METRIC_CHASE_TIME : METRIC_RATE,
                          .operation = test->shape == NV_LOCAL_READ    ? OPERATION_READ
                                       : test->shape == NV_LOCAL_WRITE ? OPERATION_WRITE
                                                                       : OPERATION_COPY,
                          .traffic = test->traffic},
                 .bytes = is_chase ? CHASE_BYTES : bytes};
    for (Method method = 0; method < METHOD_COUNT; method++) {
        path.mode.method = strstr(name, suffixes[method]) != NULL ? method : path.mode.method;
    }
    return path;
}

static void add_matrix(Importer *importer, const char *name, NvPart part, const PrintedMatrix *matrix) {
    const NvTest *const test = test_named(name);
    const bool adds_nothing = part == PART_TOTAL && importer->nvbandwidth.has_one_way;
    importer->nvbandwidth.has_one_way = part < PART_TOTAL;
    Path path = path_of(importer, name);
    for (uint32_t row = 0; row < (is_square(test) ? matrix->rows : 1) && !adds_nothing; row++) {
        for (uint32_t column = 0; column < matrix->columns; column++) {
            const double value = cell_at(matrix, row, column);
            importer_device(importer, column);
            if (!isnan(value) && !(is_square(test) && row == column)) {
                path.flow = flow_of(test, part, gpu_endpoint(row), gpu_endpoint(column));
                add_cell(importer, &path, is_square(test) ? part : PART_PLAIN, value);
            }
        }
    }
}

/* Only a pasted command line shows a buffer size that the user chose. */
static void read_command(Importer *importer, const char **at) {
    const char *rest = *at - strlen("-");
    const Phrase options = take_phrase(&rest, STOPS(TOOL));
    for (const char *next = options.text; (next = strchr(next, '-')) != NULL; next++) {
        const char *value = next;
        uint64_t mib = 0;
        if ((take(&value, "--bufferSize=") || take(&value, "--bufferSize") || take(&value, "-b")) &&
            take_fields(&value, "%u", &mib) && mib <= BUFFER_MIB_MAX) {
            importer->nvbandwidth.asked_bytes = importer->nvbandwidth.bytes = mib * MIB;
        }
    }
}

/* Begins a run of the version that `at` names. */
static void begin_run(Importer *importer, const char **at) {
    const bool is_old = take(at, "v0.") && strtol(*at, NULL, 10) <= LAST_OLD_MINOR;
    const uint64_t asked = importer->nvbandwidth.asked_bytes;
    memset(&importer->nvbandwidth, 0, sizeof importer->nvbandwidth);
    importer->nvbandwidth.bytes = asked != 0 ? asked : is_old ? OLD_DEFAULT_BYTES : 0;
    importer_add_origin(importer, TOOL);
}

/* "0: NAME (PCI)" */
static bool take_device(Importer *importer, const char **at, bool needs_address) {
    static const char *const stops[] = {"(0000", "Device ", "Running ", "Waiv", NULL};
    const char *next = *at;
    uint64_t ordinal = 0;
    if (!take_fields(&next, "%u:", &ordinal)) {
        return false;
    }
    const Phrase name = take_phrase(&next, stops);
    uint32_t domain = 0;
    uint32_t bus = 0;
    uint32_t slot = 0;
    const bool has_address = take_fields(&next, "(%x:%x:%x)", &domain, &bus, &slot);
    if (needs_address && !has_address) {
        return false;
    }
    importer_identify(importer, ordinal, name.text,
                      has_address ? pci_address(domain, bus, slot, 0).text : "");
    *at = next;
    return true;
}

static void read_addressed_device(Importer *importer, const char **at) {
    take_device(importer, at, true);
}

/* "N (HOST): device D: NAME (PCI)". The matrices of a run on several hosts are by process. */
static void read_process(Importer *importer, const char **at) {
    const char *next = *at;
    uint64_t process = 0;
    uint64_t ordinal = 0;
    Phrase host;
    PciAddress address;
    if (!take_fields(&next, "%u (%s): device %u:", &process, &host, &ordinal)) {
        return;
    }
    const Phrase name = take_phrase(&next, STOPS("(0000"));
    if (take(&next, "(") && take_address(&next, &address) && importer_device(importer, process) != NULL) {
        importer_identify(importer, process, name.text, address.text);
        text_assign(&importer->report->devices[process].host, "%s", host.text);
        *at = next;
    }
}

/* The driver's release, the host's name from version 0.8 on, then the devices. */
static void read_machine(Importer *importer, const char **at) {
    const char *next = *at + strspn(*at, " \n");
    next += take(&next, "unknown") ? 0 : strspn(next, "0123456789.");
    const Phrase host = take_phrase(&next, STOPS("Device 0:"));
    if (!comes_next(next, "Device 0:") || strchr(host.text, ' ') != NULL ||
        strstr(importer->report->origin, TOOL) == NULL) {
        return;
    }
    importer_name_host(importer, host.text);
    while (take(&next, "Device") && take_device(importer, &next, false)) {
        *at = next;
    }
}

static void read_running(Importer *importer, const char **at) {
    const char *next = *at;
    const Label name = take_identifier(&next);
    if (strchr(name.text, '_') != NULL && *next == '.') {
        importer->nvbandwidth.running = name;
        importer->nvbandwidth.awaits_matrix = test_named(name.text) != NULL;
        importer->nvbandwidth.has_one_way = false;
        *at = next;
    }
}

static void read_waiver(Importer *importer, const char **at) {
    (void)at;
    importer->nvbandwidth.awaits_matrix = false;
}

/* The test is named by the SUM line, else by the Running line, else by `guess`, which the heading suggests.
 * That is empty where the heading could mean several things. */
static void read_matrix(Importer *importer, const char **at, NvPart part, const char *guess) {
    const PrintedMatrix matrix = take_matrix(at, CELLS_FIGURES);
    const char *next = *at;
    Label name = take(&next, "SUM") || take(&next, "&&&& PERF") ? take_identifier(&next) : label("%s", "");
    if (name.text[0] == '\0' || *next == '\0') {
        name = importer->nvbandwidth.running;
    }
    const bool is_named = name.text[0] != '\0';
    const NvTest *const test = test_named(is_named ? name.text : guess);
    name = is_named ? name : label("%s", guess);
    const bool shows_totals =
        !is_named && test != NULL && is_square(test) && matrix.rows == 1 && cell_at(&matrix, 0, 0) > CELL_MIN;
    importer_add_origin(importer, TOOL);
    if (name.text[0] == '\0') {
        importer_refuse(importer,
                        "a two-way nvbandwidth matrix does not tell which way it shows; include its "
                        "'Running' or 'SUM' line");
    } else if (test == NULL || shows_totals) {
        importer->left_out = LEFT_OUT;
    } else if (matrix.rows == 0 || (is_square(test) && matrix.rows < matrix.columns)) {
        importer_refuse(importer, "the nvbandwidth matrix of %s %s", name.text,
                        matrix_describe_gap(&matrix).text);
    } else {
        add_matrix(importer, name.text, part, &matrix);
    }
    importer->nvbandwidth.awaits_matrix = false;
    if (part >= PART_TOTAL) {
        importer->nvbandwidth.running = (Label){{0}};
    }
    free(matrix.cells);
}

/* From version 0.10 on, these name their method. */
static void read_local_heading(Importer *importer, const char **at, const char *next, size_t method) {
    const char *const operation = take(&next, "read-only")    ? "read"
                                  : take(&next, "write-only") ? "write"
                                                              : "copy";
    if (take(&next, "bandwidth (GB/s)")) {
        *at = next;
        read_matrix(importer, at, PART_PLAIN, label("device_local_%s%s", operation, suffixes[method]).text);
    }
}

static void read_copy_heading(Importer *importer, const char **at) {
    static const char *const rows[] = {"CPU(row)", "GPU(row)"};
    static const char *const arrows[] = {"<->", "->", "<-"};
    static const char *const words[] = {"Read1", "Read2", "Total", "Write1", "Write2", "batch"};
    static const NvPart parts[] = {PART_TO_ROW,    PART_TO_COLUMN, PART_TOTAL, PART_TO_ROW,
                                   PART_TO_COLUMN, PART_PLAIN,     PART_PLAIN};
    static const char *const stems[2][3] = {
        {"", "host_to_device_memcpy", "device_to_host_memcpy"},
        {"", "device_to_device_memcpy_read", "device_to_device_memcpy_write"}};
    const char *next = *at;
    const size_t method = take_one_of(&next, units, METHOD_COUNT);
    if (method < METHOD_COUNT && take(&next, "local GPU(column)")) {
        read_local_heading(importer, at, next, method);
        return;
    }
    const size_t row = take_one_of(&next, rows, COUNT_OF(rows));
    const size_t arrow = take_one_of(&next, arrows, COUNT_OF(arrows));
    if (method == METHOD_COUNT || row == COUNT_OF(rows) || arrow == COUNT_OF(arrows) ||
        !take(&next, "GPU(column)")) {
        return;
    }
    const bool writes = comes_next(next, "Write");
    const bool is_batch = comes_next(next, "batch");
    const NvPart part = parts[take_one_of(&next, words, COUNT_OF(words))];
    if (!take(&next, "bandwidth (GB/s)")) {
        return;
    }
    const char *stem = stems[row][arrow];
    if (part != PART_PLAIN) {
        stem = writes ? "device_to_device_bidirectional_memcpy_write"
                      : "device_to_device_bidirectional_memcpy_read";
    } else if (is_batch) {
        stem = strcmp(arrows[arrow], "->") == 0 ? "host_to_all_memcpy" : "all_to_host_memcpy";
    }
    *at = next;
    read_matrix(importer, at, part, stem[0] != '\0' ? label("%s%s", stem, suffixes[method]).text : "");
}

static void read_plain_matrix(Importer *importer, const char **at) {
    read_matrix(importer, at, PART_PLAIN,
                importer->variant == NV_LOCAL ? "device_local_copy" : "host_device_latency_sm");
}

static void read_peer_latency_heading(Importer *importer, const char **at) {
    const char *next = *at;
    const size_t method = take_one_of(&next, units, METHOD_COUNT);
    if (method < METHOD_COUNT && take(&next, "GPU(row) <-> GPU(column) (ns)")) {
        *at = next;
        read_matrix(importer, at, PART_PLAIN, label("device_to_device_latency%s", suffixes[method]).text);
    }
}

/* "NAME/GPUr/GPUc FIGURE UNIT", one cell of --format perf. */
static void read_perf_cell(Importer *importer, const char **at) {
    const char *next = *at;
    const Label name = take_identifier(&next);
    uint64_t row = 0;
    uint64_t column = 0;
    double value = 0;
    if (!take_fields(&next, "/GPU%u/GPU%u", &row, &column) || !take_number(&next, &value) ||
        !(take(&next, "+GB/s") || take(&next, "-ns"))) {
        return;
    }
    *at = next;
    importer_add_origin(importer, TOOL);
    const NvTest *const test = test_named(name.text);
    /* The first of a two-way test's three matrices has every flow. A name must say that it is that one. */
    const bool has_parts = test != NULL && test->shape == NV_PEER && test->traffic == TRAFFIC_DUPLEX;
    if (test == NULL ||
        (has_parts && strstr(name.text, "_read1") == NULL && strstr(name.text, "_write1") == NULL)) {
        importer->left_out = LEFT_OUT;
    } else if (importer_device(importer, MAX(row, column)) != NULL && !(is_square(test) && row == column)) {
        const NvPart part = has_parts ? PART_TO_ROW : PART_PLAIN;
        Path path = path_of(importer, name.text);
        path.flow = flow_of(test, part, gpu_endpoint((uint32_t)row), gpu_endpoint((uint32_t)column));
        add_cell(importer, &path, part, MAX(value, CELL_MIN));
    }
}

const Matcher nvbandwidth_matchers[] = {
    {"nvbandwidth -", .read = read_command},
    {"nvbandwidth Version:", .read = begin_run},
    {"Driver Version:", .read = read_machine},
    {"Device", .read = read_addressed_device},
    {"Process", .read = read_process},
    {"Running", .read = read_running},
    {"Waiv", .read = read_waiver},
    {"memcpy", .read = read_copy_heading},
    {"memcpy local GPU(column) bandwidth (GB/s)", read_plain_matrix, .variant = NV_LOCAL},
    {"memory latency SM CPU(row) <-> GPU(column) (ns)", read_plain_matrix, .variant = NV_HOST_CHASE},
    {"Device to Device Latency", .read = read_peer_latency_heading},
    {"&&&& PERF nvbandwidth/", .read = read_perf_cell},
    {0},
};

static void read_devices(Importer *importer, const json_t *list) {
    for (size_t i = 0; i < json_array_size(list); i++) {
        const char *at = json_string_value(json_array_get(list, i));
        if (at != NULL && take_device(importer, &at, false) && take(&at, ": (")) {
            importer_name_host(importer, take_phrase(&at, STOPS(")")).text);
        }
    }
}

static bool read_cell(const json_t *value, double *cell) {
    const char *const text = json_string_value(value);
    char *end = NULL;
    if (text != NULL && strcmp(text, "N/A") == 0) {
        *cell = NAN;
        return true;
    }
    const double number = text != NULL ? strtod(text, &end) : json_number_value(value);
    *cell = MAX(number, CELL_MIN);
    return (text != NULL ? end != text && *end == '\0' : json_is_number(value)) && number >= 0 &&
           number < CELL_MAX;
}

/* Fills in the cells from the rows that start at `first`. */
static bool read_cells(const json_t *rows, size_t first, const PrintedMatrix *matrix) {
    for (uint32_t row = 0; row < matrix->rows; row++) {
        const json_t *const cells = json_array_get(rows, first + row);
        for (uint32_t column = 0; column < matrix->columns; column++) {
            if (json_array_size(cells) != matrix->columns ||
                !read_cell(json_array_get(cells, column), &matrix->cells[row * matrix->columns + column])) {
                return false;
            }
        }
    }
    return true;
}

static bool read_matrices(Importer *importer, const char *name, const json_t *testcase) {
    const NvTest *const test = test_named(name);
    const json_t *const rows = json_object_get(testcase, "bandwidth_matrix");
    const size_t columns = json_array_size(json_array_get(rows, 0));
    const size_t height = is_square(test) ? columns : 1;
    /* A two-way test stacks its three matrices. */
    const bool has_parts = test->shape == NV_PEER && test->traffic == TRAFFIC_DUPLEX;
    const size_t count = has_parts && json_array_size(rows) == 3 * height ? 3 : 1;
    if (columns == 0 || columns > DEVICE_MAX || json_array_size(rows) != count * height) {
        return false;
    }
    const NvPart only_part =
        strstr(json_get_text(testcase, "bandwidth_description"), "Total") != NULL ? PART_TOTAL : PART_PLAIN;
    const PrintedMatrix matrix = {(uint32_t)height, (uint32_t)columns,
                                  allocate(height * columns, sizeof(double))};
    size_t done = 0;
    for (; done < count && read_cells(rows, done * height, &matrix); done++) {
        add_matrix(importer, name, count == 1 ? only_part : (NvPart)done, &matrix);
    }
    free(matrix.cells);
    return done == count;
}

void nv_read_json(Importer *importer, const json_t *document) {
    const char *version = json_get_text(document, "version");
    begin_run(importer, &version);
    read_devices(importer, json_object_get(document, "GPU Device list"));
    const json_t *const testcases = json_object_get(document, "testcases");
    Label unfinished = {{0}};
    for (size_t i = 0; i < json_array_size(testcases); i++) {
        const json_t *const testcase = json_array_get(testcases, i);
        const char *at = json_get_text(testcase, "name");
        const Label name = take_identifier(&at);
        const char *const status = json_get_text(testcase, "status");
        const bool has_matrix = json_object_get(testcase, "bandwidth_matrix") != NULL;
        if (strcmp(status, "Error") == 0 || strcmp(status, "Running") == 0) {
            unfinished = name;
        }
        if (!has_matrix && strcmp(status, "Passed") != 0) {
            continue;
        }
        if (test_named(name.text) == NULL) {
            importer->left_out = LEFT_OUT;
        } else if (!read_matrices(importer, name.text, testcase)) {
            importer_refuse(importer, "the nvbandwidth matrix of %s is cut off or damaged", name.text);
        }
    }
    const char *const outer_text = importer->text;
    importer->nvbandwidth.running = unfinished;
    importer->text = json_get_text(document, "error");
    importer_scan(importer, importer->text, (const Matcher *const[]){failure_matchers, NULL});
    if (unfinished.text[0] != '\0' && !importer_has_failure(importer)) {
        importer_add_failure(importer, CAUSE_FAILED, 0, label("%s ended in an error", unfinished.text).text);
    }
    importer->text = outer_text;
    importer->nvbandwidth.running = (Label){{0}};
}
