#include "model/links.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Far above any generation or width, so that only damage is refused. */
#define LINK_NUMBER_MAX 1024
/* Each bridge takes one of a PCI domain's bus numbers. */
#define BRIDGE_MAX 256
/* From NVLink 4 on, a link's GB/s are a multiple of this, of which one part in 17 is error correction. */
#define NVLINK_RAW_RATE 26.5625

const char *const far_end_names[FAR_END_COUNT] = {"unknown", "gpu", "cpu", "switch"};

#define RECORD PcieLink
FIELD_TABLE(pcie_link_fields, "link",
    {FIELD_AS("gen", generation), .flags = FIELD_REQUIRED, .most = LINK_NUMBER_MAX},
    {FIELD(width), .flags = FIELD_ALWAYS, .most = LINK_NUMBER_MAX});
#undef RECORD

#define LINK(member)                                                                                         \
    { FIELD(member), .table = &pcie_link_fields }

#define RECORD PcieLinks
static FIELD_TABLE(pcie_links_fields, "pcie",
    LINK(idle),
    LINK(loaded),
    LINK(maximum),
    LINK(card),
    LINK(slot));
#undef RECORD

static bool is_active(const void *link) {
    return ((const NvLink *)link)->active;
}

#define RECORD NvLink
static FIELD_TABLE(nvlink_fields, "nvlink",
    {FIELD(index), .flags = FIELD_ALWAYS, .most = NVLINK_MAX - 1},
    {FIELD(active), .flags = FIELD_ALWAYS},
    {FIELD(rate), .flags = FIELD_POSITIVE, .applies = is_active},
    {FIELD(peer_to_peer), .applies = is_active},
    {FIELD(sli), .applies = is_active},
    {FIELD(far_end), CHOICES(far_end_names), .applies = is_active},
    {FIELD_AS("far_pci", far_pci.text), .applies = is_active});
#undef RECORD

#define RECORD PcieErrors
static FIELD_TABLE(pcie_error_fields, "aer",
    COUNTER(correctable),
    COUNTER(nonfatal),
    COUNTER(fatal));
#undef RECORD

#define RECORD Bridge
static FIELD_TABLE(bridge_fields, "bridge",
    {FIELD_AS("pci", pci.text)},
    LINK(current),
    LINK(maximum),
    LINK(loaded),
    {FIELD(tunnel), .flags = FIELD_IF_TRUE},
    {FIELD(acs_redirect)},
    {FIELD(aer), .table = &pcie_error_fields});
#undef RECORD

#define RECORD Links
FIELD_TABLE(links_fields, "links",
    {FIELD(pcie), .table = &pcie_links_fields},
    {FIELD(aer), .table = &pcie_error_fields},
    {FIELD(chip_to_chip), .flags = FIELD_IF_TRUE},
    {LIST(nvlinks, nvlink_count), .table = &nvlink_fields, .most = NVLINK_MAX},
    {LIST(bridges, bridge_count), .table = &bridge_fields, .state_offset = offsetof(Links, bridges_state),
     .most = BRIDGE_MAX});

PciAddress pci_address(uint32_t domain, uint32_t bus, uint32_t slot, uint32_t function) {
    PciAddress address = {{0}};
    TEXT_SET(address.text, "%04x:%02x:%02x.%x", domain, bus, slot, function);
    return address;
}

const char *pci_address_parse(const char *text, PciAddress *address) {
    uint32_t parts[3] = {0}; /* domain, bus and device */
    size_t count = 0;
    size_t digits = 0;
    for (bool more = true; more; count++) {
        digits = strspn(text, "0123456789abcdefABCDEF");
        if (digits < 2 || digits > 8) {
            return NULL;
        }
        memmove(parts, parts + 1, 2 * sizeof *parts);
        parts[2] = (uint32_t)strtoul(label("%.*s", (int)digits, text).text, NULL, 16);
        text += digits;
        more = count < 2 && text[0] == ':' && isxdigit((unsigned char)text[1]);
        text += more;
    }
    const bool has_function = text[0] == '.' && text[1] >= '0' && text[1] <= '7';
    if (count < 2 || digits != 2 || parts[1] > 0xFF || parts[2] > 0x1F) {
        return NULL;
    }
    *address = pci_address(parts[0], parts[1], parts[2], has_function ? (uint32_t)(text[1] - '0') : 0);
    return text + (has_function ? 2 : 0);
}

bool pci_same_device(const PciAddress *a, const PciAddress *b) {
    const size_t length = strcspn(a->text, ".");
    return length > 0 && strncmp(a->text, b->text, length + 1) == 0;
}

Label link_name(PcieLink link) {
    return link.generation > 0 ? label("Gen%u x%u", link.generation, link.width) : label("unknown");
}

double pcie_rate(PcieLink link) {
    /* GB/s a lane: the line rate less 8b/10b, 128b/130b or, from Gen6, the flit's overhead. */
    static const double lanes[] = {NAN,        2.5 / 10,   5.0 / 10,        16.0 / 16.25,
                                   32 / 16.25, 64 / 16.25, 8 * 242.0 / 256, 16 * 242.0 / 256};
    return link.generation < COUNT_OF(lanes) && link.width > 0 ? lanes[link.generation] * link.width : NAN;
}

double nvlink_data_rate(double speed) {
    const double raw = round(speed / NVLINK_RAW_RATE) * NVLINK_RAW_RATE;
    return fabs(speed - raw) < 0.002 ? raw * 16 / 17 : speed;
}

uint32_t active_nvlinks(const Links *links) {
    uint32_t active = 0;
    FOR_EACH(link, links->nvlinks, links->nvlink_count) {
        active += link->active;
    }
    return active;
}

double fastest_nvlink(const Links *links) {
    double fastest = 0;
    FOR_EACH(link, links->nvlinks, links->nvlink_count) {
        fastest = link->active ? fmax(fastest, link->rate) : fastest;
    }
    return fastest;
}

bool reaches_nvlink_switch(const Links *links) {
    bool any = false;
    FOR_EACH(link, links->nvlinks, links->nvlink_count) {
        any = any || (link->active && link->far_end == FAR_END_SWITCH);
    }
    return any;
}

bool is_tunnelled(const Links *links) {
    bool any = false;
    FOR_EACH(bridge, links->bridges, links->bridge_count) {
        any = any || bridge->tunnel;
    }
    return any;
}
