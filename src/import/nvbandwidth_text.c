/* nvbandwidth's text. */
#include "import/nvbandwidth.h"
#include "import/scan.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define TOOL "nvbandwidth"
/* Up to version 0.6, the default buffer was smaller. */
#define OLD_DEFAULT_BYTES (64 * MIB)
#define LAST_OLD_MINOR 6
#define BUFFER_MIB_MAX MIB

/* Only a pasted command line shows a buffer size that the user chose. */
static void read_command(Importer *importer, const char **at) {
    const char *rest = *at - strlen("-");
    const Phrase options = take_phrase(&rest, (const char *const[]){TOOL, NULL});
    for (const char *next = options.text; (next = strchr(next, '-')) != NULL; next++) {
        const char *value = next;
        uint64_t mib = 0;
        if ((take(&value, "--bufferSize=") || take(&value, "--bufferSize") || take(&value, "-b")) &&
            take_integer(&value, &mib) && mib <= BUFFER_MIB_MAX) {
            importer->nvbandwidth.asked_bytes = importer->nvbandwidth.bytes = mib * MIB;
        }
    }
}

void nv_begin_run(Importer *importer, const char **at) {
    const bool is_old = take(at, "v0.") && strtol(*at, NULL, 10) <= LAST_OLD_MINOR;
    const uint64_t asked = importer->nvbandwidth.asked_bytes;
    memset(&importer->nvbandwidth, 0, sizeof importer->nvbandwidth);
    importer->nvbandwidth.bytes = asked != 0 ? asked : is_old ? OLD_DEFAULT_BYTES : 0;
    importer_add_origin(importer, TOOL);
}

bool nv_take_device(Importer *importer, const char **at, bool needs_address) {
    static const char *const stops[] = {"(0000", "Device ", "Running ", "Waiv", NULL};
    const char *next = *at;
    uint64_t ordinal = 0;
    if (!take_integer(&next, &ordinal) || !take(&next, ":")) {
        return false;
    }
    const Phrase name = take_phrase(&next, stops);
    const char *end = next;
    uint32_t domain = 0;
    uint32_t bus = 0;
    uint32_t slot = 0;
    const bool has_address = take(&end, "(") && take_hex(&end, &domain) && take(&end, ":") &&
                             take_hex(&end, &bus) && take(&end, ":") && take_hex(&end, &slot) &&
                             take(&end, ")");
    if (needs_address && !has_address) {
        return false;
    }
    importer_identify(importer, ordinal, name.text,
                      has_address ? pci_address(domain, bus, slot, 0).text : "");
    *at = has_address ? end : next;
    return true;
}

static void read_addressed_device(Importer *importer, const char **at) {
    nv_take_device(importer, at, true);
}

/* The driver's release, the host's name from version 0.8 on, then the devices. */
static void read_machine(Importer *importer, const char **at) {
    const char *next = *at + strspn(*at, " \n");
    next += take(&next, "unknown") ? 0 : strspn(next, "0123456789.");
    const Phrase host = take_phrase(&next, (const char *const[]){"Device 0:", NULL});
    if (!comes_next(next, "Device 0:") || strchr(host.text, ' ') != NULL ||
        strstr(importer->report->origin, TOOL) == NULL) {
        return;
    }
    importer_name_host(importer, host.text);
    while (take(&next, "Device") && nv_take_device(importer, &next, false)) {
        *at = next;
    }
}

static void read_running(Importer *importer, const char **at) {
    const char *next = *at;
    const Label name = take_identifier(&next);
    if (strchr(name.text, '_') != NULL && *next == '.') {
        importer->nvbandwidth.running = name;
        importer->nvbandwidth.awaits_matrix = nv_test_named(name.text) != NULL;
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
    const NvTest *const test = nv_test_named(is_named ? name.text : guess);
    name = is_named ? name : label("%s", guess);
    const bool shows_totals = !is_named && test != NULL && nv_is_square(test) && matrix.rows == 1 &&
                              cell_at(&matrix, 0, 0) > CELL_MIN;
    importer_add_origin(importer, TOOL);
    if (name.text[0] == '\0') {
        importer_refuse(importer,
                        "a two-way nvbandwidth matrix does not tell which way it shows; include its "
                        "'Running' or 'SUM' line");
    } else if (test == NULL || shows_totals) {
        importer->left_out = NV_LEFT_OUT;
    } else if (matrix.rows == 0 || (nv_is_square(test) && matrix.rows < matrix.columns)) {
        importer_refuse(importer, "the nvbandwidth matrix of %s %s", name.text,
                        matrix_describe_gap(&matrix).text);
    } else {
        nv_add_matrix(importer, name.text, part, &matrix);
    }
    importer->nvbandwidth.awaits_matrix = false;
    if (part >= PART_TOTAL) {
        importer->nvbandwidth.running = (Label){{0}};
    }
    free(matrix.cells);
}

static void read_copy_heading(Importer *importer, const char **at) {
    static const char *const methods[] = {"CE", "SM"};
    static const char *const rows[] = {"CPU(row)", "GPU(row)"};
    static const char *const arrows[] = {"<->", "->", "<-"};
    static const char *const words[] = {"Read1", "Read2", "Total", "Write1", "Write2", "batch"};
    static const NvPart parts[] = {PART_TO_ROW,    PART_TO_COLUMN, PART_TOTAL, PART_TO_ROW,
                                   PART_TO_COLUMN, PART_PLAIN,     PART_PLAIN};
    static const char *const stems[2][3] = {
        {"", "host_to_device_memcpy", "device_to_host_memcpy"},
        {"", "device_to_device_memcpy_read", "device_to_device_memcpy_write"}};
    const char *next = *at;
    const size_t method = take_one_of(&next, methods, COUNT_OF(methods));
    const size_t row = take_one_of(&next, rows, COUNT_OF(rows));
    const size_t arrow = take_one_of(&next, arrows, COUNT_OF(arrows));
    if (method == COUNT_OF(methods) || row == COUNT_OF(rows) || arrow == COUNT_OF(arrows) ||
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
    read_matrix(importer, at, part,
                stem[0] != '\0' ? label("%s_%s", stem, method == 0 ? "ce" : "sm").text : "");
}

static void read_local(Importer *importer, const char **at) {
    read_matrix(importer, at, PART_PLAIN, "device_local_copy");
}

static void read_host_chase(Importer *importer, const char **at) {
    read_matrix(importer, at, PART_PLAIN, "host_device_latency_sm");
}

static void read_peer_chase(Importer *importer, const char **at) {
    read_matrix(importer, at, PART_PLAIN, "device_to_device_latency_sm");
}

const Matcher nvbandwidth_matchers[] = {
    {"nvbandwidth -", read_command},
    {"nvbandwidth Version:", nv_begin_run},
    {"Driver Version:", read_machine},
    {"Device", read_addressed_device},
    {"Running", read_running},
    {"Waiv", read_waiver},
    {"memcpy", read_copy_heading},
    {"memcpy local GPU(column) bandwidth (GB/s)", read_local},
    {"memory latency SM CPU(row) <-> GPU(column) (ns)", read_host_chase},
    {"Device to Device Latency SM GPU(row) <-> GPU(column) (ns)", read_peer_chase},
    {0},
};
