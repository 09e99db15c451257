/* Checks of what a GPU's PCIe link and counters say, whatever was measured over them. */
#include "health/causes.h"
#include "health/check.h"
#include "model/gpu_models.h"
#include "model/limits.h"
#include "util/units.h"

#include <inttypes.h>

/* No slot that holds a card of Gen3 or later is this old. */
#define OBSOLETE_GENERATION 2

static bool is_below(PcieLink link, PcieLink other) {
    return link.generation < other.generation || link.width < other.width;
}

static void report_training(CheckContext *context, const char *where, PcieLink trained, PcieLink supported) {
    add_gpu_causes(
        add_gpu_finding(context,
                        trained.width < supported.width ? FINDING_PCIE_WIDTH : FINDING_PCIE_GENERATION,
                        ": %s runs at %s under load, though both its ends support %s.", where,
                        link_name(trained).text, link_name(supported).text),
        context->device, true);
    context->gpus[context->device->id.index].host_explained = true;
}

static void check_own_link(CheckContext *context, const PcieLinks *links) {
    if (!is_below(links->loaded, links->maximum)) {
        if (is_below(links->maximum, links->card)) {
            add_gpu_finding(context, FINDING_PCIE_SLOT, " is a %s card in a %s slot.",
                            link_name(links->card).text, link_name(links->maximum).text);
        }
    } else if (links->slot.generation > 0 ||
               links->loaded.generation <= MIN(OBSOLETE_GENERATION, links->maximum.generation - 1)) {
        report_training(context, "its link", links->loaded, links->maximum);
    } else {
        add_gpu_finding(context, FINDING_PCIE_DOUBT,
                        " runs at %s under load; the card supports %s, and the slot is hidden.",
                        link_name(links->loaded).text, link_name(links->maximum).text);
    }
}

const char *check_pcie_link(CheckContext *context) {
    const Device *const device = context->device;
    if (is_chip_to_chip(device)) {
        return NOT_APPLICABLE;
    }
    if (device->links.pcie.loaded.generation == 0) {
        return "its link under load is unknown";
    }
    /* The user's word on what the link should be replaces the hardware's. */
    if (context->report->request.link.generation == 0) {
        check_own_link(context, &device->links.pcie);
    }
    const Hop hop = narrowest_hop(device);
    if (hop.pci != NULL && is_below(hop.trained, hop.supported)) {
        report_training(context, label("the link above bridge %s", hop.pci).text, hop.trained, hop.supported);
    } else if (hop.pci != NULL) {
        add_gpu_finding(context, FINDING_PCIE_UPSTREAM, " has a %s link, but bridge %s above it has only %s.",
                        link_name(device->links.pcie.loaded).text, hop.pci, link_name(hop.trained).text);
    }
    return NULL;
}

const char *check_bar1(CheckContext *context) {
    const uint64_t own = context->device->status.bar1_total_bytes.value;
    uint64_t largest = 0;
    FOR_EACH_DEVICE(other, context->report) {
        if (other != context->device && gpus_are_alike(context->device, other)) {
            largest = MAX(largest, other->status.bar1_total_bytes.value);
        }
    }
    if (own > 0 && own < largest) {
        add_gpu_finding(context, FINDING_BAR1, " has a BAR1 of %s; a like GPU has %s.", format_size(own).text,
                        format_size(largest).text);
    }
    return own > 0 && largest > 0 ? NULL : NOT_APPLICABLE;
}

const char *check_error_counters(CheckContext *context) {
    const DeviceStatus *const status = &context->device->status;
    const struct {
        CountFact gained;
        const char *what;
        uint64_t least;
        FindingCode code;
    } counters[] = {
        {status->ecc_uncorrected_gained, "uncorrected ECC errors", 1, FINDING_ECC_UNCORRECTED},
        {status->ecc_corrected_gained, "corrected ECC errors", RISING_ERRORS, FINDING_ERRORS_RISING},
        {status->pcie_replays_gained, "PCIe replays", RISING_ERRORS, FINDING_ERRORS_RISING}};
    bool any = false;
    FOR_EACH(counter, counters, COUNT_OF(counters)) {
        any = any || IS_KNOWN(counter->gained);
        if (counter->gained.value >= counter->least) {
            add_gpu_finding(context, counter->code, " counted %" PRIu64 " %s during the run.",
                            counter->gained.value, counter->what);
        }
    }
    return any ? NULL : "its error counters could not be read";
}
