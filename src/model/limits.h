/* The most that the hardware could carry, in GB/s; NAN where physics gives no known ceiling. */
#pragma once

#include "model/report.h"

double transfer_limit(const Report *report, const TransferResult *transfer);
double host_link_limit(const Device *device);
/* Zero if no NVLink joins the two GPUs. */
double nvlink_limit(const Report *report, Endpoint one, Endpoint other);

/* What the card could use in the best slot. Some cards claim more lanes than they are wired with. */
PcieLink wired_link(const Device *device);
/* What --expect-link says of this GPU; generation 0 if nothing. */
PcieLink declared_link(const Report *report, const Device *device);
/* The link that it should have under load: the declared one, or else what card and slot support together. */
PcieLink link_due(const Report *report, const Device *device);

/* A link between two bridges above a GPU. One that is made up, by a tunnel or a hypervisor, is unknown. */
typedef struct {
    const char *pci;  /* of its lower end */
    PcieLink trained; /* under load, or `supported` if that was not seen */
    PcieLink supported;
} Hop;

bool hop_at(const Device *device, size_t index, Hop *hop);
/* The slowest hop, if it is slower than the GPU's own link; otherwise its `pci` is NULL. */
Hop narrowest_hop(const Device *device);
