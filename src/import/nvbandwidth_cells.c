/* What the cells of each nvbandwidth test mean. */
#include "import/nvbandwidth.h"
#include "import/scan.h"

#include <math.h>
#include <string.h>

#define DEFAULT_BYTES (512 * MIB)
#define CHASE_BYTES (2 * MIB)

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
};

const NvTest *nv_test_named(const char *name) {
    FOR_EACH(test, tests, COUNT_OF(tests)) {
        const char *rest = name;
        /* A SUM line's key goes on after the suffix. */
        if (take(&rest, test->stem) &&
            (test->shape == NV_LOCAL ? *rest == '\0' : take(&rest, "_ce") || take(&rest, "_sm"))) {
            return test;
        }
    }
    return NULL;
}

static Flow flow_of(const NvTest *test, NvPart part, Endpoint row, Endpoint column) {
    Endpoint initiator = column;
    Endpoint other = test->shape == NV_LOCAL ? column : HOST;
    if (nv_is_square(test)) {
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

void nv_add_matrix(Importer *importer, const char *name, NvPart part, const PrintedMatrix *matrix) {
    const NvTest *const test = nv_test_named(name);
    const bool adds_nothing = part == PART_TOTAL && importer->nvbandwidth.has_one_way;
    importer->nvbandwidth.has_one_way = part < PART_TOTAL;
    const bool is_chase = test->shape == NV_HOST_CHASE || test->shape == NV_PEER_CHASE;
    const uint64_t bytes = importer->nvbandwidth.bytes != 0 ? importer->nvbandwidth.bytes : DEFAULT_BYTES;
    Path path = {.mode = {.api = API_CUDA,
                          .metric = is_chase ? METRIC_CHASE_TIME : METRIC_RATE,
                          .method = strstr(name, "_sm") != NULL ? METHOD_KERNEL : METHOD_ENGINE,
                          .traffic = test->traffic},
                 .bytes = is_chase ? CHASE_BYTES : bytes};
    for (uint32_t row = 0; row < (nv_is_square(test) ? matrix->rows : 1) && !adds_nothing; row++) {
        for (uint32_t column = 0; column < matrix->columns; column++) {
            const double value = cell_at(matrix, row, column);
            importer_device(importer, column);
            if (!isnan(value) && !(nv_is_square(test) && row == column)) {
                path.flow = flow_of(test, part, gpu_endpoint(row), gpu_endpoint(column));
                add_cell(importer, &path, nv_is_square(test) ? part : PART_PLAIN, value);
            }
        }
    }
}
