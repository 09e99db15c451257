/* One port of an RDMA network adapter. */
#pragma once

#include "model/links.h"
#include "model/tool_output.h"

/* Many times the ports of any host, with room for virtual functions. */
#define NIC_MAX 1024

typedef enum { PORT_DOWN, PORT_INITIALIZING, PORT_ARMED, PORT_ACTIVE, PORT_STATE_COUNT } PortState;
extern const char *const port_state_names[PORT_STATE_COUNT];

typedef struct {
    const char *id; /* "mlx5_0"; or "mlx4_0:2" for a port after the first */
    PciAddress pci;
    const char *model; /* equal for cards of one kind */
    const char *card;  /* equal for the ports of one card, where their addresses are unknown */
    const char *firmware, *link_layer;
    PortState state; /* or PORT_STATE_COUNT */
    const char *physical_state;
    double rate; /* Gb/s */
    PcieLink link, link_maximum;
    int32_t numa_node;
    Endpoint near;              /* the nearest GPU, or NO_ENDPOINT */
    bool beside_gpu;            /* it shares a switch or a host bridge with that GPU */
    bool management;            /* it carries the default route */
    ErrorCounter link_failures; /* times that the link went down, or that errors passed its own threshold */
    ErrorCounter symbol_errors;
    ErrorCounter receive_errors; /* and recoveries from them */
    FileLine source;
} Nic;

extern const FieldTable nic_fields;
