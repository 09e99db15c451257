/* deviceQuery's description of each GPU. */
#include "import/importer.h"

#define TOOL "deviceQuery"

static void read_banner(Importer *importer, const char **at) {
    (void)at;
    importer->queried_gpu = NO_ENDPOINT;
}

static void read_count(Importer *importer, const char **at) {
    uint64_t count = 0;
    if (take_fields(at, "%u CUDA Capable device", &count)) {
        for (uint64_t ordinal = 0; ordinal < MIN(count, DEVICE_MAX + 1); ordinal++) {
            importer_device(importer, ordinal);
        }
    }
}

static void read_device(Importer *importer, const char **at) {
    uint64_t ordinal = 0;
    Phrase name;
    if (take_fields(at, "%u: \"%s\"", &ordinal, &name) && importer_device(importer, ordinal) != NULL) {
        importer_add_origin(importer, TOOL);
        importer_identify(importer, ordinal, name.text, "");
        importer->queried_gpu = gpu_endpoint(ordinal);
        importer->describes_devices = true;
    }
}

static Device *queried(const Importer *importer) {
    return is_gpu(importer->queried_gpu) ? report_device(importer->report, importer->queried_gpu) : NULL;
}

static void read_version(Importer *importer, const char **at) {
    double version = 0;
    if (take_figure(at, 1, &version)) {
        importer->report->sources[API_CUDA].tried = true;
        text_assign(&importer->report->sources[API_CUDA].version, "%.1f", version);
    }
}

static void read_memory(Importer *importer, const char **at) {
    uint64_t rounded = 0;
    uint64_t bytes = 0;
    if (queried(importer) != NULL && take_fields(at, "%u MBytes (%u bytes", &rounded, &bytes)) {
        queried(importer)->memory_bytes = bytes;
    }
}

static void read_memory_limit(Importer *importer, const char **at) {
    uint64_t megahertz = 0;
    uint64_t bits = 0;
    if (queried(importer) != NULL && take_fields(at, "%u", &megahertz) &&
        (take(at, "Mhz") || take(at, "MHz")) && take_fields(at, "Memory Bus Width: %u-bit", &bits)) {
        /* Two transfers a clock. */
        const double limit = 2e6 * (double)megahertz * (double)bits / 8 / GIGA;
        queried(importer)->memory_limit = figure_is_plausible(limit) ? limit : 0;
    }
}

static void read_cache(Importer *importer, const char **at) {
    uint64_t bytes = 0;
    if (queried(importer) != NULL && take_fields(at, "%u bytes", &bytes)) {
        queried(importer)->cache_bytes = bytes;
    }
}

static void read_integrated(Importer *importer, const char **at) {
    if (queried(importer) != NULL && take(at, "Yes")) {
        queried(importer)->integrated = true;
        queried(importer)->memory_limit = 0; /* the clock that such a GPU gives is not its memory's */
    }
}

static void read_address(Importer *importer, const char **at) {
    uint64_t domain = 0;
    uint64_t bus = 0;
    uint64_t slot = 0;
    if (queried(importer) != NULL && take_fields(at, "%u / %u / %u", &domain, &bus, &slot)) {
        importer_identify(importer, importer->queried_gpu.index, "",
                          pci_address((uint32_t)domain, (uint32_t)bus, (uint32_t)slot, 0).text);
    }
}

static void read_access(Importer *importer, const char **at) {
    Phrase name;
    uint64_t ordinal = 0;
    uint64_t peer = 0;
    if (take_fields(at, "%s(GPU%u) -> %s(GPU%u) :", &name, &ordinal, &name, &peer) &&
        (comes_next(*at, "Yes") || comes_next(*at, "No"))) {
        importer_set_access(importer, ordinal, peer, comes_next(*at, "Yes"));
    }
}

const Matcher device_query_matchers[] = {
    {"CUDA Device Query", read_banner, .origin = TOOL},
    {"Detected", .read = read_count},
    {"Device", .read = read_device},
    {"CUDA Driver Version / Runtime Version", .read = read_version},
    {"Total amount of global memory:", .read = read_memory},
    {"Memory Clock rate:", .read = read_memory_limit},
    {"L2 Cache Size:", .read = read_cache},
    {"Integrated GPU sharing Host Memory:", .read = read_integrated},
    {"Device PCI Domain ID / Bus ID / location ID:", .read = read_address},
    {"Peer access from", .read = read_access},
    {0},
};
