/* bandwidthTest's tables and CSV, in GB/s or in the older edition's MB/s. */
#include "import/importer.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#define TOOL "bandwidthTest"
/* The most that a figure printed as 0.0 can be. */
#define FIGURE_MIN 0.05

typedef enum { UP, DOWN, LOCAL, DIRECTION_COUNT } TableDirection;

typedef struct {
    TableDirection direction;
    Memory memory;
    uint64_t gpu_count;
    double unit; /* in GB/s */
} BandwidthTable;

static const char *const titles[DIRECTION_COUNT] = {"Host to Device", "Device to Host", "Device to Device"};

static void read_banner(Importer *importer, const char **at) {
    (void)at;
    importer->tested_gpu = gpu_endpoint(0);
}

static void read_selection(Importer *importer, const char **at) {
    const char *next = *at;
    uint64_t ordinal = 0;
    if (take_fields(&next, "Device %u", &ordinal) && importer_device(importer, ordinal) != NULL) {
        importer->tested_gpu = gpu_endpoint(ordinal);
    }
}

/* Other tools list devices in the same words, so a name counts only if bandwidthTest's text follows it. */
static void read_device(Importer *importer, const char **at) {
    static const char *const stops[] = {"Quick Mode",     "Range Mode", "Shmoo Mode", "Host to Device",
                                        "bandwidthTest-", "Device",     NULL};
    const char *next = *at;
    uint64_t ordinal = 0;
    if (!take_fields(&next, "%u:", &ordinal)) {
        return;
    }
    const Phrase name = take_phrase(&next, stops);
    const size_t sure_stops = COUNT_OF(stops) - 2; /* "Device" may also open the next of a list */
    const bool is_ours = comes_next(next, "Device to") || take_one_of(&next, stops, sure_stops) < sure_stops;
    if (is_ours && strpbrk(name.text, "\":") == NULL && importer_device(importer, ordinal) != NULL) {
        importer_identify(importer, ordinal, name.text, "");
        importer->tested_gpu = gpu_endpoint(ordinal);
    }
}

static bool take_unit(const char **at, BandwidthTable *table) {
    table->unit = comes_next(*at, "MB/s") ? (double)MIB / GIGA : 1;
    return take(at, "MB/s") || take(at, "GB/s");
}

static void add_figure(Importer *importer, const BandwidthTable *table, uint64_t bytes, double figure) {
    importer_add_origin(importer, TOOL);
    if (table->gpu_count != 1) {
        importer->left_out =
            "bandwidthTest --device=all adds up the rates of the GPUs; run it for each --device=N";
        return;
    }
    /* Small copies are rounded to zero on a sound link. */
    if (bytes == 0 || (figure == 0 && bytes < MIB)) {
        return;
    }
    const Endpoint gpu = importer->tested_gpu;
    const bool is_local = table->direction == LOCAL;
    Path path =
        plain_copy(table->direction == UP ? HOST : gpu, table->direction == DOWN ? HOST : gpu, gpu, bytes);
    path.mode.memory = is_local ? MEMORY_PINNED : table->memory;
    /* Within a GPU, the tool counts both the read and the write. */
    importer_add(importer, &path, MAX(figure, FIGURE_MIN) * table->unit / (is_local ? 2 : 1), NAN);
}

static bool take_table_heading(const char **at, BandwidthTable *table) {
    if (!take_fields(at, "%u Device(s)", &table->gpu_count)) {
        return false;
    }
    /* The second wording of each is CUDA 4's, which names no memory within a GPU. */
    if (take(at, "PAGEABLE Memory Transfers") || take(at, ", Paged memory")) {
        table->memory = MEMORY_PAGEABLE;
    } else if (!take(at, "PINNED Memory Transfers") && !take(at, ", Pinned memory") &&
               table->direction != LOCAL) {
        return false;
    }
    if ((take(at, "Write-Combined Memory Writes are Enabled") ||
         take(at, ", Write-Combined Memory Enabled")) &&
        table->memory == MEMORY_PINNED) {
        table->memory = MEMORY_WRITE_COMBINED;
    }
    return take(at, "Transfer Size (Bytes) Bandwidth(") && take_unit(at, table) && take(at, ")");
}

static bool take_rows(Importer *importer, const char **at, const BandwidthTable *table) {
    for (size_t rows = 0;; rows++) {
        const char *next = *at;
        uint64_t bytes = 0;
        double figure = 0;
        if (!take_fields(&next, "%u", &bytes)) {
            return rows > 0;
        }
        if (!take_figure(&next, 1, &figure)) {
            /* Prose may start with a number too, but words follow that. */
            next += strspn(next, " ");
            return rows > 0 && *next != '\0' && *next != '\n' && !isdigit((unsigned char)*next);
        }
        importer->place = next;
        add_figure(importer, table, bytes, figure);
        *at = next;
    }
}

static void read_table(Importer *importer, const char **at) {
    BandwidthTable table = {.direction = (TableDirection)importer->variant};
    const char next = (*at)[strspn(*at, " \n")];
    if (next != '\0' && !isdigit((unsigned char)next)) {
        return; /* prose */
    }
    if (!take_table_heading(at, &table) || !take_rows(importer, at, &table)) {
        importer_refuse(
            importer,
            "bandwidthTest's %s table is cut off or damaged: a row is a size and a figure such as 12.3",
            titles[table.direction]);
    }
}

static void read_csv_line(Importer *importer, const char **at) {
    static const char *const tags[DIRECTION_COUNT] = {"H2D", "D2H", "D2D"};
    BandwidthTable table = {.direction = (TableDirection)take_one_of(at, tags, DIRECTION_COUNT)};
    if (table.direction == DIRECTION_COUNT) {
        return;
    }
    if (take(at, "-Paged")) {
        table.memory = MEMORY_PAGEABLE;
    } else if (take(at, "-Pinned") && take(at, "-WriteCombined")) {
        table.memory = MEMORY_WRITE_COMBINED;
    }
    double figure = 0;
    double seconds = 0;
    uint64_t bytes = 0;
    if (take_fields(at, ", Bandwidth = %f", &figure) && take_unit(at, &table) && take(at, ", Time =") &&
        (take_figure(at, 1, &seconds) || take(at, "inf")) &&
        take_fields(at, "s , Size = %u bytes , NumDevsUsed = %u", &bytes, &table.gpu_count)) {
        add_figure(importer, &table, bytes, figure);
    } else {
        importer_refuse(importer, "a line of bandwidthTest's CSV (%s) is cut off or damaged",
                        tags[table.direction]);
    }
}

const Matcher bandwidth_test_matchers[] = {
    {"[CUDA Bandwidth Test]", read_banner, .origin = TOOL},
    {"Running on...", .read = read_selection},
    {"Device", .read = read_device},
    {"Host to Device Bandwidth,", read_table, .variant = UP},
    {"Device to Host Bandwidth,", read_table, .variant = DOWN},
    {"Device to Device Bandwidth,", read_table, .variant = LOCAL},
    {"bandwidthTest-", .read = read_csv_line},
    {0},
};
