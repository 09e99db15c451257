/* The kernel's counts of PCIe errors. They are kept in its own memory, so reading them cannot hang. */
#include "inventory/inventory.h"

static void read_counter(const char *directory, const char *file, const char *key, ErrorCounter *counter) {
    const CountFact now = count_of_reading(sysfs_number_after(directory, file, key));
    if (IS_KNOWN(counter->total)) {
        counter_update(counter, now);
    } else if (IS_KNOWN(now)) {
        counter->total = now;
    }
}

/* The names of single errors vary between kernels, so only the totals are read. */
static void read_errors(const PciAddress *address, PcieErrors *errors) {
    const SystemPath path = pcie_device_path(address->text);
    read_counter(path.text, "aer_dev_correctable", "TOTAL_ERR_COR", &errors->correctable);
    read_counter(path.text, "aer_dev_nonfatal", "TOTAL_ERR_NONFATAL", &errors->nonfatal);
    read_counter(path.text, "aer_dev_fatal", "TOTAL_ERR_FATAL", &errors->fatal);
}

void aer_read(Device *device) {
    read_errors(&device->pci, &device->links.aer);
    FOR_EACH(bridge, device->links.bridges, device->links.bridge_count) {
        read_errors(&bridge->pci, &bridge->aer);
    }
}
