/* A matrix with a column for each GPU, as nvbandwidth and p2pBandwidthLatencyTest print it. */
#pragma once

#include "model/device.h"

/* A cell of 0.00 is a path that barely moves, which must not go missing: it counts as the most it can be. */
#define CELL_MIN 0.005

typedef struct {
    End rows, columns;
    double *cells; /* NAN for N/A */
} Matrix;

typedef enum { CELLS_FIGURES, CELLS_FLAGS } CellKind;

/* Takes the column numbers and as many whole rows as follow; none if a row is too long. Free `cells`. */
Matrix take_matrix(const char **at, CellKind kind);

static inline double matrix_cell(const Matrix *matrix, End row, End column) {
    return matrix->cells[row * matrix->columns + column];
}

/* For a message about a matrix that has fewer rows than it should. */
Label matrix_describe_gap(const Matrix *matrix);
