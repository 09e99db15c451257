/* The XML of `nvidia-smi -q -x`. Each GPU's element is parsed alone, so no DTD is seen and no entity is
 * defined. */
#include "import/smi_readings.h"

#include <expat.h>
#include <limits.h>
#include <string.h>

#define GPU_START "<gpu id="

typedef struct {
    const char *path; /* its end */
    SmiReading reading;
} XmlElement;

static const XmlElement elements[] = {
    {"gpu/product_name", SMI_NAME},
    {"gpu/uuid", SMI_UUID},
    {"gpu/serial", SMI_SERIAL},
    {"gpu/board_part_number", SMI_PART_NUMBER},
    {"gpu/vbios_version", SMI_VBIOS},
    {"module_id", SMI_MODULE},
    {"/display_active", SMI_DISPLAY},
    {"/persistence_mode", SMI_PERSISTENCE},
    {"/current_mig", SMI_MIG},
    {"/current_ecc", SMI_ECC},
    {"/gpu_recovery_action", SMI_RECOVERY},
    {"/reset_required", SMI_RECOVERY},
    {"/drain_and_reset_recommended", SMI_RECOVERY},
    {"/max_link_gen", SMI_GENERATION_MAX},
    {"/current_link_gen", SMI_GENERATION},
    {"/max_device_link_gen", SMI_GENERATION_OF_CARD},
    {"/max_link_width", SMI_WIDTH_MAX},
    {"/current_link_width", SMI_WIDTH},
    {"/replay_counter", SMI_REPLAYS},
    {"gpu/fan_speed", SMI_FAN},
    {"gpu/performance_state", SMI_PERFORMANCE_STATE},
    {"reason_gpu_idle", SMI_IDLE},
    {"reason_sw_power_cap", SMI_POWER_CAP},
    {"reason_hw_slowdown", SMI_HARDWARE},
    {"reason_hw_thermal_slowdown", SMI_HARDWARE_HEAT},
    {"reason_hw_power_brake_slowdown", SMI_POWER_BRAKE},
    {"reason_sw_thermal_slowdown", SMI_SOFTWARE_HEAT},
    {"gpu/fb_memory_usage/total", SMI_MEMORY_TOTAL},
    {"gpu/fb_memory_usage/used", SMI_MEMORY_USED},
    {"gpu/bar1_memory_usage/total", SMI_BAR1},
    {"gpu/utilization/gpu_util", SMI_UTILIZATION},
    {"volatile/sram_correctable", SMI_CORRECTED_PART},
    {"volatile/dram_correctable", SMI_CORRECTED_PART},
    {"volatile/sram_uncorrectable", SMI_UNCORRECTED_PART},
    {"volatile/sram_uncorrectable_parity", SMI_UNCORRECTED_PART},
    {"volatile/sram_uncorrectable_secded", SMI_UNCORRECTED_PART},
    {"volatile/dram_uncorrectable", SMI_UNCORRECTED_PART},
    {"volatile/single_bit/total", SMI_CORRECTED},
    {"volatile/double_bit/total", SMI_UNCORRECTED},
    {"/sram_threshold_exceeded", SMI_SRAM_THRESHOLD},
    {"_repair_pending", SMI_REPAIR_PENDING},
    {"/unrepairable_memory", SMI_REPAIR_FAILED},
    {"/retired_count", SMI_RETIRED_PART},
    {"/pending_blacklist", SMI_REPAIR_PENDING},
    {"/pending_retirement", SMI_REPAIR_PENDING},
    {"/remapped_row_corr", SMI_CORRECTABLE_ROWS},
    {"/remapped_row_unc", SMI_UNCORRECTABLE_ROWS},
    {"/remapped_row_pending", SMI_REPAIR_PENDING},
    {"/remapped_row_failure", SMI_REPAIR_FAILED},
    {"/gpu_temp", SMI_TEMPERATURE},
    {"/gpu_temp_slow_threshold", SMI_SLOWDOWN},
    {"/gpu_temp_max_threshold", SMI_SHUTDOWN},
    {"/gpu_temp_tlimit", SMI_MARGIN},
    {"/gpu_temp_slow_tlimit_threshold", SMI_SLOWDOWN_MARGIN},
    {"/memory_temp", SMI_MEMORY_TEMPERATURE},
    {"/gpu_temp_max_mem_threshold", SMI_MEMORY_SLOWDOWN},
    {"gpu/power_readings/power_draw", SMI_POWER},
    {"gpu_power_readings/power_draw", SMI_POWER},
    {"gpu_power_readings/average_power_draw", SMI_POWER},
    {"gpu/power_readings/power_limit", SMI_POWER_LIMIT},
    {"gpu_power_readings/current_power_limit", SMI_POWER_LIMIT},
    {"gpu/power_readings/default_power_limit", SMI_DEFAULT_POWER_LIMIT},
    {"gpu_power_readings/default_power_limit", SMI_DEFAULT_POWER_LIMIT},
    {"/clocks/sm_clock", SMI_SM_CLOCK},
    {"/clocks/mem_clock", SMI_MEMORY_CLOCK},
    {"/max_clocks/sm_clock", SMI_SM_CLOCK_MAX},
    {"/max_clocks/mem_clock", SMI_MEMORY_CLOCK_MAX},
    {"fabric/state", SMI_FABRIC_STATE},
    {"fabric/status", SMI_FABRIC_STATUS},
    {"health/bandwidth", SMI_FABRIC_DEGRADED},
    {"/route_recovery_in_progress", SMI_FABRIC_RECOVERING},
    {"/incorrect_configuration", SMI_FABRIC_MISCONFIGURED},
    {"/route_unhealthy", SMI_FABRIC_UNHEALTHY},
    {"/access_timeout_recovery", SMI_FABRIC_TIMEOUT},
};

typedef struct {
    Importer *importer;
    XML_Parser parser;
    const char *start;
    SmiGpu gpu;
    LongLabel path;
    Phrase value;
    bool is_done; /* the rest has no readings; processes' names in it may not even be escaped */
} Document;

static void start_element(void *data, const char *name, const char **attributes) {
    Document *const document = data;
    if (document->path.text[0] == '\0' && attributes[0] != NULL) {
        TEXT_SET(document->gpu.texts[SMI_ADDRESS].text, "%s", attributes[1]);
    }
    TEXT_APPEND(document->path.text, "/%s", name);
    document->value.text[0] = '\0';
    document->is_done |= strcmp(name, "processes") == 0;
}

static void add_characters(void *data, const char *text, int length) {
    Document *const document = data;
    const size_t used = strlen(document->value.text);
    const size_t added = MIN((size_t)length, sizeof document->value.text - 2 - used);
    *(char *)mempcpy(document->value.text + used, text, added) = '\0';
}

static void end_element(void *data, const char *name) {
    (void)name;
    Document *const document = data;
    char *const path = document->path.text;
    const size_t length = strlen(path);
    TEXT_APPEND(document->value.text, "\n");
    document->importer->place = document->start + XML_GetCurrentByteIndex(document->parser);
    FOR_EACH(element, elements, COUNT_OF(elements)) {
        const size_t wanted = strlen(element->path);
        if (wanted <= length && strcmp(path + length - wanted, element->path) == 0) {
            smi_read(document->importer, &document->gpu, element->reading, skip_space(document->value.text));
        }
    }
    char *const slash = strrchr(path, '/');
    *(slash != NULL ? slash : path) = '\0';
    document->value.text[0] = '\0';
    document->is_done |= path[0] == '\0';
}

static void read_gpu(Importer *importer, const char **at) {
    /* Any bytes are valid in this encoding, and the readings are ASCII. */
    Document document = {importer, XML_ParserCreate("ISO-8859-1"), importer->place, .is_done = false};
    const char *const next = strstr(*at, GPU_START);
    const size_t length = next != NULL ? (size_t)(next - document.start) : strlen(document.start);
    smi_begin(importer, &document.gpu);
    XML_SetUserData(document.parser, &document);
    XML_SetElementHandler(document.parser, start_element, end_element);
    XML_SetCharacterDataHandler(document.parser, add_characters);
    /* It is never told that the text has ended, so one that is cut short gives what it has. */
    if (XML_Parse(document.parser, document.start, (int)MIN(length, INT_MAX), XML_FALSE) ==
            XML_STATUS_ERROR &&
        !document.is_done) {
        importer->place = document.start + MAX(XML_GetCurrentByteIndex(document.parser), 0);
        importer_refuse(importer, "nvidia-smi's XML is damaged at %s: %s",
                        file_line_name(importer_source(importer)).text,
                        XML_ErrorString(XML_GetErrorCode(document.parser)));
    }
    XML_ParserFree(document.parser);
    smi_commit_to_listing(importer, &document.gpu, importer->state);
}

static void read_count(Importer *importer, const char **at) {
    SmiListing *const listing = importer->state;
    listing->count = 0;
    take_fields(at, "%u", &listing->attached);
}

void read_smi_xml(Importer *importer, const char *text) {
    static const Matcher matchers[] = {
        {GPU_START, .read = read_gpu}, {"<attached_gpus>", .read = read_count}, {0}};
    importer_scan_with(importer, text, matchers, &(SmiListing){0});
}
