/* nvidia-smi's default table, and the errors that it prints in any layout. */
#include "import/smi_readings.h"

#include <string.h>

/* The end of one line of the table, and a log's prefix on the next. */
#define LINE_GAP_MAX 200

/* The next word of a cell, which may end at a bar or a slash as well as at a space. */
static void take_value(Importer *importer, const char **at, SmiGpu *gpu, SmiReading reading) {
    importer->place = *at = skip_space(*at);
    smi_read(importer, gpu, reading, *at);
    *at += comes_next(*at, "N/A") ? strlen("N/A") : strcspn(*at, " /|\n");
}

/* "N/A  27C  P0  72W / 700W | 1MiB / 81559MiB | 0% Default" */
static void read_second_line(Importer *importer, const char *at, SmiGpu *gpu) {
    static const SmiReading readings[] = {SMI_FAN,          SMI_TEMPERATURE, SMI_PERFORMANCE_STATE,
                                          SMI_POWER,        SMI_POWER_LIMIT, SMI_MEMORY_USED,
                                          SMI_MEMORY_TOTAL, SMI_UTILIZATION};
    /* What stands before each. Under MIG, or with shared memory, the memory's cell has words in place of
     * sizes. */
    static const char *const marks[] = {"", "", "", "", "/", "|", "/", "|"};
    for (size_t i = 0; i < COUNT_OF(readings); i++) {
        at += marks[i][0] == '|' ? strcspn(at, "|\n") : 0;
        if (take(&at, marks[i])) {
            take_value(importer, &at, gpu, readings[i]);
        }
    }
}

/* The name, less the mode of persistence or the Windows driver's model that follows it. */
static void read_name(const Importer *importer, SmiGpu *gpu, Phrase *cell) {
    char *const mode = strrchr(cell->text, ' ');
    if (mode != NULL) {
        smi_read(importer, gpu, SMI_PERSISTENCE, mode);
        *mode = '\0';
    }
    char *const dots = strstr(cell->text, "...");
    if (dots != NULL) {
        *(dots > cell->text && dots[-1] == ' ' ? dots - 1 : dots) = '\0';
        gpu->is_vague_name = true;
    }
    TEXT_APPEND(cell->text, "\n");
    smi_read(importer, gpu, SMI_NAME, cell->text);
}

/* "0  NAME  On | 00000000:19:00.0 Off | 0 |" */
static void read_row(Importer *importer, const char **start) {
    const char *at = *start;
    uint64_t index = 0;
    Phrase name;
    PciAddress address;
    if (!take_fields(&at, "%u%s|", &index, &name) || !take_address(&at, &address)) {
        return;
    }
    SmiGpu gpu;
    smi_begin(importer, &gpu);
    gpu.values[SMI_INDEX] = (double)index;
    TEXT_SET(gpu.texts[SMI_ADDRESS].text, "%s", address.text);
    read_name(importer, &gpu, &name);
    take_value(importer, &at, &gpu, SMI_DISPLAY);
    if (take(&at, "|")) {
        take_value(importer, &at, &gpu, comes_next(at, "Off") ? SMI_ECC : SMI_UNCORRECTED);
    }
    const char *const bar = take(&at, "|") ? memchr(at, '|', strnlen(at, LINE_GAP_MAX)) : NULL;
    if (bar != NULL) {
        read_second_line(importer, bar + 1, &gpu);
    }
    smi_commit(importer, &gpu);
    *start = at;
}

/* " GPU2: 0000:41:00.0: Unknown Error", in which older drivers leave out the number. */
static void read_lost_gpu(Importer *importer, const char **at) {
    GpuKey key = {.sighting = SEEN_ON_BUS};
    if (!take(at, "GPU") && !take(at, "gpu")) {
        return;
    }
    const char *next = *at;
    uint64_t index = 0;
    if (take_fields(&next, "%u:", &index) && *next == ' ') {
        key.index = count_fact(true, index);
        *at = next;
    }
    key.sighting = take_address(at, &key.pci) || IS_KNOWN(key.index) ? SEEN_ON_BUS : SEEN_ALONE;
    importer_add_origin(importer, SMI);
    Device *const device = listed_gpu(importer, &key);
    if (device != NULL) {
        device->status.lost = true;
        importer_add_message(importer, FINDING_GPU_LOST, device->id, "nvidia-smi cannot reach it.");
    }
}

static void read_bad_inforom(Importer *importer, const char **at) {
    GpuKey key = {.sighting = SEEN_ALONE};
    if (take_address(at, &key.pci)) {
        importer_add_origin(importer, SMI);
        importer_add_message(importer, FINDING_INFOROM, listed_endpoint(importer, &key),
                             "nvidia-smi says that its infoROM is corrupted.");
    }
}

static void read_start_failure(Importer *importer, const char **at) {
    const Phrase reason = take_phrase(at, STOPS("NVML library", ". Make sure", "\""));
    /* A user without access, or a container without the GPUs, says nothing against the machine. Nor does an
     * error beside a table that shows the driver at work. */
    const bool is_access = *(const bool *)importer->state || strstr(reason.text, "Permission") != NULL ||
                           strstr(reason.text, "blocked") != NULL;
    importer_add_message(importer, is_access ? FINDING_TOOL_FAILED : FINDING_DRIVER_BROKEN, NO_ENDPOINT,
                         "nvidia-smi could not start: %s%s", reason.text,
                         reason.text[0] != '\0' && reason.text[strlen(reason.text) - 1] == '.' ? "" : ".");
}

/* The table of processes follows the last GPU. */
static void read_table_end(Importer *importer, const char **at) {
    (void)at;
    importer->listed.has_whole_listing |= *(const bool *)importer->state;
}

static void read_no_devices(Importer *importer, const char **at) {
    (void)at;
    importer_add_message(importer, FINDING_NO_GPU, NO_ENDPOINT, "nvidia-smi found no GPU.");
}

void read_smi_table(Importer *importer, const char *text) {
    static const Matcher matchers[] = {
        {"|", .read = read_row},
        {"Unable to determine the device handle for", .read = read_lost_gpu},
        {"Unable to detect the device handle for", .read = read_lost_gpu},
        {"infoROM is corrupted at gpu", .read = read_bad_inforom},
        {"Failed to initialize NVML:", read_start_failure, .origin = SMI},
        {"NVIDIA-SMI has failed because", read_start_failure, .origin = SMI},
        {"Processes:", .read = read_table_end},
        {"No devices were found", read_no_devices, .origin = SMI},
        {0},
    };
    bool has_table = strstr(text, "MiB /") != NULL;
    importer_scan_with(importer, text, matchers, &has_table);
}
