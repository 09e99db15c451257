/* AMD GPUs, as the amdgpu and KFD drivers describe them in sysfs. Some files ask the card, and can hang. */
#include "inventory/inventory.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define LINK_TYPE_XGMI 11
/* KFD's gfx_target_version is major * 10000 + minor * 100 + stepping. */
#define GFX_VEGA 90000
#define GFX_MI300 90400
#define GFX_RDNA 100000
/* GDDR comes on at most 512 lines, and one stack of HBM has 1024. */
#define HBM_LEAST_BITS 1024
/* Well outside anything built, so that only a broken sensor is marked. */
#define PLAUSIBLE_CELSIUS 150
#define PLAUSIBLE_WATTS 5000

/* A property's name may end another's, so the match starts at a line. */
static double kfd_number(const char *folder, const char *name) {
    const SysfsText text = sysfs_text(folder, "properties");
    const Label line = label("\n%s ", name);
    const char *value = text_after(text.text, line.text + 1);
    value = value != NULL ? value : text_after_key(text.text, line.text);
    return value != NULL ? strtod(value, NULL) : NAN;
}

/* Transfers for each cycle of the clock that KFD gives. GDDR6's is an eighth of its bus clock. */
static double transfers_per_cycle(double target, double bits) {
    return bits >= HBM_LEAST_BITS ? (target >= GFX_MI300 && target < GFX_RDNA ? 4.0 : 2.0)
           : target >= GFX_RDNA   ? 16.0
           : target < GFX_VEGA    ? 4.0
                                  : NAN;
}

static uint64_t count_xgmi_peers(const char *node) {
    const SystemPath folder = sysfs_path(node, "io_links");
    TextList links = sysfs_list(folder.text);
    uint64_t count = 0;
    FOR_EACH(link, links.items, links.count) {
        count += kfd_number(sysfs_path(folder.text, *link).text, "type") == LINK_TYPE_XGMI;
    }
    text_list_free(&links);
    return count;
}

/* A card that is split into partitions has several nodes, none of which has all its memory. */
static void read_kfd(Device *device) {
    const SystemPath folder = system_path("/sys/class/kfd/kfd/topology/nodes");
    TextList nodes = sysfs_list(folder.text);
    uint32_t found = 0;
    FOR_EACH(name, nodes.items, nodes.count) {
        const SystemPath node = sysfs_path(folder.text, *name);
        const uint32_t place = (uint32_t)count_of_reading(kfd_number(node.text, "location_id")).value;
        const uint32_t domain = (uint32_t)count_of_reading(kfd_number(node.text, "domain")).value;
        const PciAddress address = pci_address(domain, place >> 8 & 0xFF, place >> 3 & 0x1F, 0);
        if (!(kfd_number(node.text, "simd_count") > 0) || !pci_same_device(&address, &device->pci)) {
            continue;
        }
        const SystemPath bank = sysfs_path(node.text, "mem_banks/0");
        const double bits = kfd_number(bank.text, "width");
        const double limit = bits / 8 * kfd_number(bank.text, "mem_clk_max") / 1e3 *
                             transfers_per_cycle(kfd_number(node.text, "gfx_target_version"), bits);
        device->memory_limit = ++found == 1 && limit > 0 && !device->integrated ? limit : NAN;
        if (!IS_KNOWN(device->status.xgmi_links) && kfd_number(node.text, "hive_id") > 0 && found == 1) {
            device->status.xgmi_links = count_fact(true, count_xgmi_peers(node.text));
        }
    }
    text_list_free(&nodes);
}

/* A block's file has "ue: N" and "ce: N", and for memory "de: N" too. */
static void read_error_counts(const char *card, DeviceStatus *status) {
    const SystemPath folder = sysfs_path(card, "ras");
    TextList files = sysfs_list(folder.text);
    FOR_EACH(file, files.items, files.count) {
        if (strstr(*file, "_err_count") == NULL) {
            continue;
        }
        const SysfsText text = sysfs_text(folder.text, *file);
        const char *const keys[] = {"ue: ", "ce: ", "de: "};
        CountFact *const counts[] = {&status->ecc_uncorrected, &status->ecc_corrected, &status->ecc_deferred};
        for (size_t i = 0; i < COUNT_OF(keys); i++) {
            const char *const number = text_after_key(text.text, keys[i]);
            *counts[i] = count_sum(*counts[i], count_of_reading(number != NULL ? strtod(number, NULL) : NAN));
        }
    }
    status->ecc = flag_fact(true, os_exists(sysfs_path(folder.text, "umc_err_count").text));
    text_list_free(&files);
}

/* A line is "0x00000001 : 0x00001000 : R", where R is reserved, P pending and F failed. */
static void read_bad_pages(const char *card, MemoryRepairs *repairs) {
    const size_t size = MIB; /* several times the list of a card that has retired all that it may */
    char *const text = allocate(1, size);
    if (os_read_text(sysfs_path(card, "ras/gpu_vram_bad_pages").text, text, size)) {
        repairs->retired_pages = count_fact(true, 0);
        for (const char *at = text; (at = text_after_key(at, ": R")) != NULL;) {
            repairs->retired_pages.value++;
        }
        repairs->pending = flag_fact(true, strstr(text, ": P") != NULL);
        repairs->failed = flag_fact(true, strstr(text, ": F") != NULL);
    }
    free(text);
}

static RealFact read_sensor(const char *folder, const char *name, double scale, double highest) {
    const double value = sysfs_number(folder, name) * scale;
    RealFact fact = real_fact(value > 0, value);
    fact.implausible = value > highest;
    return fact;
}

/* The junction is the hottest spot, and comes after the edge, which stands in on cards without one. */
static void read_hwmon(const char *folder, DeviceStatus *status) {
    for (uint32_t i = 1; i <= 3; i++) {
        const RealFact now = read_sensor(folder, label("temp%u_input", i).text, 1e-3, PLAUSIBLE_CELSIUS);
        const RealFact critical = read_sensor(folder, label("temp%u_crit", i).text, 1e-3, PLAUSIBLE_CELSIUS);
        if (strcmp(sysfs_text(folder, label("temp%u_label", i).text).text, "mem") == 0) {
            status->memory_temperature_celsius = now;
            status->memory_slowdown_celsius = critical;
        } else if (IS_KNOWN(now)) {
            status->temperature_celsius = now;
            status->slowdown_celsius = critical;
            status->shutdown_celsius =
                read_sensor(folder, label("temp%u_emergency", i).text, 1e-3, PLAUSIBLE_CELSIUS);
        }
    }
    const bool averages = os_exists(sysfs_path(folder, "power1_average").text);
    status->power_watts =
        read_sensor(folder, averages ? "power1_average" : "power1_input", 1e-6, PLAUSIBLE_WATTS);
    status->power_limit_watts = read_sensor(folder, "power1_cap", 1e-6, PLAUSIBLE_WATTS);
    status->default_power_limit_watts = read_sensor(folder, "power1_cap_default", 1e-6, PLAUSIBLE_WATTS);
}

/* Lines such as "3: 1000Mhz *", where the star marks the current level. */
static void read_clock(const char *card, const char *name, RealFact *current, RealFact *highest) {
    const SysfsText levels = sysfs_text(card, name);
    for (const char *at = levels.text; (at = text_after_key(at, ": ")) != NULL;) {
        const double megahertz = strtod(at, NULL);
        if (megahertz > 0 && isfinite(megahertz)) {
            *highest = real_fact(true, fmax(highest->value, megahertz));
            *current = at[strcspn(at, "*\n")] == '*' ? real_fact(true, megahertz) : *current;
        }
    }
}

/* One hexadecimal byte for each member of the hive: the links that lead to it. */
static CountFact read_xgmi_links(const char *card) {
    const SysfsText bytes = sysfs_text(card, "xgmi_num_links");
    CountFact sum = {0};
    char *end = NULL;
    for (const char *at = bytes.text; strtoul(at, &end, 16) <= UINT8_MAX && end != at; at = end) {
        sum = count_fact(true, sum.value + strtoul(at, NULL, 16));
    }
    return sum;
}

static void read_card(const char *card, Device *device) {
    DeviceStatus *const status = &device->status;
    const SysfsText name = sysfs_text(card, "product_name");
    text_assign(&device->name, "%s",
                name.text[0] != '\0' ? excerpt(name.text).text
                                     : label("AMD Radeon (device %s)", sysfs_text(card, "device").text).text);
    text_assign(&device->part.serial, "%s", excerpt(sysfs_text(card, "serial_number").text).text);
    text_assign(&device->part.part_number, "%s", excerpt(sysfs_text(card, "product_number").text).text);
    text_assign(&device->part.vbios, "%s", excerpt(sysfs_text(card, "vbios_version").text).text);
    /* Only a card with memory of its own knows who made it. */
    device->integrated = !os_exists(sysfs_path(card, "mem_info_vram_vendor").text) &&
                         !os_exists(sysfs_path(card, "mem_busy_percent").text) && name.text[0] == '\0';
    status->memory_total_bytes = count_of_reading(sysfs_number(card, "mem_info_vram_total"));
    status->memory_used_bytes = count_of_reading(sysfs_number(card, "mem_info_vram_used"));
    status->pcie_replays = count_of_reading(sysfs_number(card, "pcie_replay_count"));
    status->xgmi_links = read_xgmi_links(card);
    read_clock(card, "pp_dpm_sclk", &status->sm_clock_mhz, &status->sm_clock_max_mhz);
    read_clock(card, "pp_dpm_mclk", &status->memory_clock_mhz, &status->memory_clock_max_mhz);
    read_error_counts(card, status);
    read_bad_pages(card, &status->repairs);
    const SystemPath hwmon = sysfs_path(card, "hwmon");
    TextList chips = sysfs_list(hwmon.text);
    if (chips.count > 0) {
        read_hwmon(sysfs_path(hwmon.text, chips.items[0]).text, status);
    }
    text_list_free(&chips);
    read_kfd(device);
}

/* A container sees every card in sysfs, but can open only its own. */
void amdgpu_read(DeviceList *list) {
    const SystemPath folder = system_path("/sys/class/drm");
    TextList nodes = sysfs_list_sorted(folder.text);
    FOR_EACH(node, nodes.items, nodes.count) {
        char card[PATH_BYTES];
        PciAddress address;
        if (text_after(*node, "renderD") != NULL && list->device_count < DEVICE_MAX &&
            os_resolve_path(system_path("/sys/class/drm/%s/device", *node).text, card) &&
            sysfs_number(card, "vendor") == VENDOR_AMD &&
            pci_address_parse(os_file_name(card), &address) != NULL &&
            os_can_open(system_path("/dev/dri/%s", *node).text)) {
            Device *const device = device_list_add(list);
            device->pci = address;
            read_card(card, device);
        }
    }
    text_list_free(&nodes);
}
