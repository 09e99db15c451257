/* The functions in the output of `lspci`, with their links if it had -vv. lspci_tree.c makes GPUs and NICs of
 * them. */
#include "import/lspci.h"

#include <string.h>

/* Several times what the largest server has. */
#define FUNCTIONS_MAX 8192
#define CLASS_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789 -[]"
#define CLASS_MAX 60
#define HEX_DIGITS "0123456789abcdef"

typedef struct {
    PciFunction function;
    bool is_open;
    bool is_in_capabilities; /* where SR-IOV lists regions of its own */
} Listing;

static bool mentions(const Phrase *text, const char *const *words) {
    while (*words != NULL && strstr(text->text, *words) == NULL) {
        words++;
    }
    return *words != NULL;
}

#define MENTIONS(text, ...) mentions(text, STOPS(__VA_ARGS__))

static void end_function(Importer *importer, Listing *listing) {
    const PciFunction *const function = &listing->function;
    const bool is_wanted = function->kind == FUNCTION_UNNAMED
                               ? (function->supported.width == 16 && function->current.width > 0) ||
                                     (function->supported.width == 0 && function->has_lost_lanes)
                               : function->kind != FUNCTION_OTHER;
    if (listing->is_open && is_wanted && importer->function_count == FUNCTIONS_MAX) {
        importer_refuse(importer, "it lists more than %d PCI devices; " DIFFERENT_MACHINES, FUNCTIONS_MAX);
    } else if (listing->is_open && is_wanted) {
        *APPEND(importer->functions, importer->function_count) = *function;
        importer_add_origin(importer, "lspci");
        importer->has_facts = true;
    }
    listing->is_open = false;
}

static void begin_function(Importer *importer, FunctionKind kind, PciAddress address) {
    Listing *const listing = importer->state;
    end_function(importer, listing);
    *listing = (Listing){
        {address, kind, .file = importer->file, .line = importer_source(importer).line}, true, false};
}

/* The product in "NVIDIA Corporation GA100 [A100 SXM4 40GB] [10de:20b0] (rev a1)". */
static Label product_name(const char *description) {
    Label name = {{0}};
    for (const char *at = description; (at = strchr(at, '[')) != NULL; at++) {
        const int length = (int)strcspn(at + 1, "]");
        if (memchr(at, ':', (size_t)length) == NULL && text_after(at, "[AMD") == NULL &&
            text_after(at, "[VGA") == NULL) {
            name = label("%.*s", length, at + 1);
        }
    }
    return name;
}

static FunctionKind kind_of(const Phrase *class, const Phrase *description) {
    if (MENTIONS(class, "VGA compatible", "3D controller", "Display controller", "Processing accelerators")) {
        return MENTIONS(description, "NVIDIA", "AMD/ATI", "[Arc", "Data Center GPU") ? FUNCTION_GPU
                                                                                     : FUNCTION_OTHER;
    }
    if (MENTIONS(class, "Infiniband controller") ||
        (MENTIONS(class, "Ethernet controller", "Network controller") && MENTIONS(description, "Mellanox"))) {
        return MENTIONS(description, "Virtual Function") ? FUNCTION_OTHER : FUNCTION_NIC;
    }
    return MENTIONS(class, "PCI bridge")                                  ? FUNCTION_BRIDGE
           : MENTIONS(class, "Bridge") && MENTIONS(description, "NVIDIA") ? FUNCTION_NVLINK_SWITCH
                                                                          : FUNCTION_OTHER;
}

/* The matcher finds the dot and the digit of "03:00.0 3D controller: NVIDIA ...". */
static void read_heading(Importer *importer, const char **at) {
    const char *start = importer->place;
    const size_t length = strspn(*at, CLASS_CHARACTERS);
    if (**at != ' ' || length > CLASS_MAX || (*at)[length] != ':' || (*at)[length - 1] == ' ' ||
        (*at)[length + 1] != ' ') {
        return;
    }
    while (start > importer->text && importer->place - start < 10 &&
           strchr(HEX_DIGITS ":", start[-1]) != NULL) {
        start--;
    }
    /* A prefix may end in a colon or a digit, so what is not a whole address with its domain is one without.
     */
    start = importer->place - start == 10 ? start : importer->place - MIN(importer->place - start, 5);
    PciAddress address;
    Phrase class;
    if (pci_address_parse(start, &address) != *at || !take_fields(at, "%s:", &class)) {
        return;
    }
    const Phrase description =
        take_phrase(at, STOPS("(rev", "(prog-if", "Subsystem:", "Control:", "Physical Slot:"));
    const FunctionKind kind = kind_of(&class, &description);
    /* A card's other functions share the link of its first. */
    begin_function(importer,
                   kind == FUNCTION_BRIDGE || strstr(address.text, ".0") != NULL ? kind : FUNCTION_OTHER,
                   address);
    PciFunction *const function = &((Listing *)importer->state)->function;
    function->name = product_name(description.text);
    function->nvidia = MENTIONS(&description, "NVIDIA");
    function->has_display = MENTIONS(&class, "VGA");
    function->is_gone = comes_next(*at, "(rev ff)");
    function->is_virtual =
        MENTIONS(&description, "Red Hat", "QEMU", "VMware", "XIO3130", "Amazon", "Microsoft");
    function->is_tunnel = MENTIONS(&description, "Thunderbolt", "USB4");
}

/* What follows a command is not part of the function before it. With -s, the command says whose it is. */
static void read_command(Importer *importer, const char **at) {
    const Phrase options = take_phrase(at, STOPS("|", "Lnk", "."));
    const char *selected = text_after_key(options.text, "s ");
    PciAddress address = {{0}};
    if (options.text[0] == '-' && selected != NULL) {
        take_address(&selected, &address);
    }
    *at = importer->place + strlen("lspci");
    begin_function(importer, FUNCTION_UNNAMED, address);
}

static PciFunction *open_function(const Importer *importer) {
    Listing *const listing = importer->state;
    return listing->is_open ? &listing->function : NULL;
}

/* "Port #0, Speed 16GT/s (ok), Width x16" */
static PcieLink take_link(const char **at) {
    static const double speeds[] = {2.5, 5, 8, 16, 32, 64};
    uint64_t number = 0;
    double speed = 0;
    Phrase remark;
    take_fields(at, "Port #%u,", &number);
    if (!take(at, "Speed") || !take_number(at, &speed) ||
        !take_fields(at, "GT/s%s, Width x%u", &remark, &number) || **at == '\0' || number == 0 ||
        number > 32) {
        return (PcieLink){0};
    }
    uint32_t generation = 0;
    while (generation < COUNT_OF(speeds) && speeds[generation] <= speed) {
        generation++;
    }
    return (PcieLink){generation, generation > 0 ? (uint32_t)number : 0};
}

static void read_capability(Importer *importer, const char **at) {
    const PciFunction *const open = open_function(importer);
    if (open == NULL || open->supported.generation > 0) {
        begin_function(importer, FUNCTION_UNNAMED, (PciAddress){{0}});
    }
    ((Listing *)importer->state)->function.supported = take_link(at);
}

static void read_status(Importer *importer, const char **at) {
    const PciFunction *const open = open_function(importer);
    if (open == NULL || open->link_line > 0) {
        begin_function(importer, FUNCTION_UNNAMED, (PciAddress){{0}});
    }
    PciFunction *const function = &((Listing *)importer->state)->function;
    function->link_line = importer_source(importer).line;
    function->current = take_link(at);
    function->has_lost_lanes = function->current.width > 0 && comes_next(*at, "(downgraded)");
}

/* " 1: Memory at 13000000000 (64-bit, prefetchable) [size=64G]" */
static void read_region(Importer *importer, const char **at) {
    static const char *const units[] = {"K]", "M]", "G]", "T]"};
    PciFunction *const function = open_function(importer);
    if (function == NULL || ((Listing *)importer->state)->is_in_capabilities) {
        return;
    }
    function->lacks_bar |= comes_next(*at, "<unassigned>") || comes_next(*at, "<ignored>");
    Phrase flags;
    uint64_t size = 0;
    if (take_fields(at, "%s[size=%u", &flags, &size) && strstr(flags.text, " prefetchable") != NULL) {
        const size_t unit = take_one_of(at, units, COUNT_OF(units));
        const uint64_t bytes = unit < COUNT_OF(units) && size <= KIB ? size << (10 * (unit + 1)) : 0;
        function->largest_bar_bytes = MAX(function->largest_bar_bytes, bytes);
    }
}

typedef enum { FACT_GONE, FACT_CAPABILITIES, FACT_BUS, FACT_NODE, FACT_ACS, FACT_SWITCH_PORT } FunctionFact;

static void read_fact(Importer *importer, const char **at) {
    PciFunction *const function = open_function(importer);
    uint32_t bus = 0;
    uint64_t node = 0;
    Phrase bits;
    if (function == NULL) {
        return;
    }
    function->is_gone |= importer->variant == FACT_GONE;
    function->is_switch_port |= importer->variant == FACT_SWITCH_PORT;
    ((Listing *)importer->state)->is_in_capabilities |= importer->variant == FACT_CAPABILITIES;
    if (importer->variant == FACT_BUS && take_fields(at, "%x,", &bus)) {
        function->secondary_bus = count_fact(true, bus);
    } else if (importer->variant == FACT_NODE && take_fields(at, "%u", &node)) {
        function->numa_node = count_fact(node < NODE_MAX, node);
    } else if (importer->variant == FACT_ACS && take_fields(at, "%sUpstreamFwd", &bits)) {
        function->acs_redirect = flag_fact(true, MENTIONS(&bits, "ReqRedir+", "CmpltRedir+"));
    }
}

void read_lspci(Importer *importer, const char *text) {
    static const Matcher matchers[] = {
        {".0", read_heading, .is_common = true},
        {".1", read_heading, .is_common = true},
        {".2", read_heading, .is_common = true},
        {".3", read_heading, .is_common = true},
        {".4", read_heading, .is_common = true},
        {".5", read_heading, .is_common = true},
        {".6", read_heading, .is_common = true},
        {".7", read_heading, .is_common = true},
        {"lspci", .read = read_command},
        {"LnkCap:", .read = read_capability},
        {"LnkSta:", .read = read_status},
        {"Memory at", .read = read_region},
        {"Unknown header type 7f", read_fact, .variant = FACT_GONE},
        {"Capabilities:", read_fact, .variant = FACT_CAPABILITIES},
        {"secondary=", read_fact, .variant = FACT_BUS},
        {"NUMA node:", read_fact, .variant = FACT_NODE},
        {"ACSCtl:", read_fact, .variant = FACT_ACS},
        {"Downstream Port (", read_fact, .variant = FACT_SWITCH_PORT},
        {0},
    };
    Listing listing = {0};
    importer_scan_with(importer, text, matchers, &listing);
    end_function(importer, &listing);
}
