/* The matrices of rocm-bandwidth-test, whose rows and columns are CPUs and GPUs alike. */
#include "import/importer.h"
#include "import/matrix.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define TOOL "rocm-bandwidth-test"
/* The size at which it measures its peaks. */
#define DEFAULT_BYTES (64 * MIB)

typedef struct {
    Endpoint ends[DEVICE_MAX]; /* by the tool's number */
    size_t count, gpus;
} Agents;

enum { ONE_WAY, BOTH_WAYS };

static bool is_cpu(const char *name) {
    static const char *const signs[] = {"Intel", "EPYC", "Ryzen", "Processor", "CPU", "POWER", "Neoverse"};
    bool found = false;
    FOR_EACH(sign, signs, COUNT_OF(signs)) {
        found = found || strstr(name, *sign) != NULL;
    }
    return found;
}

/* "2,  AMD Instinct MI210,  GPU-06c9d21390bc2e70,  05:0.0", in which older versions end at the name. */
static void read_agent(Importer *importer, const char **at) {
    Agents *const agents = importer->state;
    uint64_t number = 0;
    if (!take_fields(at, "%u,", &number) || number >= DEVICE_MAX ||
        (number != 0 && number != agents->count)) {
        return;
    }
    const Phrase name = take_phrase(at, STOPS(",", "Device", "Inter-Device"));
    Phrase uuid;
    uint32_t bus = 0;
    uint32_t slot = 0;
    take_fields(at, ", GPU-%s,", &uuid);
    take(at, ",");
    const bool has_address = take_fields(at, "%x:%x.", &bus, &slot) && bus <= UINT8_MAX && slot < 32;
    agents->gpus = number == 0 ? 0 : agents->gpus;
    agents->count = number + 1;
    agents->ends[number] = has_address || !is_cpu(name.text) ? gpu_endpoint(agents->gpus++) : HOST;
    Device *const device =
        is_gpu(agents->ends[number]) ? importer_device(importer, agents->ends[number].index) : NULL;
    if (device != NULL) {
        device->nvidia = false;
        device->ordinal.of[API_CUDA] = NO_ORDINAL;
        device->ordinal.of[API_ROCM] = (Ordinal)device->id.index;
        importer_identify(importer, device->id.index, name.text,
                          has_address ? pci_address(0, bus, slot, 0).text : "");
    }
}

static PrintedMatrix take_square(Importer *importer, const char **at, CellKind kind) {
    const Agents *const agents = importer->state;
    take(at, "D/D");
    PrintedMatrix matrix = take_matrix(at, kind);
    importer_add_origin(importer, TOOL);
    if (matrix.rows == 0 || matrix.rows < matrix.columns) {
        importer_refuse(importer, "a matrix of " TOOL " %s", matrix_describe_gap(&matrix).text);
    } else if (matrix.columns != agents->count) {
        importer_refuse(importer,
                        "a matrix of " TOOL " does not tell CPUs from GPUs; include its 'Device:' lines");
    }
    matrix.rows = importer->error->cause == CAUSE_NONE ? matrix.rows : 0;
    return matrix;
}

static Path path_of(Endpoint from, Endpoint to) {
    Path path = plain_copy(from, to, is_gpu(from) ? from : to, DEFAULT_BYTES);
    path.mode.api = API_ROCM;
    return path;
}

static void read_rates(Importer *importer, const char **at) {
    const Agents *const agents = importer->state;
    const bool both_ways = importer->variant == BOTH_WAYS;
    const PrintedMatrix matrix = take_square(importer, at, CELLS_FIGURES);
    for (uint32_t row = 0; row < matrix.rows; row++) {
        for (uint32_t column = 0; column < matrix.columns; column++) {
            const Endpoint from = agents->ends[row];
            const Endpoint to = agents->ends[column];
            Path path = path_of(from, to);
            double value = cell_at(&matrix, row, column);
            /* Each CPU has a row of its own. The nearest speaks for the host, so it stands in for the others.
             */
            for (uint32_t other = 0; other < matrix.rows && is_host(from) != is_host(to); other++) {
                const double near =
                    is_host(from) ? cell_at(&matrix, other, column) : cell_at(&matrix, row, other);
                value = is_host(agents->ends[other]) ? fmax(value, near) : value;
            }
            if (isnan(value) || (is_host(from) && is_host(to)) || (both_ways && row == column)) {
                continue;
            }
            path.mode.traffic = both_ways ? TRAFFIC_DUPLEX : TRAFFIC_ALONE;
            if (both_ways) {
                importer_add_halves(importer, &path, value);
            } else {
                /* Within a GPU, the tool counts both the read and the write. */
                importer_add(importer, &path, row == column ? value / 2 : value, NAN);
            }
        }
    }
    free(matrix.cells);
}

static void read_validation(Importer *importer, const char **at) {
    const Agents *const agents = importer->state;
    const PrintedMatrix matrix = take_square(importer, at, CELLS_OUTCOMES);
    for (uint32_t i = 0; i < matrix.rows * matrix.columns; i++) {
        const Endpoint from = agents->ends[i / matrix.columns];
        const Endpoint to = agents->ends[i % matrix.columns];
        const Path path = path_of(from, to);
        if (matrix.cells[i] == 0 && (is_gpu(from) || is_gpu(to)) && importer_count_figure(importer) &&
            importer_find_result(importer, label("wrong %s", flow_name(&path.flow).text).text) == NULL) {
            Error error;
            error_set(&error, CAUSE_CORRUPT, TOOL " found that it did not arrive as sent");
            result_fail(&report_add_transfer(importer->report, &path)->base, &error);
            cite(importer->report, path.flow.initiator, TOPIC_GPU, importer_source(importer), 1);
        }
    }
    if (matrix.rows > 0) {
        importer_add_message(importer, FINDING_UNKNOWN, NO_ENDPOINT, TOOL " checked the data of its copies.");
    }
    free(matrix.cells);
}

void read_rocm_bandwidth(Importer *importer, const char *text) {
    static const Matcher matchers[] = {
        {"RocmBandwidthTest", .origin = TOOL},
        {"Device:", .read = read_agent},
        {"Unidirectional copy peak bandwidth GB/s", read_rates, .variant = ONE_WAY},
        {"Unidirectional peak bandwidth GB/s", read_rates, .variant = ONE_WAY},
        {"Bidirectional copy peak bandwidth GB/s", read_rates, .variant = BOTH_WAYS},
        {"Bdirectional copy peak bandwidth GB/s", read_rates, .variant = BOTH_WAYS},
        {"Bdirectional peak bandwidth GB/s", read_rates, .variant = BOTH_WAYS},
        {"Data Path Validation", .read = read_validation},
        {0},
    };
    importer_scan_with(importer, text, matchers, &(Agents){0});
}
