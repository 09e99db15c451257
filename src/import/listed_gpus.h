/* The GPUs that tools name by PCI address, by UUID or by nvidia-smi's index, and the NICs beside them. */
#pragma once

#include "import/scan.h"
#include "model/report.h"

typedef struct Importer Importer;

/* How much a tool's mention of a GPU says of the machine's other GPUs. */
typedef enum {
    SEEN_ALONE,  /* nothing: a log names only those with errors */
    SEEN_ON_BUS, /* it is one of a list in the order of the bus */
    SEEN_BY_DRIVER
} Sighting;

/* An empty text is unknown. */
typedef struct {
    PciAddress pci;
    Label uuid; /* with or without "GPU-" */
    CountFact index;
    Phrase name;
    bool is_vague_name; /* it may be cut short, or worded otherwise than by the driver */
    Sighting sighting;
} GpuKey;

typedef struct {
    Sighting sighting;
    bool is_vague_name;
    FileLine source;    /* of its first mention */
    uint32_t merged_to; /* while joining: the entry that now stands for it */
} ListedGpu;

typedef struct {
    Report report; /* holds the devices, and the citations, messages and NICs that name them */
    ListedGpu gpus[DEVICE_MAX];
    bool has_whole_listing; /* from nvidia-smi, with addresses */
} ListedGpus;

/* Finds or adds the GPU, and records what the key adds. If that contradicts an earlier output, refuses the
 * input and returns NULL. The pointer lasts until the next call. */
Device *listed_gpu(Importer *importer, const GpuKey *key);
/* The same, as an endpoint; NO_ENDPOINT in place of NULL. */
Endpoint listed_endpoint(Importer *importer, const GpuKey *key);

/* Finds or adds a port by its id. NULL if the input is refused. The pointer lasts until the next call. */
Nic *listed_nic(Importer *importer, const char *id);

/* Takes over the readings and links that `from` has. Of two readings the worse stays, and of two links the
 * better, since an idle link saves power. */
void merge_readings(Device *to, const Device *from);

/* Whether the two could name one model. */
bool names_agree(const char *a, const char *b);
