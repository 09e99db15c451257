/* The ports of RDMA adapters, from /sys/class/infiniband. Their counters come from firmware, which can hang.
 */
#include "inventory/inventory.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The kernel numbers DOWN as 1, and the other states follow in the order of PortState. */
#define FIRST_PORT_STATE 1
/* Gb/s; several times the fastest port made. */
#define PLAUSIBLE_RATE 100000

static CountFact read_count(const char *port, const char *name) {
    return count_of_reading(sysfs_number(port, label("counters/%s", name).text));
}

static void read_counters(const char *port, Nic *nic) {
    nic->link_failures.total =
        count_sum(count_sum(read_count(port, "link_downed"), read_count(port, "local_link_integrity_errors")),
                  read_count(port, "excessive_buffer_overrun_errors"));
    nic->symbol_errors.total = read_count(port, "symbol_error");
    nic->receive_errors.total =
        count_sum(read_count(port, "port_rcv_errors"), read_count(port, "link_error_recovery"));
}

/* A route's line starts with its interface and its destination. */
static bool has_default_route(const char *interface) {
    char routes[64 * KIB];
    return os_read_text(system_path("/proc/net/route").text, routes, sizeof routes) &&
           strstr(routes, label("\n%s\t00000000\t", interface).text) != NULL;
}

/* EFA always calls its port active, so its network interface is asked too. */
static void read_interfaces(const char *device, Nic *nic) {
    const SystemPath folder = sysfs_path(device, "net");
    TextList names = sysfs_list(folder.text);
    char driver[PATH_BYTES];
    const bool is_efa = os_resolve_path(sysfs_path(device, "driver").text, driver) &&
                        strcmp(os_file_name(driver), "efa") == 0;
    FOR_EACH(name, names.items, names.count) {
        nic->management |= has_default_route(*name);
        if (is_efa &&
            strcmp(sysfs_text(sysfs_path(folder.text, *name).text, "operstate").text, "down") == 0) {
            nic->state = PORT_DOWN;
        }
    }
    text_list_free(&names);
}

static void read_port(const char *port, Nic *nic) {
    const double state = sysfs_number(port, "state") - FIRST_PORT_STATE;
    nic->state = state >= 0 && state < PORT_STATE_COUNT ? (PortState)state : PORT_STATE_COUNT;
    const SysfsText physical = sysfs_text(port, "phys_state");
    const char *const word = text_after_key(physical.text, ": ");
    text_assign(&nic->physical_state, "%s", excerpt(word != NULL ? word : "").text);
    text_assign(&nic->link_layer, "%s", excerpt(sysfs_text(port, "link_layer").text).text);
    /* A port that is down shows a made-up rate. */
    const double rate = sysfs_number(port, "rate");
    nic->rate = nic->state != PORT_DOWN && rate >= 1 && rate < PLAUSIBLE_RATE ? rate : NAN;
    read_counters(port, nic);
}

static void read_card(const char *adapter, const char *device, Nic *nic) {
    char resolved[PATH_BYTES];
    if (os_resolve_path(device, resolved) && pci_address_parse(os_file_name(resolved), &nic->pci) != NULL) {
        const PcieLinks links = pcie_links_of(&nic->pci);
        nic->link = links.idle;
        nic->link_maximum = links.slot.generation > 0 ? links.maximum : (PcieLink){0};
    }
    const SysfsText board = sysfs_text(adapter, "board_id");
    text_assign(&nic->model, "%s",
                label("%s:%s%s%s", sysfs_text(device, "vendor").text, sysfs_text(device, "device").text,
                      board.text[0] != '\0' ? " " : "", board.text)
                    .text);
    text_assign(&nic->firmware, "%s", excerpt(sysfs_text(adapter, "fw_ver").text).text);
    const double node = sysfs_number(device, "numa_node");
    nic->numa_node = node >= 0 && node < NODE_MAX ? (int32_t)node : NO_NODE;
    read_interfaces(device, nic);
}

static void list_ports(const char *adapter, DeviceList *list) {
    const SystemPath device = sysfs_path(adapter, "device");
    /* On a host, a virtual function only repeats its card's port. A guest does not see `physfn`. */
    if (os_exists(sysfs_path(device.text, "physfn").text)) {
        return;
    }
    const SystemPath folder = sysfs_path(adapter, "ports");
    TextList ports = sysfs_list_sorted(folder.text);
    for (size_t i = 0; i < ports.count && list->nic_count < NIC_MAX; i++) {
        Nic *const nic = APPEND_RECORD(list->nics, list->nic_count, nic_fields);
        text_assign(&nic->id, "%s%s%s", os_file_name(adapter), i > 0 ? ":" : "", i > 0 ? ports.items[i] : "");
        read_port(sysfs_path(folder.text, ports.items[i]).text, nic);
        read_card(adapter, device.text, nic);
    }
    text_list_free(&ports);
}

void nics_read(DeviceList *list) {
    const SystemPath folder = system_path("/sys/class/infiniband");
    TextList adapters = sysfs_list_sorted(folder.text);
    list->nics_state = folder.text[0] != '\0' ? FACT_KNOWN : FACT_UNSUPPORTED;
    FOR_EACH(name, adapters.items, adapters.count) {
        list_ports(sysfs_path(folder.text, *name).text, list);
    }
    text_list_free(&adapters);
}

/* Among equally near GPUs, the one whose address is closest, so that a switch's NICs pair off with its GPUs.
 */
static double nearness(const Nic *nic, const Device *device, uint32_t depth) {
    const char *const buses[] = {strchr(nic->pci.text, ':'), strchr(device->pci.text, ':')};
    const double distance =
        buses[0] != NULL && buses[1] != NULL
            ? fabs((double)(strtol(buses[0] + 1, NULL, 16) - strtol(buses[1] + 1, NULL, 16)))
            : 0;
    const bool same_node = nic->numa_node != NO_NODE && nic->numa_node == device->numa_node;
    return depth > 0 || same_node ? 1 + depth + 1 / (2 + distance) : 0;
}

void nics_find_gpus(Report *report) {
    FOR_EACH(nic, report->nics, report->nic_count) {
        double best = 0;
        FOR_EACH_DEVICE(device, report) {
            const uint32_t depth = pcie_shared_depth(&nic->pci, &device->pci);
            if (!device->integrated && nearness(nic, device, depth) > best) {
                best = nearness(nic, device, depth);
                nic->near = device->id;
                nic->beside_gpu = depth > 0;
            }
        }
    }
}

void nics_update(Report *report, const DeviceList *later) {
    FOR_EACH(nic, report->nics, report->nic_count) {
        FOR_EACH(now, later->nics, later->nic_count) {
            if (strcmp(nic->id, now->id) == 0) {
                counter_update(&nic->link_failures, now->link_failures.total);
                counter_update(&nic->symbol_errors, now->symbol_errors.total);
                counter_update(&nic->receive_errors, now->receive_errors.total);
            }
        }
    }
}
