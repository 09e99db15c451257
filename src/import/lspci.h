/* One PCI function, as lspci lists it. */
#pragma once

#include "import/importer.h"

typedef enum {
    FUNCTION_OTHER,
    FUNCTION_UNNAMED, /* grep has left only its link */
    FUNCTION_GPU,
    FUNCTION_NIC,
    FUNCTION_BRIDGE,
    FUNCTION_NVLINK_SWITCH
} FunctionKind;

struct PciFunction {
    PciAddress pci;
    FunctionKind kind;
    Label name; /* empty if lspci does not know it */
    bool nvidia, has_display, is_gone, is_virtual, is_tunnel, is_switch_port, lacks_bar;
    bool has_lost_lanes; /* lspci says so */
    PcieLink supported, current;
    CountFact secondary_bus, numa_node;
    FlagFact acs_redirect;
    uint64_t largest_bar_bytes;
    const char *file;
    uint64_t line, link_line;
};
