/* The CSV of `nvidia-smi --query-gpu`. The names of its columns come from its header, or from the command
 * line. */
#include "import/smi_readings.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

/* More than nvidia-smi has fields. */
#define COLUMNS_MAX 256
/* Rows that do not say which GPU they are of each count as another. No machine has more. */
#define UNNUMBERED_ROWS_MAX 16
/* A sentence seldom has this many. */
#define PROSE_COMMAS_MAX 3
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._"

typedef struct {
    const char *name;
    SmiReading reading;
} Column;

/* A name that starts with an underscore stands for the end of one. */
static const Column columns[] = {
    {"index", SMI_INDEX},
    {"name", SMI_NAME},
    {"gpu_name", SMI_NAME},
    {"uuid", SMI_UUID},
    {"gpu_uuid", SMI_UUID},
    {"serial", SMI_SERIAL},
    {"gpu_serial", SMI_SERIAL},
    {"pci.bus_id", SMI_ADDRESS},
    {"gpu_bus_id", SMI_ADDRESS},
    {"vbios_version", SMI_VBIOS},
    {"platform.module_id", SMI_MODULE},
    {"display_active", SMI_DISPLAY},
    {"persistence_mode", SMI_PERSISTENCE},
    {"mig.mode.current", SMI_MIG},
    {"ecc.mode.current", SMI_ECC},
    {"gpu_recovery_action", SMI_RECOVERY},
    {"reset_status.reset_required", SMI_RECOVERY},
    {"reset_status.drain_and_reset_recommended", SMI_RECOVERY},
    {"pcie.link.gen.current", SMI_GENERATION},
    {"pcie.link.gen.gpucurrent", SMI_GENERATION},
    {"pcie.link.gen.max", SMI_GENERATION_MAX},
    {"pcie.link.gen.gpumax", SMI_GENERATION_OF_CARD},
    {"pcie.link.width.current", SMI_WIDTH},
    {"pcie.link.width.max", SMI_WIDTH_MAX},
    {"fan.speed", SMI_FAN},
    {"pstate", SMI_PERFORMANCE_STATE},
    {"utilization.gpu", SMI_UTILIZATION},
    {"memory.total", SMI_MEMORY_TOTAL},
    {"memory.used", SMI_MEMORY_USED},
    {"_reasons.active", SMI_REASONS},
    {"_reasons.gpu_idle", SMI_IDLE},
    {"_reasons.sw_power_cap", SMI_POWER_CAP},
    {"_reasons.hw_slowdown", SMI_HARDWARE},
    {"_reasons.hw_thermal_slowdown", SMI_HARDWARE_HEAT},
    {"_reasons.hw_power_brake_slowdown", SMI_POWER_BRAKE},
    {"_reasons.sw_thermal_slowdown", SMI_SOFTWARE_HEAT},
    {"ecc.errors.corrected.volatile.total", SMI_CORRECTED},
    {"ecc.errors.uncorrected.volatile.total", SMI_UNCORRECTED},
    {"ecc.errors.uncorrected.volatile.dram", SMI_UNCORRECTED_PART},
    {"ecc.errors.uncorrected.volatile.sram", SMI_UNCORRECTED_PART},
    {"ecc.errors.uncorrected.volatile.device_memory", SMI_UNCORRECTED},
    {"ecc.errors.uncorrected.aggregate.sram.thresholdExceeded", SMI_SRAM_THRESHOLD},
    {"retired_pages.single_bit_ecc.count", SMI_RETIRED_PART},
    {"retired_pages.sbe", SMI_RETIRED_PART},
    {"retired_pages.double_bit.count", SMI_RETIRED_PART},
    {"retired_pages.dbe", SMI_RETIRED_PART},
    {"retired_pages.pending", SMI_REPAIR_PENDING},
    {"remapped_rows.correctable", SMI_CORRECTABLE_ROWS},
    {"remapped_rows.uncorrectable", SMI_UNCORRECTABLE_ROWS},
    {"remapped_rows.pending", SMI_REPAIR_PENDING},
    {"remapped_rows.failure", SMI_REPAIR_FAILED},
    {"temperature.gpu", SMI_TEMPERATURE},
    {"temperature.memory", SMI_MEMORY_TEMPERATURE},
    {"power.draw", SMI_POWER},
    {"power.draw.average", SMI_POWER},
    {"power.draw.instant", SMI_POWER},
    {"power.limit", SMI_POWER_LIMIT},
    {"enforced.power.limit", SMI_POWER_LIMIT},
    {"power.default_limit", SMI_DEFAULT_POWER_LIMIT},
    {"clocks.current.sm", SMI_SM_CLOCK},
    {"clocks.sm", SMI_SM_CLOCK},
    {"clocks.current.memory", SMI_MEMORY_CLOCK},
    {"clocks.mem", SMI_MEMORY_CLOCK},
    {"clocks.max.sm", SMI_SM_CLOCK_MAX},
    {"clocks.max.memory", SMI_MEMORY_CLOCK_MAX},
    {"clocks.max.mem", SMI_MEMORY_CLOCK_MAX},
    {"fabric.state", SMI_FABRIC_STATE},
    {"fabric.status", SMI_FABRIC_STATUS},
};

typedef struct {
    SmiReading readings[COLUMNS_MAX];
    size_t count; /* 0 outside a table */
    char separator[3];
    bool names_gpus;
    size_t rows;
} CsvTable;

static SmiReading reading_named(const char *name, size_t length) {
    FOR_EACH(column, columns, COUNT_OF(columns)) {
        const size_t wanted = strlen(column->name);
        if ((wanted == length || (column->name[0] == '_' && wanted < length)) &&
            strncasecmp(name + length - wanted, column->name, wanted) == 0) {
            return column->reading;
        }
    }
    return SMI_IGNORED;
}

/* Each cell is a name, perhaps with a unit. A spreadsheet may have put quotes round it. */
static bool read_header(const char *at, bool is_command, CsvTable *table) {
    CsvTable header = {.separator = ",\n"};
    size_t known = 0;
    bool has_own_name = is_command;
    for (bool more = true; more && header.count < COLUMNS_MAX;) {
        at += strspn(at, " \"'");
        const size_t length = strspn(at, NAME_CHARACTERS);
        const SmiReading reading = length > 0 ? reading_named(at, length) : SMI_IGNORED;
        known += reading != SMI_IGNORED;
        /* Any table may have an index and a name. */
        has_own_name |= reading != SMI_IGNORED && strcspn(at, "._") < length;
        header.names_gpus |= reading == SMI_INDEX || reading == SMI_ADDRESS || reading == SMI_UUID;
        header.readings[header.count++] = reading;
        at += length;
        at += text_after(at, " [") != NULL ? strcspn(at, "]\n") : 0;
        at += strspn(at, "] \"'");
        more = *at == ',' || *at == ';';
        header.separator[0] = (char)(more ? *at++ : header.separator[0]);
    }
    const bool is_header = known > 0 && has_own_name && (is_command || ends_line(at));
    *table = is_header ? header : *table;
    return is_header;
}

static bool read_row(Importer *importer, const char *at, CsvTable *table) {
    SmiGpu gpu;
    smi_begin(importer, &gpu);
    bool is_row = true;
    bool is_cut = false;
    for (size_t i = 0; is_row && !is_cut && i < table->count; i++) {
        at += strspn(at, " ");
        const bool is_quoted = *at == '"';
        const size_t length = strcspn(at + is_quoted, is_quoted ? "\"\n" : table->separator);
        const Label cell = label("%.*s\n", (int)MIN(length, sizeof(Label) - 2), at + is_quoted);
        at += is_quoted + length;
        at += strspn(at, "\" ");
        is_cut = *at == '\0' && i + 1 < table->count;
        /* What is left of a log's prefix must not pass for the GPU's number. */
        const bool is_misread = table->readings[i] == SMI_INDEX && strspn(cell.text, "0123456789. ") < length;
        is_row = is_cut || (!is_misread &&
                            (smi_read(importer, &gpu, table->readings[i], cell.text) ||
                             table->readings[i] == SMI_IGNORED || length == 0) &&
                            (*at == table->separator[0]) == (i + 1 < table->count));
        at += *at == table->separator[0];
    }
    /* A lone column of text would take any line. */
    if (!is_row || is_cut || (table->count == 1 && table->readings[0] < SMI_TEXT_COUNT)) {
        return false;
    }
    if (!table->names_gpus && table->rows == UNNUMBERED_ROWS_MAX) {
        importer_refuse(
            importer,
            "the rows of nvidia-smi's CSV do not say which GPU each is of; add index to --query-gpu");
    }
    gpu.values[SMI_INDEX] = table->names_gpus ? gpu.values[SMI_INDEX] : (double)table->rows;
    gpu.is_vague_name = !table->names_gpus;
    table->rows++;
    smi_commit(importer, &gpu);
    return true;
}

/* What follows the option in a line; NULL if it has none. */
static const char *queried_fields(const char *line, const char *end) {
    for (; (line = memchr(line, '-', (size_t)(end - line))) != NULL; line++) {
        const char *fields = line;
        if (take(&fields, "--query-gpu") || take(&fields, "--query-remapped-rows")) {
            take(&fields, "=");
            return fields;
        }
    }
    return NULL;
}

/* Whether a line that is no row was meant as one. The text's last line may only be cut off. */
static bool is_damaged_row(const char *line, const char *end, const CsvTable *table) {
    size_t separators = 0;
    for (const char *at = line; at < end; at++) {
        separators += *at == table->separator[0];
    }
    const size_t digits = strspn(line, "0123456789");
    const bool is_numbered =
        table->readings[0] == SMI_INDEX && digits > 0 && line[digits] == table->separator[0];
    return *end != '\0' &&
           (is_numbered || (separators >= PROSE_COMMAS_MAX && separators + 1 == table->count));
}

void read_smi_csv(Importer *importer, const char *text) {
    CsvTable table = {0};
    for (const char *line = skip_space(text); *line != '\0' && importer->error->cause == CAUSE_NONE;) {
        const char *const end = line + strcspn(line, "\n");
        const char *const fields = queried_fields(line, end);
        importer->place = line;
        /* nvidia-smi's errors stand between the rows, and a spreadsheet leaves empty ones. */
        const bool is_filler = comes_next(line, "Unable to") || comes_next(line, "WARNING") ||
                               comes_next(line, "...") || comes_next(line, "[...") ||
                               strspn(line, ",; ") >= (size_t)(end - line);
        if ((fields != NULL || isalpha((unsigned char)line[*line == '"'])) &&
            read_header(fields != NULL ? fields : line, fields != NULL, &table)) {
            importer->left_out = "no row follows the header of nvidia-smi's CSV";
        } else if (table.count > 0 && !is_filler && !read_row(importer, line, &table)) {
            if (is_damaged_row(line, end, &table)) {
                importer_refuse(importer, "the row of nvidia-smi's CSV at %s does not fit its header",
                                file_line_name(importer_source(importer)).text);
            }
            table.count = 0;
        }
        line = skip_space(end);
    }
}
