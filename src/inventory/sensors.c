#include "inventory/sensors.h"

#include "inventory/sysfs.h"
#include "os/system.h"

#include <math.h>
#include <string.h>

/* More than any chip has of one kind; numbering may have gaps. */
#define CHANNEL_MAX 256
#define CHIP_MAX 128

typedef struct {
    const char *prefix, *file, *kind, *unit;
    double scale;
    double lowest, highest; /* well outside anything real, so that only a broken sensor is marked */
} Quantity;

static const Quantity quantities[] = {
    {"temp", "input", "temperature", "C", 1e-3, -50, 150},
    {"fan", "input", "fan", "rpm", 1, 0, 50000},
    {"in", "input", "voltage", "V", 1e-3, -100, 1000},
    {"curr", "input", "current", "A", 1e-3, -2000, 2000},
    {"power", "input", "power", "W", 1e-6, 0, 100000},
    {"power", "average", "power", "W", 1e-6, 0, 100000},
};

static void read_channel(const char *directory, const char *chip, const Quantity *quantity, uint32_t channel,
                         json_t *list) {
    const Label file = label("%s%u_%s", quantity->prefix, channel, quantity->file);
    if (!sysfs_has(directory, file.text)) {
        return;
    }
    const Label name = sysfs_text(directory, label("%s%u_label", quantity->prefix, channel).text);
    const double value = sysfs_number(directory, file.text) * quantity->scale;
    json_t *const sensor = json_append_object(list);
    json_put_text(sensor, "chip", chip);
    json_put_text(sensor, "name",
                  name.text[0] != '\0' ? name.text : label("%s%u", quantity->prefix, channel).text);
    json_put_text(sensor, "kind", quantity->kind);
    json_put_text(sensor, "unit", quantity->unit);
    json_object_set_new(sensor, "value", isfinite(value) ? json_real(value) : json_null());
    json_put_flag(sensor, "implausible", value < quantity->lowest || value > quantity->highest);
}

void sensors_read(json_t *facts) {
    json_t *const list = json_array_at(facts, "sensors");
    for (uint32_t i = 0; i < CHIP_MAX && os_has_unix_tree(); i++) {
        const SystemPath directory = system_path("/sys/class/hwmon/hwmon%u", i);
        const Label chip = sysfs_text(directory.text, "name");
        /* Asking a disk for its temperature can wake it. */
        if (chip.text[0] == '\0' || strcmp(chip.text, "drivetemp") == 0 || strcmp(chip.text, "nvme") == 0) {
            continue;
        }
        for (size_t k = 0; k < COUNT_OF(quantities); k++) {
            for (uint32_t channel = 0; channel < CHANNEL_MAX; channel++) {
                read_channel(directory.text, chip.text, &quantities[k], channel, list);
            }
        }
    }
}
