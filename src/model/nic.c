#include "model/nic.h"

#include "model/path.h"

const char *const port_state_names[PORT_STATE_COUNT] = {"down", "initializing", "armed", "active"};

#define RECORD Nic
FIELD_TABLE(nic_fields, "nic",
    {FIELD(id), .flags = FIELD_REQUIRED},
    {FIELD_AS("pci", pci.text)},
    {FIELD(model)},
    {FIELD(card)},
    {FIELD(firmware)},
    {FIELD(link_layer)},
    {FIELD(state), CHOICES(port_state_names), .flags = FIELD_OPTIONAL},
    {FIELD(physical_state)},
    {FIELD(rate), .flags = FIELD_POSITIVE},
    {FIELD(link), .table = &pcie_link_fields},
    {FIELD(link_maximum), .table = &pcie_link_fields},
    {FIELD(numa_node), .most = NODE_MAX - 1},
    {FIELD(near)},
    {FIELD(beside_gpu), .flags = FIELD_IF_TRUE},
    {FIELD(management), .flags = FIELD_IF_TRUE},
    COUNTER(link_failures),
    COUNTER(symbol_errors),
    COUNTER(receive_errors),
    SOURCE_FIELD);
