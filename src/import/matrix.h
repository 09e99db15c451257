/* A matrix with a column for each GPU, as nvbandwidth and p2pBandwidthLatencyTest print it. */
#pragma once

#include "model/device.h"

/* A cell of 0.00 is a very slow path, not a missing one. It counts as the largest figure that rounds to it.
 */
#define CELL_MIN 0.005

typedef struct {
    uint32_t rows, columns;
    double *cells; /* NAN for N/A */
} PrintedMatrix;

typedef enum { CELLS_FIGURES, CELLS_FLAGS, CELLS_OUTCOMES /* 1 for PASS and 0 for FAIL */ } CellKind;

/* Takes the column numbers and as many whole rows as follow; none if a row is too long. Free `cells`. */
PrintedMatrix take_matrix(const char **at, CellKind kind);

static inline double cell_at(const PrintedMatrix *matrix, uint32_t row, uint32_t column) {
    return matrix->cells[row * matrix->columns + column];
}

/* For a message about a matrix that has fewer rows than it should. */
Label matrix_describe_gap(const PrintedMatrix *matrix);
