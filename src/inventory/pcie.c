/* A GPU's place on the PCI bus, from sysfs. */
#include "inventory/inventory.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define VENDOR_IBM 0x1014
#define VENDOR_QEMU 0x1B36
#define VENDOR_TEXAS_INSTRUMENTS 0x104C
#define VENDOR_VMWARE 0x15AD

#define PCI_BASE_CLASS_DISPLAY 0x03
#define PCI_CLASS_BRIDGE 0x0604
#define PCI_CLASS_OTHER_BRIDGE 0x0680
#define PCI_CLASS_USB4_HOST 0x0C0340 /* with its programming interface */

/* Tunnels, drive bays and M.2 sockets have no more lanes than this. */
#define NARROW_PORT_LANES 4

#define EXTENDED_CAPABILITIES 0x100
#define CAPABILITY_MAX 480 /* as many as fit; a damaged list may loop */
#define CAPABILITY_ACS 0x000D
#define ACS_REDIRECTS 0x000C /* of requests, and of completions */

typedef struct {
    uint16_t vendor, device; /* a device of 0 is any */
} PciId;

/* A hypervisor's bridges, whose links are made up. QEMU also imitates a switch and a root port. */
static const PciId virtual_bridges[] = {{VENDOR_QEMU, 0},
                                        {VENDOR_VMWARE, 0},
                                        {VENDOR_TEXAS_INSTRUMENTS, 0x8232},
                                        {VENDOR_TEXAS_INSTRUMENTS, 0x8233},
                                        {VENDOR_INTEL, 0x3420}};

/* Intel's Falcon, Alpine, Titan, Goshen and Barlow Ridge, for machines that give no other sign of a tunnel.
 */
static const PciId thunderbolt_bridges[] = {
    {VENDOR_INTEL, 0x156B}, {VENDOR_INTEL, 0x156D}, {VENDOR_INTEL, 0x1576}, {VENDOR_INTEL, 0x1578},
    {VENDOR_INTEL, 0x15C0}, {VENDOR_INTEL, 0x15D3}, {VENDOR_INTEL, 0x15DA}, {VENDOR_INTEL, 0x15E7},
    {VENDOR_INTEL, 0x15EA}, {VENDOR_INTEL, 0x15EF}, {VENDOR_INTEL, 0x0B26}, {VENDOR_INTEL, 0x5786},
    {VENDOR_INTEL, 0x57A4}};

static bool is_among(const char *directory, const PciId *ids, size_t count) {
    const double vendor = sysfs_number(directory, "vendor");
    const double device = sysfs_number(directory, "device");
    FOR_EACH(id, ids, count) {
        if (vendor == id->vendor && (id->device == 0 || device == id->device)) {
            return true;
        }
    }
    return false;
}

SystemPath pcie_device_path(const char *address) {
    return address[0] != '\0' ? system_path("/sys/bus/pci/devices/%s", address) : (SystemPath){{0}};
}

/* The class and subclass; NAN if there is no such device. */
static double read_class(const char *directory) {
    return floor(sysfs_number(directory, "class") / 0x100);
}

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
    return address->text[0] != '\0' && os_resolve_path(pcie_device_path(address->text).text, path->text);
}

static bool is_real_bridge(const char *directory) {
    return read_class(directory) == PCI_CLASS_BRIDGE &&
           !is_among(directory, virtual_bridges, COUNT_OF(virtual_bridges));
}

/* Moves `path` up. False unless it then names a real bridge. */
static bool climb(SystemPath *path) {
    *strrchr(path->text, '/') = '\0';
    return is_real_bridge(path->text);
}

/* AMD's and Intel's cards hide the GPU behind a switch of their own, whose inner link says nothing about
 * the slot. Moves `path` to the port that faces the slot. False if that may be hidden, as in a guest. */
static bool find_card_edge(SystemPath *path) {
    const double vendor = sysfs_number(path->text, "vendor");
    if (vendor != VENDOR_AMD && vendor != VENDOR_INTEL) {
        return true;
    }
    SystemPath above = *path;
    if (!climb(&above)) {
        return false;
    }
    if (sysfs_number(above.text, "vendor") == vendor && climb(&above) &&
        sysfs_number(above.text, "vendor") == vendor) {
        *path = above;
    }
    return true;
}

PcieLink pcie_current_link(const PciAddress *address) {
    SystemPath path;
    return find_device(address, &path) && find_card_edge(&path) ? read_link(path.text, "current")
                                                                : (PcieLink){0};
}

RealFact pcie_read_utilization(const PciAddress *address) {
    const double percent = sysfs_number(pcie_device_path(address->text).text, "gpu_busy_percent");
    return percent >= 0 && percent <= 100 ? real_fact(true, percent) : (RealFact){0};
}

FarEnd pcie_far_end(const PciAddress *address) {
    const SystemPath path = pcie_device_path(address->text);
    const double class = read_class(path.text);
    const double vendor = sysfs_number(path.text, "vendor");
    if (class == PCI_CLASS_OTHER_BRIDGE) {
        return vendor == VENDOR_NVIDIA ? FAR_END_SWITCH
               : vendor == VENDOR_IBM  ? FAR_END_CPU
                                       : FAR_END_UNKNOWN;
    }
    return vendor == VENDOR_NVIDIA && floor(class / 0x100) == PCI_BASE_CLASS_DISPLAY ? FAR_END_GPU
                                                                                     : FAR_END_UNKNOWN;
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

/* Linux links a port that tunnels to the USB4 host interface that serves it. */
static bool is_served_by_usb4(const char *port) {
    static const char prefix[] = "supplier:pci:";
    TextList names = sysfs_list(port);
    bool found = false;
    FOR_EACH(name, names.items, names.count) {
        found = found ||
                (strncmp(*name, prefix, strlen(prefix)) == 0 &&
                 sysfs_number(pcie_device_path(*name + strlen(prefix)).text, "class") == PCI_CLASS_USB4_HOST);
    }
    text_list_free(&names);
    return found;
}

/* Being removable is not enough, since a device on a real PCIe cable is too. A tunnel mostly claims Gen1. */
static bool is_tunnel(const Bridge *lower, const Bridge *upper) {
    const SystemPath path = pcie_device_path(lower->pci.text);
    return lower->maximum.width <= NARROW_PORT_LANES &&
           (is_among(path.text, thunderbolt_bridges, COUNT_OF(thunderbolt_bridges)) ||
            is_served_by_usb4(pcie_device_path(upper->pci.text).text) ||
            (lesser_link(lower->maximum, upper->maximum).generation == 1 &&
             strcmp(sysfs_text(path.text, "removable").text, "removable") == 0));
}

/* Each pair is a switch's upstream port and the port above it. Above the first tunnel, a link beyond Gen1 is
 * the real one of the host's own controller. */
static void mark_tunnels(Links *links) {
    for (size_t i = 1; i + 1 < links->bridge_count; i += 2) {
        Bridge *const lower = &links->bridges[i];
        const bool is_real = is_tunnelled(links) && lower->maximum.generation > 1;
        lower->tunnel = lower[1].tunnel = !is_real && is_tunnel(lower, &lower[1]);
    }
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
    mark_tunnels(links);
}

void pcie_note_loaded_bridges(Device *device) {
    FOR_EACH(bridge, device->links.bridges, device->links.bridge_count) {
        const PcieLink link = read_link(pcie_device_path(bridge->pci.text).text, "current");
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

PcieLinks pcie_links_of(const PciAddress *address) {
    PcieLinks links = {0};
    SystemPath path;
    if (find_device(address, &path)) {
        describe_ends(&links, path);
    }
    return links;
}

uint32_t pcie_shared_depth(const PciAddress *one, const PciAddress *other) {
    SystemPath paths[2];
    if (!find_device(one, &paths[0]) || !find_device(other, &paths[1])) {
        return 0;
    }
    const char *const devices = text_after_key(paths[0].text, "/sys/devices/");
    uint32_t depth = 0;
    for (size_t i = 0; paths[0].text[i] == paths[1].text[i] && paths[0].text[i] != '\0'; i++) {
        depth += paths[0].text[i] == '/' && devices != NULL && paths[0].text + i > devices;
    }
    return depth;
}

static double socket_of_cpu(const char *number) {
    return sysfs_number(system_path("/sys/devices/system/cpu/cpu%ld", strtol(number, NULL, 10)).text,
                        "topology/physical_package_id");
}

/* The socket of the node's first and last CPU, or -1. Unlike hwloc, sysfs shows nodes outside our cpuset. */
static int32_t socket_of_node(int32_t node) {
    const SysfsText cpus = sysfs_text(system_path("/sys/devices/system/node/node%d", node).text, "cpulist");
    const char *last = cpus.text + strlen(cpus.text);
    while (last > cpus.text && last[-1] != ',' && last[-1] != '-') {
        last--;
    }
    const double socket = cpus.text[0] != '\0' ? socket_of_cpu(cpus.text) : NAN;
    return socket >= 0 && socket < INT32_MAX && socket == socket_of_cpu(last) ? (int32_t)socket : -1;
}

/* A connector's folder is named for its card, as card0-DP-1 is. */
static bool has_enabled_connector(const char *card) {
    TextList names = sysfs_list(card);
    bool any = false;
    FOR_EACH(name, names.items, names.count) {
        any = any || (text_after(*name, "card") != NULL &&
                      strcmp(sysfs_text(sysfs_path(card, *name).text, "enabled").text, "enabled") == 0);
    }
    text_list_free(&names);
    return any;
}

static FlagFact read_display(const char *directory) {
    const SystemPath folder = sysfs_path(directory, "drm");
    TextList cards = sysfs_list(folder.text);
    FlagFact found = {0};
    FOR_EACH(card, cards.items, cards.count) {
        found = flag_fact(true, found.value || has_enabled_connector(sysfs_path(folder.text, *card).text));
    }
    text_list_free(&cards);
    return found;
}

void pcie_describe(Device *device) {
    SystemPath path;
    if (!find_device(&device->pci, &path)) {
        return;
    }
    const double node = sysfs_number(path.text, "numa_node");
    device->numa_node = node >= 0 && node < INT32_MAX ? (int32_t)node : NO_NODE;
    device->status.drives_display = read_display(path.text);
    device->iommu = read_iommu_mode(path.text);
    device->socket = socket_of_node(device->numa_node);
    if (device->status.utilization_percent.state == FACT_UNREAD) {
        device->status.utilization_percent = pcie_read_utilization(&device->pci);
    }
    const bool sees_edge = find_card_edge(&path);
    list_bridges(&device->links, path);
    if (sees_edge && !device->integrated) {
        describe_ends(&device->links.pcie, path);
    }
}

/* A slot's address starts with the bus behind its port. Only a hot-plug slot has `adapter`, which tells of a
 * card that is there and does not answer. */
static bool find_port_of_empty_slot(const char *slot, SystemPath *port) {
    SysfsText bus = sysfs_text(slot, "address");
    const size_t length = strcspn(bus.text, ":") + strlen(":00");
    if (strlen(bus.text) < length || sysfs_number(slot, "adapter") > 0) {
        return false;
    }
    bus.text[length] = '\0';
    return !os_exists(system_path("/sys/bus/pci/devices/%s:00.0", bus.text).text) &&
           os_resolve_path(system_path("/sys/class/pci_bus/%s/device", bus.text).text, port->text) &&
           is_real_bridge(port->text);
}

static int compare_slots(const void *a, const void *b) {
    return strcmp(((const FreeSlot *)a)->pci.text, ((const FreeSlot *)b)->pci.text);
}

void pcie_list_free_slots(HostInfo *host) {
    const SystemPath slots = system_path("/sys/bus/pci/slots");
    TextList names = sysfs_list(slots.text);
    FOR_EACH(name, names.items, names.count) {
        SystemPath port;
        if (!find_port_of_empty_slot(sysfs_path(slots.text, *name).text, &port)) {
            continue;
        }
        FreeSlot slot = {.link = read_link(port.text, "max")};
        TEXT_SET(slot.pci.text, "%s", os_file_name(port.text));
        bool is_listed = false;
        FOR_EACH(listed, host->free_slots, host->free_slot_count) {
            is_listed = is_listed || compare_slots(listed, &slot) == 0;
        }
        if (!is_listed && slot.link.width > NARROW_PORT_LANES && host->free_slot_count < DEVICE_MAX) {
            *APPEND(host->free_slots, host->free_slot_count) = slot;
        }
    }
    text_list_free(&names);
    if (host->free_slot_count > 0) {
        qsort(host->free_slots, host->free_slot_count, sizeof *host->free_slots, compare_slots);
    }
}
