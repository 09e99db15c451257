/* A GPU's place on the PCI bus, from sysfs. */
#include "inventory/inventory.h"

#include <math.h>
#include <string.h>

#define PCI_VENDOR_AMD 0x1002
#define PCI_VENDOR_INTEL 0x8086
#define PCI_VENDOR_QEMU 0x1B36
#define PCI_VENDOR_VMWARE 0x15AD
#define PCI_CLASS_BRIDGE 0x0604

#define EXTENDED_CAPABILITIES 0x100
#define CAPABILITY_MAX 480 /* as many as fit; a damaged list may loop */
#define CAPABILITY_ACS 0x000D
#define ACS_REDIRECTS 0x000C /* of requests, and of completions */

static PcieLink read_link(const char *directory, const char *prefix) {
    static const double gigatransfers[] = {2.5, 5, 8, 16, 32, 64, 128};
    const double speed = sysfs_number(directory, label("%s_link_speed", prefix).text);
    const double width = sysfs_number(directory, label("%s_link_width", prefix).text);
    for (uint32_t i = 0; i < COUNT_OF(gigatransfers); i++) {
        /* A virtual function reports a width of 0, 63 or 255. */
        if (speed == gigatransfers[i] && width >= 1 && width <= 32) {
            return (PcieLink){i + 1, (uint32_t)width};
        }
    }
    return (PcieLink){0};
}

static bool find_device(const PciAddress *address, SystemPath *path) {
    return address->text[0] != '\0' &&
           os_resolve_path(system_path("/sys/bus/pci/devices/%s", address->text).text, path->text);
}

/* Moves `path` up. False unless it then names a real bridge. A hypervisor's bridges do not count, since their
 * links are made up. */
static bool climb(SystemPath *path) {
    *strrchr(path->text, '/') = '\0';
    const double vendor = sysfs_number(path->text, "vendor");
    return floor(sysfs_number(path->text, "class") / 0x100) == PCI_CLASS_BRIDGE &&
           vendor != PCI_VENDOR_QEMU && vendor != PCI_VENDOR_VMWARE;
}

/* AMD's and Intel's cards hide the GPU behind a switch of their own, whose inner link says nothing about
 * the slot. Returns the port that faces the slot. */
static SystemPath find_card_edge(SystemPath path) {
    const double vendor = sysfs_number(path.text, "vendor");
    SystemPath above = path;
    for (int ports = 0; ports < 2; ports++) {
        if ((vendor != PCI_VENDOR_AMD && vendor != PCI_VENDOR_INTEL) || !climb(&above) ||
            sysfs_number(above.text, "vendor") != vendor) {
            return path;
        }
    }
    return above;
}

PcieLink pcie_current_link(const PciAddress *address) {
    SystemPath path;
    return find_device(address, &path) ? read_link(find_card_edge(path).text, "current") : (PcieLink){0};
}

/* Whether ACS sends peer requests up to the root complex; unsupported without the right to read that far. */
static FlagFact read_redirection(const char *directory) {
    uint32_t offset = EXTENDED_CAPABILITIES;
    for (uint32_t visited = 0; offset >= EXTENDED_CAPABILITIES && visited < CAPABILITY_MAX; visited++) {
        uint32_t words[2]; /* the header; then, for ACS, what it can do and what is turned on */
        if (!os_read_at(sysfs_path(directory, "config").text, offset, words, sizeof words)) {
            return flag_fact(false, false);
        }
        if ((words[0] & 0xFFFF) == CAPABILITY_ACS) {
            return flag_fact(true, (words[1] >> 16 & ACS_REDIRECTS) != 0);
        }
        offset = words[0] >> 20 & ~3U;
    }
    return flag_fact(true, false);
}

static void list_bridges(Links *links, SystemPath path) {
    links->bridges_state = FACT_KNOWN;
    while (climb(&path)) {
        Bridge *const bridge = APPEND(links->bridges, links->bridge_count);
        TEXT_SET(bridge->pci.text, "%s", strrchr(path.text, '/') + 1);
        bridge->current = read_link(path.text, "current");
        bridge->maximum = read_link(path.text, "max");
        bridge->acs_redirect = read_redirection(path.text);
    }
}

void pcie_note_loaded_bridges(Device *device) {
    FOR_EACH(bridge, device->links.bridges, device->links.bridge_count) {
        const PcieLink link =
            read_link(system_path("/sys/bus/pci/devices/%s", bridge->pci.text).text, "current");
        bridge->loaded = link.generation > 0 ? link : bridge->loaded;
    }
}

static IommuMode read_iommu_mode(const char *directory) {
    if (!os_exists(sysfs_path(directory, "iommu_group").text)) {
        return IOMMU_OFF;
    }
    const SysfsText type = sysfs_text(directory, "iommu_group/type");
    return strncmp(type.text, "DMA", 3) == 0    ? IOMMU_TRANSLATED
           : strcmp(type.text, "identity") == 0 ? IOMMU_PASSTHROUGH
                                                : IOMMU_UNKNOWN;
}

/* Adds what the card and the slot each support. NVML's maximum width is the card's, whatever the slot has. */
static void describe_ends(PcieLinks *links, SystemPath edge) {
    const PcieLink card = read_link(edge.text, "max");
    if (links->maximum.generation == 0) {
        links->idle = read_link(edge.text, "current");
        links->maximum = card;
    }
    links->card.generation = MAX(MAX(links->card.generation, card.generation), links->maximum.generation);
    links->card.width = MAX(links->maximum.width, card.width);
    const PcieLink slot = climb(&edge) ? read_link(edge.text, "max") : (PcieLink){0};
    if (slot.generation > 0) {
        links->slot = slot;
        links->maximum.generation = MIN(links->maximum.generation, slot.generation);
        links->maximum.width = MIN(links->maximum.width, slot.width);
    }
}

void pcie_describe(Device *device) {
    SystemPath path;
    if (!find_device(&device->pci, &path)) {
        return;
    }
    const double node = sysfs_number(path.text, "numa_node");
    device->numa_node = node >= 0 && node < INT32_MAX ? (int32_t)node : NO_NODE;
    device->iommu = read_iommu_mode(path.text);
    const SystemPath edge = find_card_edge(path);
    list_bridges(&device->links, edge);
    if (!device->integrated) {
        describe_ends(&device->links.pcie, edge);
    }
}
