/* Checks the NICs that serve GPUs against their like. Management ports and unused cards are no fault. */
#include "health/check.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

/* Where the topology does not say which NICs serve GPUs, this many of one kind are taken to. */
#define FLEET_OF_NICS 3
/* InfiniBand's count of symbol errors has 16 bits, and stops when it is full. */
#define SYMBOL_ERRORS_FULL 65535
/* What InfiniBand allows a sound link. */
#define SYMBOL_ERRORS_AN_HOUR 120
/* Gb/s of four lanes at the first rate that InfiniBand had. */
#define SLOWEST_INFINIBAND_RATE 10
/* Eight ports and their states. A longer list would bury the message. */
#define NAMED_PORTS_MAX 8

static bool is_one_kind(const Nic *a, const Nic *b) {
    return strcmp(a->model, b->model) == 0 && strcmp(a->link_layer, b->link_layer) == 0 && !a->management &&
           !b->management && a->beside_gpu == b->beside_gpu;
}

static bool serves_gpus(const Report *report, const Nic *nic) {
    bool any_beside = false;
    size_t alike = 0;
    FOR_EACH(other, report->nics, report->nic_count) {
        any_beside |= other->beside_gpu;
        alike += is_one_kind(nic, other);
    }
    const bool is_far = nic->numa_node != NO_NODE && !is_gpu(nic->near) && report->device_count > 0;
    return !nic->management && (any_beside ? nic->beside_gpu : alike >= FLEET_OF_NICS && !is_far);
}

static Finding *add_nic_finding(Report *report, FindingCode code, const Nic *nic, Label text) {
    Label place = label("%s", strcmp(nic->id, nic->pci.text) != 0 ? nic->pci.text : "");
    if (nic->beside_gpu && is_gpu(nic->near)) {
        TEXT_APPEND(place.text, "%sbeside %s", place.text[0] != '\0' ? ", " : "",
                    endpoint_name(nic->near).text);
    }
    Finding *const finding =
        report_add_finding(report, code, HOST, HOST, "%s%s %s.", nic->id,
                           place.text[0] != '\0' ? label(" (%s)", place.text).text : "", text.text);
    text_assign(&finding->nic, "%s", nic->id);
    finding->source = &nic->source;
    return finding;
}

static Label describe_state(const Nic *nic) {
    return nic->state == PORT_ACTIVE
               ? (nic->rate > 0 ? label("at %g Gb/s", nic->rate) : label("of unknown rate"))
           : nic->state == PORT_STATE_COUNT ? label("in an unknown state")
           : nic->physical_state[0] != '\0'
               ? label("%s (%s)", port_state_names[nic->state], nic->physical_state)
               : label("%s", port_state_names[nic->state]);
}

static size_t active_ports_of_card(const Report *report, const Nic *nic) {
    size_t count = 0;
    FOR_EACH(port, report->nics, report->nic_count) {
        count += port->state == PORT_ACTIVE && (port == nic || pci_same_device(&port->pci, &nic->pci) ||
                                                (nic->card[0] != '\0' && strcmp(port->card, nic->card) == 0));
    }
    return count;
}

/* Cards are compared, not ports, since many have a second port that nobody cables. */
static void check_down(Report *report, const Nic *nic, const size_t *active) {
    size_t alike = 0;
    size_t better = 0;
    FOR_EACH(other, report->nics, report->nic_count) {
        alike += is_one_kind(nic, other);
        better += is_one_kind(nic, other) && active[other - report->nics] > active[nic - report->nics];
    }
    /* An output is most often pasted because ports are down, so fewer good ones suffice there. */
    if ((report_is_imported(report) ? 3 : 2) * better >= alike && better > 0) {
        add_nic_finding(report, FINDING_NIC_DOWN, nic,
                        label("is %s, where like NICs are active", describe_state(nic).text));
    }
}

static void check_rates(Report *report, const Nic *nic) {
    double best = 0;
    size_t as_slow = 0;
    FOR_EACH(other, report->nics, report->nic_count) {
        if (is_one_kind(nic, other) && other->state == PORT_ACTIVE) {
            best = fmax(best, other->rate);
            as_slow += other->rate == nic->rate;
        }
    }
    /* An output does not show which ports serve GPUs, and several at one rate may be a network for storage.
     */
    const bool may_be_storage = report_is_imported(report) && !nic->beside_gpu && as_slow > 1 &&
                                (nic->model[0] == '\0' || 2 * nic->rate >= best);
    if (nic->rate < best && !may_be_storage) {
        add_nic_finding(report, FINDING_NIC_SLOW, nic,
                        label("runs at %g Gb/s, where a like NIC has %g", nic->rate, best));
    } else if (nic->rate <= SLOWEST_INFINIBAND_RATE && strcmp(nic->link_layer, "InfiniBand") == 0) {
        add_nic_finding(report, FINDING_NIC_SLOW, nic,
                        label("runs at %g Gb/s, the rate that a bad link falls back to", nic->rate));
    }
}

static void check_pcie(Report *report, const Nic *nic) {
    if (nic->link.generation > 0 && link_is_below(nic->link, nic->link_maximum)) {
        add_nic_finding(report, FINDING_NIC_SLOW, nic,
                        label("has a PCIe link of %s, though %s %s", link_name(nic->link).text,
                              report_is_imported(report) ? "it could have" : "both its ends support",
                              link_name(nic->link_maximum).text));
    }
}

static void check_counters(Report *report, const Nic *nic) {
    const uint64_t rising = nic->symbol_errors.gained.value + nic->receive_errors.gained.value;
    const uint64_t old = nic->symbol_errors.total.value;
    if (nic->link_failures.gained.value > 0) {
        add_nic_finding(report, FINDING_NIC_FLAPPING, nic,
                        label("counted %" PRIu64 " failures of its link during the run",
                              nic->link_failures.gained.value));
    } else if (rising > 0 && !((double)rising <= SYMBOL_ERRORS_AN_HOUR * report->watched_seconds / 3600)) {
        add_nic_finding(report, FINDING_NIC_ERRORS, nic,
                        label("counted %" PRIu64 " errors during the run", rising));
    } else if (old >= OLD_ERRORS) {
        add_nic_finding(report, old >= SYMBOL_ERRORS_FULL ? FINDING_NIC_ERRORS : FINDING_OLD_ERRORS, nic,
                        label("counted %" PRIu64 " symbol errors before the run", old));
    }
}

/* Whoever pastes a few ports asks about those, so they are judged even without their like. Returns whether
 * this one was. */
static bool check_pasted(Report *report, const Nic *nic, const size_t *active) {
    size_t active_ports = 0;
    bool any_beside = false;
    double fastest = 0;
    double fastest_alike = 0;
    FOR_EACH(other, report->nics, report->nic_count) {
        const double rate = other->state == PORT_ACTIVE ? other->rate : 0;
        active_ports += other->state == PORT_ACTIVE;
        any_beside |= other->beside_gpu;
        fastest = fmax(fastest, rate);
        fastest_alike = is_one_kind(nic, other) ? fmax(fastest_alike, rate) : fastest_alike;
    }
    /* Without the topology, the fastest kind of NIC is taken to be the one that serves the GPUs. */
    const bool serves = any_beside ? nic->beside_gpu : fastest_alike >= fastest;
    check_pcie(report, nic);
    if (nic->state == PORT_STATE_COUNT || !serves) {
        return nic->link.generation > 0;
    }
    if (nic->state == PORT_ACTIVE) {
        check_rates(report, nic);
    } else if (nic->state != PORT_DOWN || active_ports == 0) {
        add_nic_finding(report, FINDING_NIC_DOWN, nic,
                        label("is %s%s", describe_state(nic).text,
                              nic->state != PORT_DOWN ? ", so no subnet manager has set it up"
                                                      : ", and no port is active"));
    } else {
        check_down(report, nic, active);
    }
    return true;
}

const char *check_nics(CheckContext *context) {
    Report *const report = context->report;
    size_t active[NIC_MAX];
    for (size_t i = 0; i < report->nic_count; i++) {
        active[i] = active_ports_of_card(report, &report->nics[i]);
    }
    bool any = false;
    FOR_EACH(nic, report->nics, report->nic_count) {
        if (report_is_imported(report)) {
            any |= check_pasted(report, nic, active);
            continue;
        }
        if (!serves_gpus(report, nic) || nic->state == PORT_STATE_COUNT) {
            continue;
        }
        any = true;
        if (nic->state == PORT_ACTIVE) {
            check_rates(report, nic);
            check_pcie(report, nic);
            check_counters(report, nic);
        } else {
            check_down(report, nic, active);
        }
    }
    return any                                                  ? NULL
           : report->nic_count > 0                              ? "none is known to serve a GPU"
           : report->sources[SOURCE_SYSTEM].cause != CAUSE_NONE ? "reading them failed"
                                                                : NOT_APPLICABLE;
}

const char *check_expected_nics(CheckContext *context) {
    Report *const report = context->report;
    const ExpectedNics expected = report->request.nics;
    if (expected.ports == 0) {
        return NOT_APPLICABLE;
    }
    if (report->nics_state != FACT_KNOWN) {
        report_add_finding(report, FINDING_UNCHECKED, HOST, HOST,
                           "The NICs are not known, so --expect-nics cannot be checked.");
        return NULL;
    }
    uint32_t count = 0;
    FOR_EACH(nic, report->nics, report->nic_count) {
        count += nic->state == PORT_ACTIVE && (isnan(expected.rate) || nic->rate >= expected.rate);
    }
    if (count >= expected.ports) {
        return NULL;
    }
    Finding *const finding =
        report_add_finding(report, FINDING_NIC_COUNT, HOST, HOST, "%u port%s active%s, where %u %s expected",
                           count, count == 1 ? " is" : "s are",
                           isnan(expected.rate) ? "" : label(" at %g Gb/s or more", expected.rate).text,
                           expected.ports, expected.ports == 1 ? "is" : "are");
    size_t named = 0;
    /* Those that serve GPUs come first, since they are the likely ones. */
    for (int serves = 1; serves >= 0 && named < expected.ports - count; serves--) {
        FOR_EACH(nic, report->nics, report->nic_count) {
            const bool is_short =
                nic->state != PORT_ACTIVE || !(isnan(expected.rate) || nic->rate >= expected.rate);
            if (is_short && serves_gpus(report, nic) == serves && named++ < NAMED_PORTS_MAX) {
                text_extend(&finding->message, "%s%s is %s", named > 1 ? ", " : ": ", nic->id,
                            describe_state(nic).text);
                text_assign(&finding->nic, "%s", named == 1 ? nic->id : "");
            }
        }
    }
    text_extend(&finding->message, ".");
    return NULL;
}
