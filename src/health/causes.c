#include "health/causes.h"

#include "model/codes.h"
#include "model/limits.h"
#include "util/text.h"
#include "util/units.h"

#include <inttypes.h>

/* The throttle reasons that mean distress. */
#define THROTTLED_BY_POWER (THROTTLE_POWER_CAP | THROTTLE_POWER_BRAKE)
#define THROTTLED_BY_HEAT (THROTTLE_HARDWARE | THROTTLE_SOFTWARE_HEAT | THROTTLE_HARDWARE_HEAT)

/* What sound links give, as shares of their limits. */
#define SOUND_LEAST_SHARE 0.68
#define SOUND_MOST_SHARE 0.95

static void add_gain(Finding *finding, CountFact gained, const char *what) {
    if (gained.value > 0) {
        text_extend(&finding->message, " It counted %" PRIu64 " %s during the run.", gained.value, what);
    }
}

void add_gpu_causes(Finding *finding, const Device *device, bool on_host_link) {
    const uint64_t reasons = device->status.throttle_reasons_loaded.value;
    if ((reasons & (THROTTLED_BY_POWER | THROTTLED_BY_HEAT)) != 0) {
        text_extend(&finding->message, " It was throttled for %s.",
                    (reasons & THROTTLED_BY_HEAT) != 0 ? "heat or a hardware alarm" : "power");
    }
    if (!on_host_link) {
        add_gain(finding, device->status.ecc_corrected_gained, "corrected ECC errors");
        return;
    }
    add_gain(finding, device->status.pcie_replays_gained, "PCIe replays");
    if (device->iommu == IOMMU_TRANSLATED) {
        text_extend(
            &finding->message,
            " The IOMMU translates its addresses, which costs some hosts much; iommu=pt avoids that.");
    }
}

void add_unknown_load(Finding *finding, const Report *report, const Device *device) {
    if (!IS_KNOWN(device->status.utilization_percent) && !report_is_imported(report)) {
        text_extend(&finding->message, " Whether other work was using it is unknown.");
    }
}

static void add_access_control(Finding *finding, const Device *const ends[2]) {
    TextList redirecting = {0};
    bool unknown = false;
    FOR_EACH(end, ends, 2) {
        unknown = unknown || (*end)->links.bridge_count == 0;
        FOR_EACH(bridge, (*end)->links.bridges, (*end)->links.bridge_count) {
            unknown = unknown || !IS_KNOWN(bridge->acs_redirect);
            if (bridge->acs_redirect.value) {
                text_list_add(&redirecting, bridge->pci.text);
            }
        }
    }
    for (size_t i = 0; i < redirecting.count; i++) {
        text_extend(&finding->message, "%s%s", i > 0 ? ", " : " ACS redirects peer traffic at ",
                    redirecting.items[i]);
    }
    text_extend(&finding->message, redirecting.count > 0 ? "."
                                   : unknown
                                       ? " ACS: unknown (reading it takes root, and a view of the bridges)."
                                       : " ACS redirects nothing.");
    text_list_free(&redirecting);
}

void add_peer_causes(Finding *finding, const Report *report, const Flow *flow) {
    const Device *const ends[] = {report_device(report, flow->from), report_device(report, flow->to)};
    if ((report_is_imported(report) && ends[0]->links.bridge_count == 0) ||
        nvlink_limit(report, flow->from, flow->to) > 0) {
        return;
    }
    text_extend(&finding->message, " IOMMU: %s.", iommu_names[MIN(ends[0]->iommu, IOMMU_UNKNOWN)]);
    add_access_control(finding, ends);
    FOR_EACH(end, ends, COUNT_OF(ends)) {
        const uint64_t bar1 = (*end)->status.bar1_total_bytes.value;
        if (bar1 > 0 && bar1 < (*end)->memory_bytes) {
            text_extend(&finding->message, " The BAR1 of %s is %s, for %s of memory.",
                        endpoint_name((*end)->id).text, format_size(bar1).text,
                        format_size((*end)->memory_bytes).text);
        }
    }
}

void add_links_that_explain(Finding *finding, double rate) {
    Label links = {{0}};
    for (uint32_t width = 16; width >= 1; width /= 2) {
        for (PcieLink link = {1, width}; link.generation <= 5; link.generation++) {
            const double share = rate / pcie_rate(link);
            if (share >= SOUND_LEAST_SHARE && share <= SOUND_MOST_SHARE) {
                TEXT_APPEND(links.text, "%s%s", links.text[0] != '\0' ? " or " : "", link_name(link).text);
            }
        }
    }
    if (links.text[0] != '\0') {
        text_extend(&finding->message, " That is what a link of %s gives.", links.text);
    }
}

void advise_on_error(Finding *finding, Source source, int64_t error_code) {
    const bool has_advice = source < API_COUNT && api_can(source, API_HAS_ERROR_ADVICE);
    const Code *const known = has_advice ? cuda_error((int32_t)error_code) : NULL;
    if (known != NULL) {
        text_assign(&finding->advice, "%s", known->advice);
    }
}
