/* p2pBandwidthLatencyTest's matrices. */
#include "import/importer.h"
#include "import/matrix.h"

#include <math.h>
#include <stdlib.h>

#define TOOL "p2pBandwidthLatencyTest"
#define DEFAULT_BYTES 160000000
#define LATENCY_BYTES 16
#define NS_PER_US 1e3

enum { ONE_WAY, BOTH_WAYS, LATENCY };

typedef struct {
    Metric metric;
    bool both_ways, enabled, reads;
} P2pSection;

static void read_device(Importer *importer, const char **at) {
    uint64_t ordinal = 0;
    uint32_t bus = 0;
    uint32_t slot = 0;
    uint32_t domain = 0;
    Phrase name;
    if (take_fields(at, "%u, %s, pciBusID: %x, pciDeviceID: %x, pciDomainID: %x", &ordinal, &name, &bus,
                    &slot, &domain)) {
        importer_identify(importer, ordinal, name.text, pci_address(domain, bus, slot, 0).text);
    }
}

static void read_access(Importer *importer, const char **at) {
    uint64_t ordinal = 0;
    uint64_t peer = 0;
    if (take_fields(at, "%u CAN", &ordinal)) {
        const bool has_access = !take(at, "NOT");
        if (take_fields(at, "Access Peer Device=%u", &peer)) {
            importer_set_access(importer, ordinal, peer, has_access);
        }
    }
}

/* The matrix has no rows if the input is refused. */
static PrintedMatrix take_square(Importer *importer, const char **at, CellKind kind, const char *title) {
    /* Markdown drops the backslash, and JSON doubles it. */
    static const char *const corners[] = {"D\\D", "D\\\\D", "DD", "GPU", "CPU"};
    take_one_of(at, corners, COUNT_OF(corners));
    PrintedMatrix matrix = take_matrix(at, kind);
    importer_add_origin(importer, TOOL);
    if (matrix.rows == 0 || matrix.rows < matrix.columns) {
        importer_refuse(importer, TOOL "'s %s matrix %s", title,
                        kind == CELLS_FLAGS ? "is cut off or damaged" : matrix_describe_gap(&matrix).text);
        matrix.rows = 0;
    }
    return matrix;
}

static void read_connectivity(Importer *importer, const char **at) {
    const PrintedMatrix matrix = take_square(importer, at, CELLS_FLAGS, "connectivity");
    for (uint32_t row = 0; row < matrix.rows; row++) {
        for (uint32_t column = 0; column < matrix.columns; column++) {
            importer_set_access(importer, row, column, cell_at(&matrix, row, column) != 0);
        }
    }
    free(matrix.cells);
}

static void add_cell(Importer *importer, const P2pSection *section, uint32_t row, uint32_t column,
                     double value) {
    const bool is_rate = section->metric == METRIC_RATE;
    const bool pulls = section->reads || section->both_ways;
    Path path = plain_copy(gpu_endpoint(pulls ? column : row), gpu_endpoint(pulls ? row : column),
                           gpu_endpoint(row), is_rate ? DEFAULT_BYTES : LATENCY_BYTES);
    path.mode.metric = section->metric;
    path.mode.traffic = section->both_ways ? TRAFFIC_DUPLEX : TRAFFIC_ALONE;
    if (row != column && (!section->enabled || importer->denied[row][column])) {
        path.flow.route = ROUTE_STAGED;
    }
    if (!is_rate) {
        importer_add(importer, &path, value * NS_PER_US, NAN);
    } else if (!section->both_ways) {
        /* Within a GPU, the tool counts both the read and the write. */
        importer_add(importer, &path, row == column ? value / 2 : value, NAN);
    } else if (row != column) {
        importer_add_halves(importer, &path, value);
    }
}

static void read_figures(Importer *importer, const char **at, const P2pSection *section) {
    const Label title = label("P2P=%s %s", section->enabled ? "Enabled" : "Disabled",
                              section->metric != METRIC_RATE ? "latency"
                              : section->both_ways           ? "bidirectional"
                                                             : "unidirectional");
    const PrintedMatrix matrix = take_square(importer, at, CELLS_FIGURES, title.text);
    for (uint32_t row = 0; row < matrix.rows; row++) {
        for (uint32_t column = 0; column < matrix.columns; column++) {
            if (!isnan(cell_at(&matrix, row, column))) {
                add_cell(importer, section, row, column, cell_at(&matrix, row, column));
            }
        }
    }
    free(matrix.cells);
}

/* The rest of a title, after "P2P=". Older editions do not say "P2P Writes". */
static void read_section(Importer *importer, const char **at) {
    const bool is_rate = importer->variant != LATENCY;
    P2pSection section = {is_rate ? METRIC_RATE : METRIC_COPY_TIME,
                          .both_ways = importer->variant == BOTH_WAYS};
    section.enabled = take(at, "Enabled");
    if ((!section.enabled && !take(at, "Disabled")) || !take(at, is_rate ? "Bandwidth" : "Latency")) {
        return;
    }
    section.reads = !take(at, "(P2P Writes)") && take(at, "(P2P Reads)");
    if (!take(at, is_rate ? "Matrix (GB/s)" : "Matrix (us)")) {
        return;
    }
    read_figures(importer, at, &section);
    if (!is_rate && comes_next(*at, "CPU 0")) {
        section.metric = METRIC_QUEUE_TIME;
        read_figures(importer, at, &section);
    }
}

const Matcher p2p_test_matchers[] = {
    {"[P2P (Peer-to-Peer)", .origin = TOOL},
    {"Device:", .read = read_device},
    {"Device=", .read = read_access},
    {"P2P Connectivity Matrix", .read = read_connectivity},
    {"Unidirectional P2P=", read_section, .variant = ONE_WAY},
    {"Bidirectional P2P=", read_section, .variant = BOTH_WAYS},
    {"P2P=", read_section, .variant = LATENCY},
    {0},
};
