#include "inventory/pcie.h"

#include "inventory/sysfs.h"
#include "os/system.h"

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
    return os_has_unix_tree() && address->text[0] != '\0' &&
           os_resolve_path(system_path("/sys/bus/pci/devices/%s", address->text).text, path->text);
}

/* Steps to the bridge above, if there is one. A hypervisor's bridges report made-up links, and do not count.
 */
static bool climb(SystemPath *path) {
    *strrchr(path->text, '/') = '\0';
    const double vendor = sysfs_number(path->text, "vendor");
    return floor(sysfs_number(path->text, "class") / 0x100) == PCI_CLASS_BRIDGE &&
           vendor != PCI_VENDOR_QEMU && vendor != PCI_VENDOR_VMWARE;
}

/* AMD's and Intel's cards hide the GPU behind a switch of their own, whose inner link says nothing about
 * the slot. Gives the port that faces the slot. */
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

/* Whether ACS sends peer requests up to the root complex; null without the right to read that far. */
static json_t *read_redirection(const char *directory) {
    char path[PATH_BYTES];
    TEXT_SET(path, "%s/config", directory);
    uint32_t offset = EXTENDED_CAPABILITIES;
    for (uint32_t visited = 0; offset >= EXTENDED_CAPABILITIES && visited < CAPABILITY_MAX; visited++) {
        uint32_t words[2]; /* the header; then, for ACS, what it can do and what is turned on */
        if (!os_read_at(path, offset, words, sizeof words)) {
            return json_null();
        }
        if ((words[0] & 0xFFFF) == CAPABILITY_ACS) {
            return json_boolean((words[1] >> 16 & ACS_REDIRECTS) != 0);
        }
        offset = words[0] >> 20 & ~3U;
    }
    return json_false();
}

static void list_bridges(Device *device, SystemPath path) {
    json_t *const bridges = json_array_at(device->details, "bridges");
    while (climb(&path)) {
        json_t *const bridge = json_append_object(bridges);
        json_put_text(bridge, "pci", strrchr(path.text, '/') + 1);
        link_to_json(bridge, "current", read_link(path.text, "current"));
        link_to_json(bridge, "maximum", read_link(path.text, "max"));
        json_object_set_new(bridge, "acs_redirect", read_redirection(path.text));
    }
}

void pcie_note_loaded_bridges(Device *device) {
    const json_t *const bridges = json_object_get(device->details, "bridges");
    for (size_t i = 0; i < json_array_size(bridges); i++) {
        json_t *const bridge = json_array_get(bridges, i);
        link_to_json(
            bridge, "loaded",
            read_link(system_path("/sys/bus/pci/devices/%s", json_get_text(bridge, "pci")).text, "current"));
    }
}

static const char *read_iommu_mode(const char *directory) {
    const Label type = sysfs_text(directory, "iommu_group/type");
    if (!sysfs_has(directory, "iommu_group")) {
        return "off";
    }
    return strncmp(type.text, "DMA", 3) == 0    ? "translated"
           : strcmp(type.text, "identity") == 0 ? "passthrough"
                                                : "unknown";
}

/* NVML's maximum width is the card's, whatever the slot has. */
static void describe_ends(Links *links, SystemPath edge) {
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
    json_put_text(device->details, "iommu", read_iommu_mode(path.text));
    list_bridges(device, find_card_edge(path));

    if (!device->integrated) {
        describe_ends(&device->links, find_card_edge(path));
    }
}
