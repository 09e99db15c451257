#include "import/smi_readings.h"

#include "model/gpu_models.h"
#include "model/result_lookup.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A broken fan or power sensor gives one or two errors. A GPU that does not answer gives many. */
#define ERRORS_OF_LOST_GPU 3
/* A GPU in a state up to P2 has its link at full speed. */
#define LAST_AWAKE_STATE 2
/* Beyond these, a temperature is a sensor's error. */
#define CELSIUS_MAX 150
#define THRESHOLD_MIN_CELSIUS 40
#define LINK_NUMBER_MAX 32
/* NVML's code for an error that it does not name. */
#define UNKNOWN_ERROR 999

typedef struct {
    const char *words;
    double value;
} Word;

/* A longer one comes before any that it starts with. */
static const Word words[] = {
    {"N/A", NAN},
    {"Not Supported", NAN},
    {"Insufficient Permissions", NAN},
    {"Requested functionality", NAN},
    {"Not Active", 0},
    {"Active", 1},
    {"Not Started", FABRIC_NOT_STARTED},
    {"In Progress", FABRIC_STARTING},
    {"Completed", FABRIC_COMPLETE},
    {"Success", 0},
    {"None", 0},
    {"No", 0},
    {"Yes", 1},
    {"Disabled", 0},
    {"Enabled", 1},
    {"Off", 0},
    {"On", 1},
    {"False", 0},
    {"True", 1},
    {"Full", 0},
    {"Degraded", 1},
    /* NVML's codes for the actions of recovery. */
    {"Reset", 1},
    {"GPU Reset", 1},
    {"Reboot", 2},
    {"Node Reboot", 2},
    {"Drain P2P", 3},
    {"Drain", 4},
    {"Recover", 5},
};

void smi_begin(const Importer *importer, SmiGpu *gpu) {
    *gpu = (SmiGpu){.place = importer->place};
    FOR_EACH(value, gpu->values, SMI_READING_COUNT) {
        *value = NAN;
    }
}

static void store(const Importer *importer, SmiGpu *gpu, SmiReading reading, double value) {
    double *const kept = &gpu->values[reading];
    const bool is_summed = reading < SMI_REPAIR_PENDING;
    if (isnan(*kept) || (reading < SMI_INDEX && value > *kept)) {
        gpu->places[reading] = importer->place;
    }
    *kept = isnan(*kept)          ? value
            : is_summed           ? *kept + fmax(value, 0)
            : reading < SMI_INDEX ? fmax(*kept, value)
                                  : *kept;
}

static bool read_error(const Importer *importer, SmiGpu *gpu, const char *value) {
    if (comes_next(value, "GPU requires reset")) {
        store(importer, gpu, SMI_RECOVERY, 1);
        return true;
    }
    gpu->is_lost |= comes_next(value, "GPU is lost");
    if (!comes_next(value, "ERR!") && !comes_next(value, "Unknown Error") &&
        !comes_next(value, "GPU is lost")) {
        return false;
    }
    gpu->error_place = gpu->errors++ == 0 ? importer->place : gpu->error_place;
    return true;
}

static void read_text(SmiGpu *gpu, SmiReading reading, const char *value) {
    Phrase *const text = &gpu->texts[reading];
    if (text->text[0] == '\0' && reading == SMI_NAME) {
        *text = take_phrase(&value, STOPS("Product Brand"));
    } else if (text->text[0] == '\0') {
        TEXT_SET(text->text, "%s", take_word(&value).text);
    }
    /* A text that the end of the input cuts short must not pass for another GPU's. */
    if (*value == '\0') {
        text->text[0] = '\0';
    }
}

bool smi_read(const Importer *importer, SmiGpu *gpu, SmiReading reading, const char *value) {
    if (reading == SMI_IGNORED || ends_line(value)) {
        return false;
    }
    take(&value, "[");
    if (read_error(importer, gpu, value)) {
        return true;
    }
    FOR_EACH(word, words, COUNT_OF(words)) {
        const char *end = value;
        if (take(&end, word->words) && !isalnum((unsigned char)*end) &&
            (isnan(word->value) || reading >= SMI_TEXT_COUNT)) {
            store(importer, gpu, reading, word->value);
            return true;
        }
    }
    double number = 0;
    if (reading < SMI_TEXT_COUNT) {
        read_text(gpu, reading, value);
    } else if (reading == SMI_REASONS && take(&value, "0x")) {
        store(importer, gpu, reading, (double)(strtoull(value, NULL, 16) & UINT16_MAX));
    } else if ((reading != SMI_PERFORMANCE_STATE || take(&value, "P")) && take_number(&value, &number)) {
        /* A count that is cut off is only smaller, but any other reading would be wrong. */
        store(importer, gpu, reading, *value != '\0' || reading < SMI_REPAIR_PENDING ? number : NAN);
    } else if ((reading == SMI_FABRIC_STATUS || reading == SMI_FABRIC_MISCONFIGURED) &&
               strchr(value, '\n') != NULL) {
        store(importer, gpu, reading, UNKNOWN_ERROR);
    } else {
        return false;
    }
    return true;
}

static CountFact count_of(double value) {
    return isnan(value) ? (CountFact){0} : count_of_reading(value);
}

static RealFact real_of(double value) {
    return value >= 0 ? real_fact(true, value) : (RealFact){0};
}

static FlagFact flag_of(double value) {
    return isnan(value) ? (FlagFact){0} : flag_fact(true, value != 0);
}

static RealFact threshold_of(double celsius) {
    return real_of(celsius >= THRESHOLD_MIN_CELSIUS && celsius <= CELSIUS_MAX ? celsius : NAN);
}

static RealFact celsius_of(double celsius) {
    RealFact fact = real_of(celsius);
    fact.implausible = celsius > CELSIUS_MAX;
    return fact;
}

/* The `bits` of the flags from `first` on that are raised; NAN if none of them was read. */
static double mask_of(const double *first, const uint32_t *bits, size_t count) {
    double mask = NAN;
    for (size_t i = 0; i < count; i++) {
        mask = isnan(first[i]) ? mask : fmax(mask, 0) + (first[i] != 0 ? bits[i] : 0);
    }
    return mask;
}

static void fill_status(DeviceStatus *status, const double *values) {
    static const uint32_t reasons[] = {THROTTLE_IDLE,          THROTTLE_POWER_CAP,   THROTTLE_HARDWARE,
                                       THROTTLE_HARDWARE_HEAT, THROTTLE_POWER_BRAKE, THROTTLE_SOFTWARE_HEAT};
    /* Where NVML's mask of the fabric's health has each condition. */
    static const uint32_t conditions[] = {BIT(0), BIT(2), BIT(4), BIT(6), BIT(9)};
    status->drives_display = flag_of(values[SMI_DISPLAY]);
    status->persistence_mode = flag_of(values[SMI_PERSISTENCE]);
    status->mig = flag_of(values[SMI_MIG]);
    status->ecc = flag_of(values[SMI_ECC]);
    status->ecc_uncorrected = count_of(fmax(values[SMI_UNCORRECTED], values[SMI_UNCORRECTED_PART]));
    status->ecc_corrected = count_of(fmax(values[SMI_CORRECTED], values[SMI_CORRECTED_PART]));
    status->sram_threshold_exceeded = flag_of(values[SMI_SRAM_THRESHOLD]);
    status->repairs =
        (MemoryRepairs){count_of(values[SMI_CORRECTABLE_ROWS]), count_of(values[SMI_UNCORRECTABLE_ROWS]),
                        count_of(values[SMI_RETIRED_PART]), flag_of(values[SMI_REPAIR_PENDING]),
                        flag_of(values[SMI_REPAIR_FAILED])};
    status->recovery_action = count_of(values[SMI_RECOVERY]);
    status->pcie_replays = count_of(values[SMI_REPLAYS]);
    status->fan_percent = real_of(values[SMI_FAN]);
    status->performance_state = count_of(values[SMI_PERFORMANCE_STATE]);
    status->utilization_percent = real_of(values[SMI_UTILIZATION]);
    status->memory_total_bytes = count_of(values[SMI_MEMORY_TOTAL] * (double)MIB);
    status->memory_used_bytes = count_of(values[SMI_MEMORY_USED] * (double)MIB);
    status->bar1_total_bytes = count_of(values[SMI_BAR1] * (double)MIB);
    status->throttle_reasons =
        count_of(fmax(values[SMI_REASONS], mask_of(&values[SMI_IDLE], reasons, COUNT_OF(reasons))));
    status->temperature_celsius = celsius_of(values[SMI_TEMPERATURE]);
    status->memory_temperature_celsius = celsius_of(values[SMI_MEMORY_TEMPERATURE]);
    status->memory_slowdown_celsius = threshold_of(values[SMI_MEMORY_SLOWDOWN]);
    status->shutdown_celsius = threshold_of(values[SMI_SHUTDOWN]);
    status->slowdown_celsius = threshold_of(values[SMI_SLOWDOWN]);
    if (!IS_KNOWN(status->slowdown_celsius)) {
        status->slowdown_celsius =
            threshold_of(values[SMI_TEMPERATURE] + values[SMI_MARGIN] - values[SMI_SLOWDOWN_MARGIN]);
        status->thresholds_from_margin = IS_KNOWN(status->slowdown_celsius);
    }
    status->power_watts = real_of(values[SMI_POWER]);
    status->power_limit_watts = real_of(values[SMI_POWER_LIMIT]);
    status->default_power_limit_watts = real_of(values[SMI_DEFAULT_POWER_LIMIT]);
    status->sm_clock_mhz = real_of(values[SMI_SM_CLOCK]);
    status->sm_clock_max_mhz = real_of(values[SMI_SM_CLOCK_MAX]);
    status->memory_clock_mhz = real_of(values[SMI_MEMORY_CLOCK]);
    status->memory_clock_max_mhz = real_of(values[SMI_MEMORY_CLOCK_MAX]);
    status->fabric =
        (FabricStatus){count_of(values[SMI_FABRIC_STATE]), count_of(values[SMI_FABRIC_STATUS]),
                       count_of(mask_of(&values[SMI_FABRIC_DEGRADED], conditions, COUNT_OF(conditions)))};
}

static PcieLink link_of(double generation, double width) {
    const bool is_known =
        generation >= 1 && generation <= LINK_NUMBER_MAX && width >= 1 && width <= LINK_NUMBER_MAX;
    return is_known ? (PcieLink){(uint32_t)generation, (uint32_t)width} : (PcieLink){0};
}

static double either(double first, double second) {
    return isnan(first) ? second : first;
}

static void fill_link(Device *read, const Device *listed, const double *values) {
    PcieLinks *const pcie = &read->links.pcie;
    const GpuModel *const model = gpu_model_of(listed);
    const double width = either(values[SMI_WIDTH_MAX], model != NULL ? (double)model->link.width : NAN);
    /* A slot may be older than its card, but none that has such a card is Gen1. */
    const double least = model != NULL && values[SMI_GENERATION] == 1 ? fmax(model->link.generation, 1)
                                                                      : values[SMI_GENERATION];
    const double generation = either(values[SMI_GENERATION_MAX], least);
    pcie->idle = link_of(either(values[SMI_GENERATION], generation), values[SMI_WIDTH]);
    pcie->maximum = link_of(generation, width);
    pcie->card = link_of(values[SMI_GENERATION_OF_CARD], width);
    if (gpu_is_busy(read) && !(values[SMI_PERFORMANCE_STATE] > LAST_AWAKE_STATE) &&
        pcie->maximum.generation > 0) {
        pcie->loaded = pcie->idle;
    }
}

typedef struct {
    SmiReading reading;
    Topic topic;
} Cited;

static const Cited cited[] = {
    {SMI_UNCORRECTED, TOPIC_ECC},
    {SMI_UNCORRECTED_PART, TOPIC_ECC},
    {SMI_SRAM_THRESHOLD, TOPIC_ECC},
    {SMI_REPAIR_PENDING, TOPIC_REPAIRS},
    {SMI_REPAIR_FAILED, TOPIC_REPAIRS},
    {SMI_RETIRED_PART, TOPIC_REPAIRS},
    {SMI_RECOVERY, TOPIC_RECOVERY},
    {SMI_WIDTH, TOPIC_PCIE},
    {SMI_BAR1, TOPIC_BAR1},
    {SMI_REASONS, TOPIC_SLOWDOWN},
    {SMI_HARDWARE_HEAT, TOPIC_SLOWDOWN},
    {SMI_POWER_BRAKE, TOPIC_SLOWDOWN},
    {SMI_HARDWARE, TOPIC_SLOWDOWN},
    {SMI_SOFTWARE_HEAT, TOPIC_SLOWDOWN},
    {SMI_TEMPERATURE, TOPIC_TEMPERATURE},
    {SMI_POWER_LIMIT, TOPIC_POWER},
    {SMI_FABRIC_STATE, TOPIC_FABRIC},
};

static void report_errors(Importer *importer, const SmiGpu *gpu, Device *device) {
    if (gpu->errors == 0 || gpu->values[SMI_RECOVERY] > 0) {
        return;
    }
    importer->place = gpu->error_place;
    device->status.lost |= gpu->is_lost || gpu->errors >= ERRORS_OF_LOST_GPU;
    importer_add_message(importer, device->status.lost ? FINDING_GPU_LOST : FINDING_SENSOR_ERROR, device->id,
                         "nvidia-smi shows an error in place of %s.",
                         device->status.lost ? "its readings" : "a reading");
}

Endpoint smi_commit(Importer *importer, const SmiGpu *gpu) {
    const double *const values = gpu->values;
    GpuKey key = {.uuid = excerpt(gpu->texts[SMI_UUID].text),
                  .index = count_of(values[SMI_INDEX]),
                  .name = gpu->texts[SMI_NAME],
                  .is_vague_name = gpu->is_vague_name,
                  .sighting = SEEN_BY_DRIVER};
    pci_address_parse(gpu->texts[SMI_ADDRESS].text, &key.pci);
    importer->place = gpu->place;
    importer_add_origin(importer, SMI);
    Device *const device = importer_count_figure(importer) ? listed_gpu(importer, &key) : NULL;
    if (device == NULL) {
        return NO_ENDPOINT;
    }
    Device read = {.numa_node = NO_NODE,
                   .part = {gpu->texts[SMI_SERIAL].text, gpu->texts[SMI_PART_NUMBER].text,
                            gpu->texts[SMI_VBIOS].text,
                            (uint32_t)fmin(fmax(values[SMI_MODULE], 0), UINT16_MAX)}};
    fill_status(&read.status, values);
    fill_link(&read, device, values);
    merge_readings(device, &read);
    FOR_EACH(row, cited, COUNT_OF(cited)) {
        if (!isnan(values[row->reading])) {
            importer->place = gpu->places[row->reading];
            cite(&importer->listed.report, device->id, row->topic, importer_source(importer),
                 values[row->reading]);
        }
    }
    /* The model has no place for a width without a generation. */
    if (read.links.pcie.idle.generation == 0 && values[SMI_WIDTH] < values[SMI_WIDTH_MAX]) {
        importer->place = gpu->places[SMI_WIDTH];
        importer_add_message(importer, FINDING_PCIE_DOUBT, device->id, "its link has %.0f lanes of %.0f.",
                             values[SMI_WIDTH], values[SMI_WIDTH_MAX]);
    }
    report_errors(importer, gpu, device);
    return device->id;
}

static bool has_address_of(const SmiListing *listing, const PciAddress *address) {
    bool found = false;
    FOR_EACH(listed, listing->addresses, listing->count) {
        found = found || pci_same_device(listed, address);
    }
    return found;
}

void smi_commit_to_listing(Importer *importer, const SmiGpu *gpu, SmiListing *listing) {
    const Endpoint listed = smi_commit(importer, gpu);
    if (!is_gpu(listed) || listing->count >= MIN(listing->attached, DEVICE_MAX)) {
        return;
    }
    listing->addresses[listing->count++] = report_device(&importer->listed.report, listed)->pci;
    importer->listed.has_whole_listing |= listing->count == listing->attached;
    for (size_t i = 0; listing->count == listing->attached && i < listing->count; i++) {
        importer->place = gpu->place;
        FOR_EACH_DEVICE(other, &importer->listed.report) {
            if (IS_KNOWN(other->status.index) && other->status.index.value == i &&
                other->pci.text[0] != '\0' && listing->addresses[i].text[0] != '\0' &&
                !has_address_of(listing, &other->pci)) {
                importer_refuse(importer,
                                "the outputs come from different machines: GPU %zu is at %s in one, and at "
                                "%s in %s; " DIFFERENT_MACHINES,
                                i, other->pci.text, listing->addresses[i].text,
                                file_line_name(importer_source(importer)).text);
            }
        }
        if (listing->addresses[i].text[0] != '\0') {
            listed_gpu(importer, &(GpuKey){listing->addresses[i], .index = count_fact(true, i)});
        }
    }
}
