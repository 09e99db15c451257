/* The text of `nvidia-smi -q`. It goes by headings and keys, and not by indentation, which pastes lose. */
#include "import/smi_readings.h"

#include <ctype.h>
#include <string.h>

/* The longest stretch of a GPU's text that has none of the words below, with a log's prefix on each line. */
#define GAP_MAX_BYTES 6000

typedef enum {
    ANYWHERE,
    OTHER,
    MIG,
    GENERATION,
    WIDTH,
    REASONS,
    MEMORY,
    BAR1,
    UTILIZATION,
    ECC_MODE,
    VOLATILE,
    SINGLE_BIT,
    DOUBLE_BIT,
    AGGREGATE,
    RETIRED,
    REMAPPED,
    POWER,
    CLOCKS,
    MAX_CLOCKS,
    FABRIC
} QuerySection;

typedef struct {
    const char *words;
    QuerySection section;
} Heading;

static const Heading headings[] = {
    {"MIG Mode", MIG},
    {"PCIe Generation", GENERATION},
    {"Link Width", WIDTH},
    {"Clocks Event Reasons", REASONS},
    {"Clocks Throttle Reasons", REASONS},
    {"FB Memory Usage", MEMORY},
    {"BAR1 Memory Usage", BAR1},
    {"Utilization", UTILIZATION},
    {"ECC Mode", ECC_MODE},
    {"Ecc Mode", ECC_MODE},
    {"Volatile", VOLATILE},
    {"Single Bit", SINGLE_BIT},
    {"Double Bit", DOUBLE_BIT},
    {"Aggregate", AGGREGATE},
    {"Retired Pages", RETIRED},
    {"Remapped Rows", REMAPPED},
    {"Power Readings", POWER},
    {"Clocks", CLOCKS},
    {"Max Clocks", MAX_CLOCKS},
    {"Fabric", FABRIC},
    /* These have the same keys as those above. */
    {"Driver Model", OTHER},
    {"Clocks Event Reasons Counters", OTHER},
    {"Conf Compute", OTHER},
    {"Memory Power Readings", OTHER},
    {"Module Power Readings", OTHER},
    {"Applications Clocks", OTHER},
    {"Deferred Clocks", OTHER},
    {"Boost Clocks", OTHER},
    {"Supported Clocks", OTHER},
    {"MIG Device", OTHER},
    {"Encoder Stats", OTHER},
};

typedef struct {
    QuerySection section;
    const char *words;
    SmiReading reading;
    bool stands_alone; /* it is judged even without its GPU's heading, as grep leaves it */
} Key;

static const Key keys[] = {
    {ANYWHERE, "Product Name", .reading = SMI_NAME},
    {ANYWHERE, "GPU UUID", .reading = SMI_UUID},
    {ANYWHERE, "Serial Number", .reading = SMI_SERIAL},
    {ANYWHERE, "Chassis Serial Number", .reading = SMI_IGNORED},
    {ANYWHERE, "Board Part Number", .reading = SMI_PART_NUMBER},
    {ANYWHERE, "VBIOS Version", .reading = SMI_VBIOS},
    {ANYWHERE, "Module Id", .reading = SMI_MODULE},
    {ANYWHERE, "Module ID", .reading = SMI_MODULE},
    {ANYWHERE, "Fabric GUID", .reading = SMI_IGNORED},
    {ANYWHERE, "Applications Clocks Setting", .reading = SMI_IGNORED},
    {ANYWHERE, "Display Active", .reading = SMI_DISPLAY},
    {ANYWHERE, "Persistence Mode", .reading = SMI_PERSISTENCE},
    {MIG, "Current", .reading = SMI_MIG},
    {ECC_MODE, "Current", .reading = SMI_ECC},
    {ANYWHERE, "GPU Recovery Action", SMI_RECOVERY, true},
    {ANYWHERE, "Reset Required", SMI_RECOVERY, true},
    {ANYWHERE, "Drain and Reset Recommended", SMI_RECOVERY, true},
    {GENERATION, "Max", SMI_GENERATION_MAX, true},
    {GENERATION, "Current", SMI_GENERATION, true},
    {GENERATION, "Device Max", .reading = SMI_GENERATION_OF_CARD},
    {GENERATION, "Device Current", .reading = SMI_IGNORED},
    {GENERATION, "Host Max", .reading = SMI_IGNORED},
    {WIDTH, "Max", SMI_WIDTH_MAX, true},
    {WIDTH, "Current", SMI_WIDTH, true},
    {ANYWHERE, "Replays Since Reset", .reading = SMI_REPLAYS},
    {ANYWHERE, "Replays since reset", .reading = SMI_REPLAYS},
    {ANYWHERE, "Fan Speed", .reading = SMI_FAN},
    {ANYWHERE, "Performance State", .reading = SMI_PERFORMANCE_STATE},
    {REASONS, "Idle", SMI_IDLE, true},
    {REASONS, "SW Power Cap", SMI_POWER_CAP, true},
    {ANYWHERE, "HW Slowdown", SMI_HARDWARE, true},
    {ANYWHERE, "HW Thermal Slowdown", SMI_HARDWARE_HEAT, true},
    {ANYWHERE, "HW Power Brake Slowdown", SMI_POWER_BRAKE, true},
    {ANYWHERE, "SW Thermal Slowdown", SMI_SOFTWARE_HEAT, true},
    {MEMORY, "Total", .reading = SMI_MEMORY_TOTAL},
    {MEMORY, "Used", .reading = SMI_MEMORY_USED},
    {BAR1, "Total", .reading = SMI_BAR1},
    {UTILIZATION, "GPU", .reading = SMI_UTILIZATION},
    {UTILIZATION, "Gpu", .reading = SMI_UTILIZATION},
    {VOLATILE, "SRAM Correctable", SMI_CORRECTED_PART, true},
    {VOLATILE, "DRAM Correctable", SMI_CORRECTED_PART, true},
    {VOLATILE, "SRAM Uncorrectable", SMI_UNCORRECTED_PART, true},
    {VOLATILE, "SRAM Uncorrectable Parity", SMI_UNCORRECTED_PART, true},
    {VOLATILE, "SRAM Uncorrectable SEC-DED", SMI_UNCORRECTED_PART, true},
    {VOLATILE, "DRAM Uncorrectable", SMI_UNCORRECTED_PART, true},
    {SINGLE_BIT, "Total", SMI_CORRECTED, true},
    {DOUBLE_BIT, "Total", SMI_UNCORRECTED, true},
    {DOUBLE_BIT, "Device Memory", SMI_UNCORRECTED_PART, true},
    {ANYWHERE, "SRAM Threshold Exceeded", SMI_SRAM_THRESHOLD, true},
    {ANYWHERE, "Channel Repair Pending", SMI_REPAIR_PENDING, true},
    {ANYWHERE, "TPC Repair Pending", SMI_REPAIR_PENDING, true},
    {ANYWHERE, "Unrepairable Memory", SMI_REPAIR_FAILED, true},
    {RETIRED, "Single Bit ECC", SMI_RETIRED_PART, true},
    {RETIRED, "Double Bit ECC", SMI_RETIRED_PART, true},
    {RETIRED, "Pending", SMI_REPAIR_PENDING, true},
    {RETIRED, "Pending Page Blacklist", SMI_REPAIR_PENDING, true},
    {REMAPPED, "Correctable Error", SMI_CORRECTABLE_ROWS, true},
    {REMAPPED, "Uncorrectable Error", SMI_UNCORRECTABLE_ROWS, true},
    {REMAPPED, "Inactive Correctable Error", .reading = SMI_IGNORED},
    {REMAPPED, "Inactive Uncorrectable Error", .reading = SMI_IGNORED},
    {REMAPPED, "Pending", SMI_REPAIR_PENDING, true},
    {ANYWHERE, "Remapping Failure Occurred", SMI_REPAIR_FAILED, true},
    {ANYWHERE, "GPU Current Temp", SMI_TEMPERATURE, true},
    {ANYWHERE, "GPU Slowdown Temp", .reading = SMI_SLOWDOWN},
    {ANYWHERE, "GPU Shutdown Temp", .reading = SMI_SHUTDOWN},
    {ANYWHERE, "GPU T.Limit Temp", .reading = SMI_MARGIN},
    {ANYWHERE, "GPU Slowdown T.Limit Temp", .reading = SMI_SLOWDOWN_MARGIN},
    {ANYWHERE, "Memory Current Temp", .reading = SMI_MEMORY_TEMPERATURE},
    {ANYWHERE, "Memory Max Operating Temp", .reading = SMI_MEMORY_SLOWDOWN},
    {POWER, "Power Draw", .reading = SMI_POWER},
    {POWER, "Power Limit", .reading = SMI_POWER_LIMIT},
    {POWER, "Default Power Limit", .reading = SMI_DEFAULT_POWER_LIMIT},
    {POWER, "Min Power Limit", .reading = SMI_IGNORED},
    {POWER, "Max Power Limit", .reading = SMI_IGNORED},
    {CLOCKS, "SM", .reading = SMI_SM_CLOCK},
    {CLOCKS, "Memory", .reading = SMI_MEMORY_CLOCK},
    {MAX_CLOCKS, "SM", .reading = SMI_SM_CLOCK_MAX},
    {MAX_CLOCKS, "Memory", .reading = SMI_MEMORY_CLOCK_MAX},
    {FABRIC, "State", SMI_FABRIC_STATE, true},
    {FABRIC, "Status", .reading = SMI_FABRIC_STATUS},
    {FABRIC, "Bandwidth", .reading = SMI_FABRIC_DEGRADED},
    {FABRIC, "Route Recovery in progress", .reading = SMI_FABRIC_RECOVERING},
    {FABRIC, "Incorrect Configuration", .reading = SMI_FABRIC_MISCONFIGURED},
    {FABRIC, "Route Unhealthy", .reading = SMI_FABRIC_UNHEALTHY},
    {FABRIC, "Access Timeout Recovery", .reading = SMI_FABRIC_TIMEOUT},
};

typedef struct {
    Importer *importer;
    SmiListing listing;
    SmiGpu gpu;
    bool has_gpu, has_heading;
    bool seen[COUNT_OF(keys)];
    QuerySection section;
    const char *latest; /* the end of the last known words */
} Query;

static void end_gpu(Query *query) {
    bool has_reading = query->gpu.errors > 0;
    FOR_EACH(seen, query->seen, COUNT_OF(keys)) {
        has_reading |= *seen;
    }
    if (query->has_gpu && has_reading) {
        smi_commit_to_listing(query->importer, &query->gpu, &query->listing);
    }
    query->has_gpu = query->has_heading = false;
    memset(query->seen, 0, sizeof query->seen);
}

static void begin_gpu(Query *query, const char *place) {
    end_gpu(query);
    query->importer->place = place;
    smi_begin(query->importer, &query->gpu);
    query->has_gpu = true;
}

/* What follows the words, if they are next and end a word; otherwise NULL. */
static const char *after_words(const char *at, const char *words) {
    return at[0] == words[0] && at[1] == words[1] && take(&at, words) && !isalnum((unsigned char)*at) ? at
                                                                                                      : NULL;
}

/* Returns where its value starts, or NULL. */
static const char *read_key(Query *query, const char *at) {
    FOR_EACH(key, keys, COUNT_OF(keys)) {
        const char *value = after_words(at, key->words);
        if (value == NULL || (key->section != ANYWHERE && key->section != query->section) ||
            !take(&value, ":")) {
            continue;
        }
        /* The counters of time have the keys of the reasons. */
        const bool is_reason = key->reading >= SMI_IDLE && key->reading <= SMI_SOFTWARE_HEAT;
        if (is_reason && isdigit((unsigned char)*skip_space(value))) {
            return value;
        }
        bool *const seen = &query->seen[key - keys];
        if (key->stands_alone && !query->has_heading && (*seen || !query->has_gpu)) {
            begin_gpu(query, at);
        }
        query->importer->place = at;
        if (query->has_gpu && !*seen) {
            *seen = smi_read(query->importer, &query->gpu, key->reading, value);
        }
        return value;
    }
    return NULL;
}

static const char *read_heading(Query *query, const char *at) {
    const Heading *found = NULL;
    const char *end = NULL;
    FOR_EACH(heading, headings, COUNT_OF(headings)) {
        const char *const after = after_words(at, heading->words);
        found = after != NULL && (end == NULL || after > end) ? heading : found;
        end = found == heading ? after : end;
    }
    if (found != NULL) {
        const bool is_kind_of_error = found->section == SINGLE_BIT || found->section == DOUBLE_BIT;
        const bool is_volatile = query->section == VOLATILE || query->section == SINGLE_BIT;
        query->section = is_kind_of_error && !is_volatile ? query->section : found->section;
    }
    return end;
}

/* "GPU 00000000:18:00.0", which the kernel's messages follow with a colon. */
static const char *read_gpu_heading(Query *query, const char *start) {
    const char *at = after_words(start, "GPU");
    PciAddress address;
    if (at == NULL || *at != ' ' || !take_address(&at, &address) || (*at != ' ' && *at != '\n')) {
        return NULL;
    }
    begin_gpu(query, start);
    TEXT_SET(query->gpu.texts[SMI_ADDRESS].text, "%s", address.text);
    query->has_heading = true;
    query->section = OTHER;
    return at;
}

static const char *read_count(Query *query, const char *at) {
    uint64_t count = 0;
    if (*at != 'A' || !take_fields(&at, "Attached GPUs : %u", &count)) {
        return NULL;
    }
    end_gpu(query);
    query->listing.attached = count;
    query->listing.count = 0;
    return at;
}

void read_smi_query(Importer *importer, const char *text) {
    Query query = {importer, .section = OTHER, .latest = text};
    for (const char *at = text; *at != '\0' && importer->error->cause == CAUSE_NONE; at++) {
        if (!isupper((unsigned char)*at) || (at > text && isalnum((unsigned char)at[-1]))) {
            continue;
        }
        if (at - query.latest > GAP_MAX_BYTES && query.section != OTHER) {
            end_gpu(&query);
            query.section = OTHER;
        }
        const char *end = read_count(&query, at);
        end = end != NULL ? end : read_gpu_heading(&query, at);
        end = end != NULL ? end : read_key(&query, at);
        end = end != NULL ? end : read_heading(&query, at);
        if (end != NULL) {
            query.latest = end;
            at = end - 1;
        }
    }
    end_gpu(&query);
}
