/* Shared by the readers of nvbandwidth's text and JSON. */
#pragma once

#include "import/importer.h"
#include "import/matrix.h"

#define NV_LEFT_OUT "its nvbandwidth tests show only totals, or are of a kind that is not read"

typedef enum {
    NV_HOST,
    NV_HOST_CHASE,
    NV_LOCAL,
    NV_PEER, /* square, like the next */
    NV_PEER_CHASE
} NvShape;

typedef struct {
    const char *stem; /* its name without _ce or _sm */
    NvShape shape;
    Traffic traffic;
    bool inward; /* the data moves toward the GPU that moves it */
} NvTest;

/* Which matrix of a two-way test between GPUs; version 0.4 had only the plain one. */
typedef enum { PART_TO_ROW, PART_TO_COLUMN, PART_TOTAL, PART_PLAIN } NvPart;

/* nvbandwidth_cells.c */

/* NULL for a test that shows only totals, or that is not known. */
const NvTest *nv_test_named(const char *name);
void nv_add_matrix(Importer *importer, const char *name, NvPart part, const PrintedMatrix *matrix);

static inline bool nv_is_square(const NvTest *test) {
    return test->shape >= NV_PEER;
}

/* nvbandwidth_text.c */

/* Begins a run of the version that `at` names. */
void nv_begin_run(Importer *importer, const char **at);

/* "0: NAME (PCI)" */
bool nv_take_device(Importer *importer, const char **at, bool needs_address);

/* nvbandwidth_json.c: the object under the key "nvbandwidth". */
void nv_read_json(Importer *importer, const json_t *document);
