/* Which devices CUDA shows, and in what order. */
#include "cuda/driver.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum { NO_MATCH = -1, PREFIX_LENGTH = 4 };

static int list_devices(Device *all) {
    const char *const order = getenv("CUDA_DEVICE_ORDER");
    const bool by_bus = order != NULL && strcmp(order, "PCI_BUS_ID") == 0;
    int count = 0;
    for (int i = 0; i < machine()->gpu_count; i++) {
        const int index = by_bus ? i : machine()->cuda_order[i];
        const Gpu *const gpu = &machine()->gpus[index];
        if (gpu->instance_count == 0) {
            all[count++] = (Device){.partition = &gpu->whole, .gpu = index};
        }
        for (uint32_t k = 0; k < gpu->instance_count; k++) {
            all[count++] = (Device){.partition = &gpu->instances[k], .gpu = index};
        }
    }
    return count;
}

/* A prefix must fit one UUID only. That of a GPU in MIG mode selects its first instance. */
static int match_uuid(const char *entry, size_t length, const Device *all, int count) {
    const bool instance = strncmp(entry, "MIG-", PREFIX_LENGTH) == 0;
    if (length <= PREFIX_LENGTH || (!instance && strncmp(entry, "GPU-", PREFIX_LENGTH) != 0)) {
        return NO_MATCH;
    }
    const Partition *matched = NULL;
    int match = NO_MATCH;
    for (int i = 0; i < count; i++) {
        const Partition *const whole = &gpu_of(&all[i])->whole;
        const Partition *const named = instance ? all[i].partition : whole;
        if ((instance && named == whole) || named == matched ||
            strncmp(named->uuid, entry + PREFIX_LENGTH, length - PREFIX_LENGTH) != 0) {
            continue;
        }
        if (matched != NULL) {
            return NO_MATCH;
        }
        matched = named;
        match = i;
    }
    return match;
}

static int match_entry(const char *entry, size_t length, const Device *all, int count) {
    if (!isdigit((unsigned char)entry[0])) {
        return match_uuid(entry, length, all, count);
    }
    const long index = strtol(entry, NULL, 10);
    return index < count ? (int)index : NO_MATCH;
}

static void apply_mask(void) {
    const char *entry = getenv("CUDA_VISIBLE_DEVICES");
    if (entry == NULL) {
        driver.device_count = list_devices(driver.devices);
        return;
    }
    Device all[MOST_DEVICES];
    bool listed[MOST_DEVICES] = {false};
    const int count = list_devices(all);
    driver.device_count = 0;
    for (;;) {
        entry += strspn(entry, " ");
        const size_t length = strcspn(entry, ",");
        const int match = match_entry(entry, length, all, count);
        if (match == NO_MATCH) {
            return;
        }
        /* Naming a device twice voids the whole list. */
        if (listed[match]) {
            driver.device_count = 0;
            return;
        }
        listed[match] = true;
        driver.devices[driver.device_count++] = all[match];
        entry += length + (entry[length] == ',');
    }
}

void find_visible_devices(void) {
    apply_mask();
    for (int i = 0; machine()->one_mig_instance && i < driver.device_count; i++) {
        if (gpu_of(&driver.devices[i])->instance_count > 0) {
            driver.devices[0] = driver.devices[i];
            driver.device_count = 1;
        }
    }
}
