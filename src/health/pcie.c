/* Findings from what the links themselves say, whatever was measured over them. */
#include "health/health.h"
#include "model/gpu_models.h"
#include "util/units.h"

#include <inttypes.h>
#include <string.h>

/* No slot that holds a card of Gen3 or later is this old. */
#define OBSOLETE_GENERATION 2

static bool is_below(PcieLink link, PcieLink other) {
    return link.generation < other.generation || link.width < other.width;
}

static void report_training(Case *trial, End end, const char *where, PcieLink trained, PcieLink supported) {
    Report *const report = trial->report;
    report_add_finding(report, trained.width < supported.width ? FINDING_PCIE_WIDTH : FINDING_PCIE_GENERATION,
                       end, HOST, "%s: %s runs at %s under load, though both its ends support %s.%s",
                       gpu_title(report, end).text, where, link_name(trained).text, link_name(supported).text,
                       causes_on_gpu(report, end, true).text);
    trial->host_explained[end] = true;
}

static void judge_own_link(Case *trial, End end) {
    Report *const report = trial->report;
    const Links *const links = &report->devices[end].links;
    const bool sees_slot = links->slot.generation > 0;
    if (!is_below(links->loaded, links->maximum)) {
        if (is_below(links->maximum, links->card)) {
            report_add_finding(report, FINDING_PCIE_SLOT, end, HOST, "%s is a %s card in a %s slot.",
                               gpu_title(report, end).text, link_name(links->card).text,
                               link_name(links->maximum).text);
        }
    } else if (sees_slot ||
               links->loaded.generation <= MIN(OBSOLETE_GENERATION, links->maximum.generation - 1)) {
        report_training(trial, end, "its link", links->loaded, links->maximum);
    } else {
        report_add_finding(report, FINDING_PCIE_DOUBT, end, HOST,
                           "%s runs at %s under load; the card supports %s, and the slot is hidden.",
                           gpu_title(report, end).text, link_name(links->loaded).text,
                           link_name(links->maximum).text);
    }
}

static void judge_hops(Case *trial, End end) {
    Report *const report = trial->report;
    const Device *const device = &report->devices[end];
    const Hop narrowest = narrowest_hop(device);
    if (narrowest.pci == NULL) {
        return;
    }
    if (is_below(narrowest.trained, narrowest.supported)) {
        report_training(trial, end, label("the link above bridge %s", narrowest.pci).text, narrowest.trained,
                        narrowest.supported);
    } else {
        report_add_finding(report, FINDING_PCIE_UPSTREAM, end, HOST,
                           "%s has a %s link, but bridge %s above it has only %s.",
                           gpu_title(report, end).text, link_name(device->links.loaded).text, narrowest.pci,
                           link_name(narrowest.trained).text);
    }
}

static uint32_t count_active(const Links *links, bool *reaches_switch) {
    uint32_t active = 0;
    for (uint32_t i = 0; i < links->nvlink_count; i++) {
        active += links->nvlinks[i].active;
        *reaches_switch =
            *reaches_switch || (links->nvlinks[i].active && links->nvlinks[i].far_end != FAR_END_GPU);
    }
    return active;
}

/* How many should be active, going by its siblings and its model. */
static uint32_t nvlinks_due(const Report *report, const Device *device, bool *on_switch) {
    const GpuModel *const model = gpu_model_of(device);
    const uint32_t listed = device->links.nvlink_count;
    const uint32_t active = count_active(&device->links, on_switch);
    uint32_t due = 0;
    uint32_t siblings = 0;
    for (const Device *other = report->devices; other < report->devices + report->device_count; other++) {
        if (other != device && strcmp(other->name, device->name) == 0 &&
            strcmp(other->pci.text, device->pci.text) != 0) {
            const uint32_t theirs = count_active(&other->links, on_switch);
            due = MAX(due, theirs);
            siblings++;
        }
    }
    /* Bridges are optional, and one card may have more of them than another; but each comes whole. */
    if (model != NULL && model->bridged) {
        return MIN((uint32_t)round_up(active, model->nvlinks), listed);
    }
    if (active == 0 && !*on_switch) {
        return model != NULL && siblings > 0 ? MIN(model->nvlinks, listed) : 0;
    }
    return MAX(due, model != NULL && model->nvlinks > 0 ? MIN(model->nvlinks, listed) : listed);
}

static void judge_nvlinks(Case *trial, End end) {
    Report *const report = trial->report;
    const Device *const device = &report->devices[end];
    bool on_switch = false;
    const uint32_t due = nvlinks_due(report, device, &on_switch);
    const uint32_t active = count_active(&device->links, &on_switch);
    /* MIG turns a card's NVLinks off. */
    if (active >= due || json_is_true(nvml_fact(device, "mig")) || nvml_fact(device, "index") == NULL) {
        return;
    }
    char inactive[NVLINK_MAX * 4 + 16] = "";
    for (uint32_t i = 0; i < device->links.nvlink_count; i++) {
        if (!device->links.nvlinks[i].active) {
            TEXT_APPEND(inactive, "%s%u",
                        inactive[0] != '\0' ? ", " : "; inactive: ", device->links.nvlinks[i].index);
        }
    }
    const bool may_be_meant = !on_switch && device->links.slot.generation == 0;
    report_add_finding(report, may_be_meant ? FINDING_NVLINK_DOUBT : FINDING_NVLINK_DOWN, end, HOST,
                       "%s has %u active NVLinks where %u are expected%s.", gpu_title(report, end).text,
                       active, due, inactive);
    trial->peers_explained[end] = !may_be_meant;
}

static void judge_window(Report *report, End end) {
    const Device *const device = &report->devices[end];
    const int64_t own = json_integer_value(nvml_fact(device, "bar1_total_bytes"));
    int64_t largest = 0;
    for (size_t i = 0; i < report->device_count; i++) {
        const int64_t theirs = json_integer_value(nvml_fact(&report->devices[i], "bar1_total_bytes"));
        largest = gpus_are_alike(device, &report->devices[i]) ? MAX(largest, theirs) : largest;
    }
    if (own > 0 && own < largest) {
        report_add_finding(report, FINDING_BAR1, end, HOST, "%s has a BAR1 of %s; a like GPU has %s.",
                           gpu_title(report, end).text, format_size((uint64_t)own).text,
                           format_size((uint64_t)largest).text);
    }
}

static void judge_counters(Report *report, End end) {
    static const struct {
        const char *key, *what;
        int64_t least;
        FindingCode code;
    } counters[] = {{"ecc_uncorrected_gained", "uncorrected ECC errors", 1, FINDING_ECC_UNCORRECTED},
                    {"ecc_corrected_gained", "corrected ECC errors", RISING_ERRORS, FINDING_ERRORS_RISING},
                    {"pcie_replays_gained", "PCIe replays", RISING_ERRORS, FINDING_ERRORS_RISING}};
    for (size_t i = 0; i < COUNT_OF(counters); i++) {
        const int64_t gained = json_integer_value(nvml_fact(&report->devices[end], counters[i].key));
        if (gained >= counters[i].least) {
            report_add_finding(report, counters[i].code, end, HOST,
                               "%s counted %" PRId64 " %s during the run.", gpu_title(report, end).text,
                               gained, counters[i].what);
        }
    }
}

void judge_links(Case *trial) {
    Report *const report = trial->report;
    for (End end = 0; end < (End)report->device_count; end++) {
        const Device *const device = &report->devices[end];
        if (!gpu_is_judged(device)) {
            continue;
        }
        if (device->links.loaded.generation > 0 && !is_chip_to_chip(device)) {
            /* The user's word on what the link should be replaces the hardware's. */
            if (trial->expectations->link.generation == 0) {
                judge_own_link(trial, end);
            }
            judge_hops(trial, end);
        }
        judge_nvlinks(trial, end);
        judge_window(report, end);
        judge_counters(report, end);
    }
}
