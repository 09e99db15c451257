/* nvbandwidth's JSON. */
#include "import/failures.h"
#include "import/nvbandwidth.h"
#include "import/scan.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Beyond any rate or latency. */
#define CELL_MAX 1e12

static void read_devices(Importer *importer, const json_t *list) {
    for (size_t i = 0; i < json_array_size(list); i++) {
        const char *at = json_string_value(json_array_get(list, i));
        if (at != NULL && nv_take_device(importer, &at, false) && take(&at, ": (")) {
            importer_name_host(importer, take_phrase(&at, (const char *const[]){")", NULL}).text);
        }
    }
}

static bool read_cell(const json_t *value, double *cell) {
    const char *const text = json_string_value(value);
    char *end = NULL;
    if (text != NULL && strcmp(text, "N/A") == 0) {
        *cell = NAN;
        return true;
    }
    const double number = text != NULL ? strtod(text, &end) : json_number_value(value);
    *cell = MAX(number, CELL_MIN);
    return (text != NULL ? end != text && *end == '\0' : json_is_number(value)) && number >= 0 &&
           number < CELL_MAX;
}

/* Fills in the cells from the rows that start at `first`. */
static bool read_cells(const json_t *rows, size_t first, const PrintedMatrix *matrix) {
    for (uint32_t row = 0; row < matrix->rows; row++) {
        const json_t *const cells = json_array_get(rows, first + row);
        for (uint32_t column = 0; column < matrix->columns; column++) {
            if (json_array_size(cells) != matrix->columns ||
                !read_cell(json_array_get(cells, column), &matrix->cells[row * matrix->columns + column])) {
                return false;
            }
        }
    }
    return true;
}

static bool read_matrices(Importer *importer, const char *name, const json_t *testcase) {
    const NvTest *const test = nv_test_named(name);
    const json_t *const rows = json_object_get(testcase, "bandwidth_matrix");
    const size_t columns = json_array_size(json_array_get(rows, 0));
    const size_t height = nv_is_square(test) ? columns : 1;
    /* A two-way test stacks its three matrices. */
    const bool has_parts = test->shape == NV_PEER && test->traffic == TRAFFIC_DUPLEX;
    const size_t count = has_parts && json_array_size(rows) == 3 * height ? 3 : 1;
    if (columns == 0 || columns > DEVICE_MAX || json_array_size(rows) != count * height) {
        return false;
    }
    const NvPart only_part =
        strstr(json_get_text(testcase, "bandwidth_description"), "Total") != NULL ? PART_TOTAL : PART_PLAIN;
    const PrintedMatrix matrix = {(uint32_t)height, (uint32_t)columns,
                                  allocate(height * columns, sizeof(double))};
    size_t done = 0;
    for (; done < count && read_cells(rows, done * height, &matrix); done++) {
        nv_add_matrix(importer, name, count == 1 ? only_part : (NvPart)done, &matrix);
    }
    free(matrix.cells);
    return done == count;
}

void nv_read_json(Importer *importer, const json_t *document) {
    const char *version = json_get_text(document, "version");
    nv_begin_run(importer, &version);
    read_devices(importer, json_object_get(document, "GPU Device list"));
    const json_t *const testcases = json_object_get(document, "testcases");
    Label unfinished = {{0}};
    for (size_t i = 0; i < json_array_size(testcases); i++) {
        const json_t *const testcase = json_array_get(testcases, i);
        const char *at = json_get_text(testcase, "name");
        const Label name = take_identifier(&at);
        const char *const status = json_get_text(testcase, "status");
        const bool has_matrix = json_object_get(testcase, "bandwidth_matrix") != NULL;
        if (strcmp(status, "Error") == 0 || strcmp(status, "Running") == 0) {
            unfinished = name;
        }
        if (!has_matrix && strcmp(status, "Passed") != 0) {
            continue;
        }
        if (nv_test_named(name.text) == NULL) {
            importer->left_out = NV_LEFT_OUT;
        } else if (!read_matrices(importer, name.text, testcase)) {
            importer_refuse(importer, "the nvbandwidth matrix of %s is cut off or damaged", name.text);
        }
    }
    const char *const outer_text = importer->text;
    importer->nvbandwidth.running = unfinished;
    importer->text = json_get_text(document, "error");
    importer_scan(importer, importer->text, (const Matcher *const[]){failure_matchers, NULL});
    if (unfinished.text[0] != '\0' && !failure_is_known(importer)) {
        failure_add(importer, CAUSE_FAILED, 0, label("%s ended in an error", unfinished.text).text);
    }
    importer->text = outer_text;
    importer->nvbandwidth.running = (Label){{0}};
}
