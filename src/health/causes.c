/* What can be seen that would explain a fault. None of it is a fault on its own. */
#include "health/health.h"
#include "util/units.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

/* NVML's reasons that mean distress rather than idleness or choice: the power cap, hardware, heat, the brake.
 */
#define THROTTLED_BY_POWER 0x84
#define THROTTLED_BY_HEAT 0x68

/* What sound links give, as shares of their limits. */
#define SOUND_LEAST_SHARE 0.68
#define SOUND_MOST_SHARE 0.95

static void add_gain(Causes *causes, const Device *device, const char *key, const char *what) {
    const int64_t gained = json_integer_value(nvml_fact(device, key));
    if (gained > 0) {
        TEXT_APPEND(causes->text, " It counted %" PRId64 " %s during the run.", gained, what);
    }
}

Causes causes_on_gpu(const Report *report, End end, bool on_host_link) {
    const Device *const device = &report->devices[end];
    Causes causes = {{0}};
    const int64_t reasons = json_integer_value(nvml_fact(device, "throttle_reasons_loaded"));
    if ((reasons & (THROTTLED_BY_POWER | THROTTLED_BY_HEAT)) != 0) {
        TEXT_APPEND(causes.text, " It was throttled for %s.",
                    (reasons & THROTTLED_BY_HEAT) != 0 ? "heat or a hardware alarm" : "power");
    }
    if (!on_host_link) {
        add_gain(&causes, device, "ecc_corrected_gained", "corrected ECC errors");
        return causes;
    }
    add_gain(&causes, device, "pcie_replays_gained", "PCIe replays");
    if (strcmp(json_get_text(device->details, "iommu"), "translated") == 0) {
        TEXT_APPEND(
            causes.text,
            " The IOMMU translates its addresses, which costs some hosts much; iommu=pt avoids that.");
    }
    return causes;
}

static void add_access_control(Causes *causes, const Device *const ends[2]) {
    char redirecting[160] = "";
    bool unknown = false;
    for (size_t end = 0; end < 2; end++) {
        const json_t *const bridges = json_object_get(ends[end]->details, "bridges");
        unknown = unknown || json_array_size(bridges) == 0;
        for (size_t i = 0; i < json_array_size(bridges); i++) {
            const json_t *const bridge = json_array_get(bridges, i);
            const json_t *const redirects = json_object_get(bridge, "acs_redirect");
            unknown = unknown || !json_is_boolean(redirects);
            if (json_is_true(redirects) && strstr(redirecting, json_get_text(bridge, "pci")) == NULL) {
                TEXT_APPEND(redirecting, "%s%s", redirecting[0] != '\0' ? ", " : "",
                            json_get_text(bridge, "pci"));
            }
        }
    }
    if (redirecting[0] != '\0') {
        TEXT_APPEND(causes->text, " ACS redirects peer traffic at %s.", redirecting);
    } else {
        TEXT_APPEND(causes->text, unknown
                                      ? " ACS: unknown (reading it takes root, and a view of the bridges)."
                                      : " ACS redirects nothing.");
    }
}

Causes causes_between(const Report *report, End one, End other) {
    Causes causes = {{0}};
    if (report->origin[0] != '\0' || nvlink_limit(report, one, other) > 0) {
        return causes;
    }
    const End numbers[] = {one, other};
    const Device *const ends[] = {&report->devices[one], &report->devices[other]};
    const char *const iommu = json_get_text(ends[0]->details, "iommu");
    TEXT_APPEND(causes.text, " IOMMU: %s.", iommu[0] != '\0' ? iommu : "unknown");
    add_access_control(&causes, ends);
    for (size_t i = 0; i < 2; i++) {
        const uint64_t window = (uint64_t)json_integer_value(nvml_fact(ends[i], "bar1_total_bytes"));
        if (window > 0 && window < ends[i]->memory_bytes) {
            TEXT_APPEND(causes.text, " The BAR1 of %s is %s, for %s of memory.", end_name(numbers[i]).text,
                        format_size(window).text, format_size(ends[i]->memory_bytes).text);
        }
    }
    return causes;
}

Causes links_that_explain(double rate) {
    Label links = {{0}};
    for (uint32_t width = 16; width >= 1; width /= 2) {
        for (PcieLink link = {1, width}; link.generation <= 5; link.generation++) {
            const double share = rate / pcie_rate(link);
            if (share >= SOUND_LEAST_SHARE && share <= SOUND_MOST_SHARE) {
                TEXT_APPEND(links.text, "%s%s", links.text[0] != '\0' ? " or " : "", link_name(link).text);
            }
        }
    }
    Causes causes;
    TEXT_SET(causes.text, links.text[0] != '\0' ? " That is what a link of %s gives." : "%s", links.text);
    return causes;
}
