#include "import/matrix.h"

#include "import/scan.h"

#include <math.h>
#include <string.h>

#define CELL_DECIMALS 2

static bool take_label(const char **at, uint32_t wanted) {
    const char *next = *at;
    uint64_t number = 0;
    if (!take_fields(&next, "%u", &number) || number != wanted) {
        return false;
    }
    *at = next;
    return true;
}

static bool take_cell(const char **at, CellKind kind, double *cell) {
    if (kind == CELLS_FLAGS) {
        *cell = take_label(at, 1);
        return *cell != 0 || take_label(at, 0);
    }
    if (take(at, "N/A")) {
        *cell = NAN;
        return true;
    }
    if (kind == CELLS_OUTCOMES) {
        *cell = take(at, "PASS");
        return *cell != 0 || take(at, "FAIL");
    }
    if (!take_figure(at, CELL_DECIMALS, cell)) {
        return false;
    }
    *cell = MAX(*cell, CELL_MIN);
    return true;
}

static bool has_cell_left_on_line(const char *at) {
    double cell = 0;
    return at[strspn(at, " ")] != '\n' && take_cell(&at, CELLS_FIGURES, &cell);
}

PrintedMatrix take_matrix(const char **at, CellKind kind) {
    PrintedMatrix matrix = {0};
    while (matrix.columns < DEVICE_MAX && take_label(at, matrix.columns)) {
        matrix.columns++;
    }
    size_t count = 0;
    while (matrix.rows < matrix.columns && take_label(at, matrix.rows)) {
        for (uint32_t column = 0; column < matrix.columns; column++) {
            if (!take_cell(at, kind, APPEND(matrix.cells, count))) {
                return matrix;
            }
        }
        if (has_cell_left_on_line(*at)) {
            matrix.rows = 0;
            break;
        }
        matrix.rows++;
    }
    return matrix;
}

Label matrix_describe_gap(const PrintedMatrix *matrix) {
    return matrix->columns == 0
               ? label("is cut off or damaged: its column numbers are missing")
               : label("is cut off or damaged: row %u does not have %u figure%s such as 12.34", matrix->rows,
                       matrix->columns, plural(matrix->columns));
}
