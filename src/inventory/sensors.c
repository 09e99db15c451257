/* Temperatures, fans, voltages and power, from the kernel's hwmon class. */
#include "inventory/inventory.h"

#include <math.h>
#include <string.h>

/* More than any chip has of one kind; numbering may have gaps. */
#define CHANNEL_MAX 256
#define CHIP_MAX 128

typedef struct {
    const char *prefix, *file, *kind, *unit;
    double scale;
    double lowest, highest; /* well outside anything real, so that only a broken sensor is marked */
} SensorQuantity;

static const SensorQuantity quantities[] = {
    {"temp", "input", "temperature", "C", 1e-3, -50, 150},
    {"fan", "input", "fan", "rpm", 1, 0, 50000},
    {"in", "input", "voltage", "V", 1e-3, -100, 1000},
    {"curr", "input", "current", "A", 1e-3, -2000, 2000},
    {"power", "input", "power", "W", 1e-6, 0, 100000},
    {"power", "average", "power", "W", 1e-6, 0, 100000},
};

static void read_channel(const char *directory, const char *chip, const SensorQuantity *quantity,
                         uint32_t channel, HostInfo *host) {
    const Label file = label("%s%u_%s", quantity->prefix, channel, quantity->file);
    if (!os_exists(sysfs_path(directory, file.text).text)) {
        return;
    }
    const Label channel_name = label("%s%u", quantity->prefix, channel);
    const SysfsText name = sysfs_text(directory, label("%s_label", channel_name.text).text);
    const double value = sysfs_number(directory, file.text) * quantity->scale;
    Sensor *const sensor = APPEND_RECORD(host->sensors, host->sensor_count, sensor_fields);
    text_assign(&sensor->chip, "%s", chip);
    text_assign(&sensor->name, "%s", name.text[0] != '\0' ? name.text : channel_name.text);
    text_assign(&sensor->kind, "%s", quantity->kind);
    text_assign(&sensor->unit, "%s", quantity->unit);
    sensor->value = real_fact(isfinite(value), value);
    sensor->value.implausible = value < quantity->lowest || value > quantity->highest;
}

void sensors_read(HostInfo *host) {
    host->sensors_state = FACT_KNOWN;
    for (uint32_t i = 0; i < CHIP_MAX; i++) {
        const SystemPath directory = system_path("/sys/class/hwmon/hwmon%u", i);
        const SysfsText chip = sysfs_text(directory.text, "name");
        /* Asking a disk for its temperature can wake it. */
        if (chip.text[0] == '\0' || strcmp(chip.text, "drivetemp") == 0 || strcmp(chip.text, "nvme") == 0) {
            continue;
        }
        for (size_t k = 0; k < COUNT_OF(quantities); k++) {
            for (uint32_t channel = 0; channel < CHANNEL_MAX; channel++) {
                read_channel(directory.text, chip.text, &quantities[k], channel, host);
            }
        }
    }
}
