/* The most that the hardware could carry, in GB/s; NAN where physics gives no known ceiling. */
#pragma once

#include "model/report.h"

double transfer_limit(const Report *report, const TransferResult *transfer);
/* Zero if no NVLink joins the two GPUs. */
double nvlink_limit(const Report *report, Endpoint one, Endpoint other);

/* A link between two bridges above a GPU. */
typedef struct {
    const char *pci;  /* of its lower end */
    PcieLink trained; /* under load, or `supported` if that was not seen */
    PcieLink supported;
} Hop;

bool hop_at(const Device *device, size_t index, Hop *hop);
/* The slowest hop, if it is slower than the GPU's own link; otherwise its `pci` is NULL. */
Hop narrowest_hop(const Device *device);
