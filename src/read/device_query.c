/* deviceQuery's description of each GPU. */
#include "read/fields.h"
#include "read/scan.h"
#include "read/sheet.h"

#define TOOL "deviceQuery"

static void read_banner(Sheet *sheet, const char **at) {
    (void)at;
    sheet_credit(sheet, TOOL);
    sheet->queried_gpu = HOST;
}

static void read_count(Sheet *sheet, const char **at) {
    uint64_t count = 0;
    if (take_integer(at, &count) && take(at, "CUDA Capable device")) {
        for (uint64_t ordinal = 0; ordinal < MIN(count, DEVICE_MAX + 1); ordinal++) {
            sheet_device(sheet, ordinal);
        }
    }
}

static void read_device(Sheet *sheet, const char **at) {
    const char *next = *at;
    uint64_t ordinal = 0;
    if (!take_integer(&next, &ordinal) || !take(&next, ": \"")) {
        return;
    }
    const Phrase name = take_phrase(&next, (const char *const[]){"\"", NULL});
    if (take(&next, "\"") && sheet_device(sheet, ordinal) != NULL) {
        sheet_credit(sheet, TOOL);
        sheet_identify(sheet, ordinal, name.text, "");
        sheet->queried_gpu = (End)ordinal;
        sheet->describes_devices = true;
        *at = next;
    }
}

static Device *queried(const Sheet *sheet) {
    return sheet->queried_gpu != HOST ? &sheet->report->devices[sheet->queried_gpu] : NULL;
}

static void read_version(Sheet *sheet, const char **at) {
    double version = 0;
    if (take_figure(at, 1, &version)) {
        sheet->report->sources[API_CUDA].tried = true;
        TEXT_SET(sheet->report->sources[API_CUDA].version, "%.1f", version);
    }
}

static void read_memory(Sheet *sheet, const char **at) {
    uint64_t rounded = 0;
    uint64_t bytes = 0;
    if (queried(sheet) != NULL && take_integer(at, &rounded) && take(at, "MBytes (") &&
        take_integer(at, &bytes) && take(at, "bytes")) {
        queried(sheet)->memory_bytes = bytes;
    }
}

static void read_memory_limit(Sheet *sheet, const char **at) {
    uint64_t megahertz = 0;
    uint64_t bits = 0;
    if (queried(sheet) != NULL && take_integer(at, &megahertz) && (take(at, "Mhz") || take(at, "MHz")) &&
        take(at, "Memory Bus Width:") && take_integer(at, &bits) && take(at, "-bit")) {
        /* Two transfers a clock. */
        const double limit = 2e6 * (double)megahertz * (double)bits / 8 / GIGA;
        queried(sheet)->memory_limit = figure_is_plausible(limit) ? limit : 0;
    }
}

static void read_cache(Sheet *sheet, const char **at) {
    uint64_t bytes = 0;
    if (queried(sheet) != NULL && take_integer(at, &bytes) && take(at, "bytes")) {
        queried(sheet)->cache_bytes = bytes;
    }
}

static void read_integrated(Sheet *sheet, const char **at) {
    if (queried(sheet) != NULL && take(at, "Yes")) {
        queried(sheet)->integrated = true;
        queried(sheet)->memory_limit = 0; /* the clock that such a GPU gives is not its memory's */
    }
}

static void read_address(Sheet *sheet, const char **at) {
    uint64_t domain = 0;
    uint64_t bus = 0;
    uint64_t slot = 0;
    if (queried(sheet) != NULL && take_integer(at, &domain) && take(at, "/") && take_integer(at, &bus) &&
        take(at, "/") && take_integer(at, &slot)) {
        sheet_identify(sheet, (uint64_t)sheet->queried_gpu, "",
                       pci_address((uint32_t)domain, (uint32_t)bus, (uint32_t)slot, 0).text);
    }
}

static bool take_named_gpu(const char **at, uint64_t *ordinal) {
    take_phrase(at, (const char *const[]){"(GPU", NULL});
    return take(at, "(GPU") && take_integer(at, ordinal) && take(at, ")");
}

static void read_access(Sheet *sheet, const char **at) {
    const char *next = *at;
    uint64_t ordinal = 0;
    uint64_t peer = 0;
    if (take_named_gpu(&next, &ordinal) && take(&next, "->") && take_named_gpu(&next, &peer) &&
        (comes_next(next, ": Yes") || comes_next(next, ": No"))) {
        sheet_set_access(sheet, ordinal, peer, comes_next(next, ": Yes"));
        *at = next;
    }
}

const Cue device_query_cues[] = {
    {"CUDA Device Query", read_banner},
    {"Detected", read_count},
    {"Device", read_device},
    {"CUDA Driver Version / Runtime Version", read_version},
    {"Total amount of global memory:", read_memory},
    {"Memory Clock rate:", read_memory_limit},
    {"L2 Cache Size:", read_cache},
    {"Integrated GPU sharing Host Memory:", read_integrated},
    {"Device PCI Domain ID / Bus ID / location ID:", read_address},
    {"Peer access from", read_access},
    {0},
};
