/* The readings of one GPU, as all of nvidia-smi's layouts give them, and their way into the model. */
#pragma once

#include "import/importer.h"

#define SMI "nvidia-smi"

typedef enum {
    /* Texts. */
    SMI_NAME,
    SMI_ADDRESS,
    SMI_UUID,
    SMI_SERIAL,
    SMI_PART_NUMBER,
    SMI_VBIOS,
    /* Counts that are the sum of several lines. */
    SMI_UNCORRECTED_PART,
    SMI_CORRECTED_PART,
    SMI_RETIRED_PART,
    /* Flags that any of several lines may raise. */
    SMI_REPAIR_PENDING,
    SMI_REPAIR_FAILED,
    SMI_RECOVERY,
    /* The rest, of which the first line counts. */
    SMI_INDEX,
    SMI_MODULE,
    SMI_DISPLAY,
    SMI_PERSISTENCE,
    SMI_MIG,
    SMI_ECC,
    SMI_UNCORRECTED,
    SMI_CORRECTED,
    SMI_SRAM_THRESHOLD,
    SMI_CORRECTABLE_ROWS,
    SMI_UNCORRECTABLE_ROWS,
    SMI_GENERATION,
    SMI_GENERATION_MAX,
    SMI_GENERATION_OF_CARD,
    SMI_WIDTH,
    SMI_WIDTH_MAX,
    SMI_REPLAYS,
    SMI_FAN,
    SMI_PERFORMANCE_STATE,
    SMI_UTILIZATION,
    SMI_MEMORY_TOTAL,
    SMI_MEMORY_USED,
    SMI_BAR1,
    SMI_REASONS,
    SMI_IDLE,
    SMI_POWER_CAP,
    SMI_HARDWARE,
    SMI_HARDWARE_HEAT,
    SMI_POWER_BRAKE,
    SMI_SOFTWARE_HEAT,
    SMI_TEMPERATURE,
    SMI_SLOWDOWN,
    SMI_SHUTDOWN,
    SMI_MARGIN,
    SMI_SLOWDOWN_MARGIN,
    SMI_MEMORY_TEMPERATURE,
    SMI_MEMORY_SLOWDOWN,
    SMI_POWER,
    SMI_POWER_LIMIT,
    SMI_DEFAULT_POWER_LIMIT,
    SMI_SM_CLOCK,
    SMI_SM_CLOCK_MAX,
    SMI_MEMORY_CLOCK,
    SMI_MEMORY_CLOCK_MAX,
    SMI_FABRIC_STATE,
    SMI_FABRIC_STATUS,
    SMI_FABRIC_DEGRADED,
    SMI_FABRIC_RECOVERING,
    SMI_FABRIC_UNHEALTHY,
    SMI_FABRIC_TIMEOUT,
    SMI_FABRIC_MISCONFIGURED,
    SMI_READING_COUNT,
    SMI_IGNORED = SMI_READING_COUNT
} SmiReading;

#define SMI_TEXT_COUNT SMI_UNCORRECTED_PART

typedef struct {
    Phrase texts[SMI_TEXT_COUNT];
    double values[SMI_READING_COUNT]; /* NAN until read */
    const char *places[SMI_READING_COUNT];
    const char *place; /* of its heading */
    uint32_t errors;   /* readings that show an error in place of a value */
    const char *error_place;
    bool is_lost, is_vague_name;
} SmiGpu;

/* Starts one at the importer's place. */
void smi_begin(const Importer *importer, SmiGpu *gpu);

/* Reads the value that starts at `value`, and that stands at the importer's place. A value that ends its text
 * counts as cut off. Returns whether it is one that nvidia-smi prints. */
bool smi_read(const Importer *importer, SmiGpu *gpu, SmiReading reading, const char *value);

/* Adds the GPU to those listed. Returns it, or NO_ENDPOINT. */
Endpoint smi_commit(Importer *importer, const SmiGpu *gpu);

/* The GPUs of one listing. Once it has all that are attached, their order gives their numbers. */
typedef struct {
    uint64_t attached;
    size_t count;
    PciAddress addresses[DEVICE_MAX];
} SmiListing;

void smi_commit_to_listing(Importer *importer, const SmiGpu *gpu, SmiListing *listing);
