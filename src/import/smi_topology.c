/* The matrix of `nvidia-smi topo -m`: how many NVLinks join each pair, and which NICs are beside which GPU.
 */
#include "import/smi_readings.h"

#include <ctype.h>

/* More than any host has ports. */
#define NIC_COLUMNS_MAX 64

typedef struct {
    Endpoint gpu;
    bool is_read;
    uint64_t best, sum; /* of its NVLinks to each peer */
} TopologyRow;

typedef struct {
    TopologyRow rows[DEVICE_MAX];
    size_t gpus; /* columns; 0 before a heading */
    Label nics[NIC_COLUMNS_MAX];
    Endpoint beside[NIC_COLUMNS_MAX];
    size_t nic_count;
} TopologyMatrix;

typedef enum {
    CELL_PIX,
    CELL_PXB,
    CELL_SELF,
    CELL_PHB,
    CELL_NODE,
    CELL_SYS,
    CELL_SOC,
    CELL_NVLINK
} TopologyCell;

static bool take_cell(const char **at, TopologyCell *cell, uint64_t *links) {
    static const char *const names[CELL_NVLINK] = {"PIX", "PXB", "X", "PHB", "NODE", "SYS", "SOC"};
    const char *next = *at;
    *links = 0;
    *cell = (TopologyCell)take_one_of(&next, names, CELL_NVLINK);
    /* A cell that ends the text may be cut off. */
    if ((*cell == CELL_NVLINK &&
         !(take_fields(&next, "NV%u", links) && *next != '\0' && *links <= NVLINK_MAX)) ||
        isalnum((unsigned char)*next)) {
        return false;
    }
    *at = next;
    return true;
}

/* Of two matrices the worse counts, but not one without any NVLink, which `topo -mp` prints. */
static void keep_nvlinks(Report *listed, const TopologyMatrix *topology) {
    bool had_nvlinks = false;
    bool has_nvlinks = false;
    FOR_EACH_DEVICE(device, listed) {
        had_nvlinks |= device->status.nvlinks_to_best_peer.value > 0;
    }
    FOR_EACH(row, topology->rows, DEVICE_MAX) {
        has_nvlinks |= row->best > 0;
    }
    FOR_EACH(row, topology->rows, has_nvlinks || !had_nvlinks ? DEVICE_MAX : 0) {
        DeviceStatus *const status = row->is_read ? &report_device(listed, row->gpu)->status : NULL;
        if (status != NULL && !(had_nvlinks && IS_KNOWN(status->nvlinks_to_all_peers) &&
                                status->nvlinks_to_all_peers.value < row->sum)) {
            status->nvlinks_to_best_peer = count_fact(true, row->best);
            status->nvlinks_to_all_peers = count_fact(true, row->sum);
        }
    }
}

static void end_topology(Importer *importer, const TopologyMatrix *topology) {
    keep_nvlinks(&importer->listed.report, topology);
    for (size_t i = 0; i < topology->nic_count; i++) {
        const bool is_named = text_after(topology->nics[i].text, "NIC") == NULL;
        Nic *const nic =
            is_named && is_gpu(topology->beside[i]) ? listed_nic(importer, topology->nics[i].text) : NULL;
        if (nic != NULL) {
            nic->near = topology->beside[i];
            nic->beside_gpu = true;
        }
    }
}

static void read_heading(Importer *importer, const char **at) {
    TopologyMatrix *const topology = importer->state;
    TopologyMatrix heading = {.gpus = 1};
    uint64_t number = 0;
    while (take_fields(at, "GPU%u", &number) && number == heading.gpus) {
        heading.gpus++;
    }
    while (heading.nic_count < NIC_COLUMNS_MAX && (comes_next(*at, "NIC") || comes_next(*at, "mlx"))) {
        heading.beside[heading.nic_count] = NO_ENDPOINT;
        heading.nics[heading.nic_count++] = take_identifier(at);
    }
    if (comes_next(*at, "CPU Affinity")) {
        end_topology(importer, topology);
        *topology = heading;
    }
}

static void read_row(Importer *importer, const char **at, uint64_t index) {
    TopologyMatrix *const topology = importer->state;
    TopologyCell cells[DEVICE_MAX + NIC_COLUMNS_MAX];
    size_t count = 0;
    uint64_t links = 0;
    uint64_t best = 0;
    uint64_t sum = 0;
    for (; count < COUNT_OF(cells) && take_cell(at, &cells[count], &links); count++) {
        best = MAX(best, links);
        sum += links;
    }
    /* The sums of a row that is cut off would be low. */
    if (index >= count || cells[index] != CELL_SELF || count < topology->gpus ||
        (topology->gpus == 0 && **at == '\0')) {
        return;
    }
    importer_add_origin(importer, SMI);
    Device *const device =
        listed_gpu(importer, &(GpuKey){.index = count_fact(true, index), .sighting = SEEN_BY_DRIVER});
    if (device == NULL) {
        return;
    }
    topology->rows[index] = (TopologyRow){device->id, true, best, sum};
    cite(&importer->listed.report, device->id, TOPIC_NVLINKS, importer_source(importer), -(double)GIGA);
    for (size_t i = 0; i < topology->nic_count && topology->gpus + i < count; i++) {
        if (cells[topology->gpus + i] <= CELL_PXB && !is_gpu(topology->beside[i])) {
            topology->beside[i] = device->id;
        }
    }
}

static void read_gpu(Importer *importer, const char **at) {
    uint64_t index = 0;
    uint64_t links = 0;
    TopologyCell cell = CELL_SELF;
    if (!isdigit((unsigned char)**at) || !take_fields(at, "%u", &index)) {
        return;
    }
    const char *next = *at;
    if (take_cell(&next, &cell, &links)) {
        read_row(importer, at, index);
    } else if (index == 0) {
        read_heading(importer, at);
    }
}

/* "0: mlx5_0" */
static void read_legend(Importer *importer, const char **at) {
    TopologyMatrix *const topology = importer->state;
    uint64_t index = 0;
    if (take_fields(at, "%u:", &index) && index < topology->nic_count) {
        const Label name = take_identifier(at);
        topology->nics[index] = name.text[0] != '\0' && **at != '\0' ? name : topology->nics[index];
    }
}

void read_smi_topology(Importer *importer, const char *text) {
    static const Matcher matchers[] = {{"GPU", .read = read_gpu}, {"NIC", .read = read_legend}, {0}};
    TopologyMatrix topology = {0};
    importer_scan_with(importer, text, matchers, &topology);
    end_topology(importer, &topology);
}
