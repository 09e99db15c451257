/* Checks the errors in the kernel's log, and ties each to the GPU that it concerns. */
#include "health/check.h"
#include "model/xids.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

static Label describe_age(const KernelEvent *event) {
    const double age = event->age_seconds;
    const char *const lead = event->count > 1 ? ", last" : "";
    return event->during_run ? label("%s during this run", lead)
           : event->stale    ? label("%s before the driver was loaded again", lead)
           : !(age >= 0)     ? (Label){{0}}
           : age < 2 * 60    ? label("%s %.0f s ago", lead, age)
           : age < 2 * 3600  ? label("%s %.0f minutes ago", lead, age / 60)
           : age < 48 * 3600 ? label("%s %.0f hours ago", lead, age / 3600)
                             : label("%s %.0f days ago", lead, fmin(age / 86400, GIGA));
}

static Finding *add_event(Report *report, FindingCode code, const KernelEvent *event, Endpoint gpu,
                          Label who) {
    const EventMeaning meaning = event_meaning(event);
    const Label what = event->kind == EVENT_AER
                           ? label("a PCIe error at %s", event->pci.text)
                           : label("%s %u", event->kind == EVENT_XID ? "Xid" : "SXid", event->code);
    Finding *const finding =
        report_add_finding(report, code, gpu, HOST, "%s logged %s%s%s. %s", who.text, what.text,
                           event->count > 1 ? label(" %" PRIu64 " times", event->count).text : "",
                           describe_age(event).text, meaning.text);
    finding->source = &event->source;
    if (meaning.severity > SEVERITY_NOTE) {
        text_extend(&finding->message, " The line: \"%s\".", event->text);
    }
    if (event->kind != EVENT_AER) {
        text_assign(&finding->advice, "%s", remedy_texts[meaning.remedy]);
    }
    return finding;
}

/* A reset leaves no line in the log, so only the GPU's present state can show one. */
static bool has_recovered(const CheckContext *context, const Device *device, const KernelEvent *event) {
    const GpuState *const state = &context->gpus[device->id.index];
    const CountFact action = device->status.recovery_action;
    const bool works =
        state->has_figure || state->has_fault ? !state->has_fault : event->age_seconds >= RECOVERED_SECONDS;
    /* Outputs do not say which of them is the later. */
    return !report_is_imported(context->report) && event_meaning(event).remedy == REMEDY_RESET &&
           !event->during_run && IS_KNOWN(action) && action.value == 0 && works;
}

static bool is_other_gpu(const Report *report, const PciAddress *address) {
    FOR_EACH(other, report->host.other_gpus, report->host.other_gpu_count) {
        if (pci_same_device(&other->pci, address)) {
            return true;
        }
    }
    return false;
}

static void check_xid(CheckContext *context, const KernelEvent *event) {
    static const FindingCode codes[SEVERITY_COUNT] = {FINDING_XID_NOTE, FINDING_XID_WARNING,
                                                      FINDING_XID_FAULT};
    Report *const report = context->report;
    const Device *device = NULL;
    FOR_EACH_DEVICE(listed, report) {
        const bool is_better = device == NULL || (listed->selected && !device->selected);
        device = is_better && pci_same_device(&listed->pci, &event->pci) ? listed : device;
    }
    const bool recovered = device != NULL && has_recovered(context, device, event);
    /* An address that no driver knows is a lost GPU's, or another container's. */
    const bool is_ours = device != NULL ? device->selected
                                        : !is_other_gpu(report, &event->pci) &&
                                              (event->code == XID_OFF_THE_BUS ||
                                               report->host.lost_gpu_count > 0 || report_is_imported(report));
    const Severity severity = MIN(event_meaning(event).severity,
                                  is_ours && !recovered && !event->stale ? SEVERITY_FAIL : SEVERITY_WARN);
    Finding *const finding = add_event(
        report, codes[severity], event, device != NULL ? device->id : NO_ENDPOINT,
        device != NULL ? endpoint_title(report, device->id) : label("The GPU at %s", event->pci.text));
    if (recovered && event_meaning(event).severity == SEVERITY_FAIL) {
        text_extend(&finding->message, " The driver now asks for no reset.");
        text_assign(&finding->advice, "%s", remedy_texts[REMEDY_WATCH]);
    }
}

static bool is_on_path(const Device *device, const PciAddress *address) {
    bool found = pci_same_device(&device->pci, address);
    FOR_EACH(bridge, device->links.bridges, device->links.bridge_count) {
        found = found || strcmp(bridge->pci.text, address->text) == 0;
    }
    return found;
}

/* Errors of other devices, such as drives, are no matter of the GPUs. Most are in sysfs's counts too. */
static void check_bus_error(Report *report, const KernelEvent *event) {
    const FindingCode code = event->grade == GRADE_CORRECTED ? FINDING_OLD_ERRORS
                             : !event->stale && (event->grade == GRADE_FATAL || event->during_run)
                                 ? FINDING_PCIE_FATAL
                                 : FINDING_PCIE_ERRORS;
    bool is_placed = false;
    FOR_EACH_DEVICE(device, report) {
        is_placed |= device->links.bridges_state == FACT_KNOWN || is_on_path(device, &event->pci);
        bool is_new = device->selected && is_on_path(device, &event->pci) &&
                      (event->grade != GRADE_CORRECTED || event->count >= OLD_ERRORS);
        FOR_EACH(finding, report->findings, is_new ? report->finding_count : 0) {
            is_new = is_new && !(finding->code == code && finding_names(finding, device->id));
        }
        if (is_new) {
            add_event(report, code, event, device->id, endpoint_title(report, device->id));
        }
    }
    /* Without the topology, a port may lead to a GPU. */
    const bool is_port = !is_placed && text_after(event->text, "pcieport ") != NULL;
    if (report_is_imported(report) && (is_port || text_after(event->text, "mlx5_core ") != NULL) &&
        (event->grade != GRADE_CORRECTED || event->count >= OLD_ERRORS)) {
        text_extend(&add_event(report, FINDING_PCIE_ERRORS, event, NO_ENDPOINT, label("The kernel"))->message,
                    "%s", is_port ? " The output does not show whether a GPU is behind that port." : "");
    }
}

const char *check_kernel_log(CheckContext *context) {
    static const FindingCode of_switch[SEVERITY_COUNT] = {FINDING_XID_NOTE, FINDING_XID_WARNING,
                                                          FINDING_SWITCH_FAULT};
    Report *const report = context->report;
    const KernelLog *const log = &report->kernel_log;
    if (log->state != FACT_KNOWN) {
        return log->reason[0] != '\0'       ? log->reason
               : report_is_imported(report) ? NOT_SHOWN
                                            : "it was not read";
    }
    FOR_EACH(event, log->events, log->event_count) {
        /* In a pasted log, what came before the last reboot is often what the reader asks about. */
        if (event->stale && !report_is_imported(report)) {
            continue;
        }
        if (event->kind == EVENT_XID) {
            check_xid(context, event);
        } else if (event->kind == EVENT_SXID) {
            add_event(
                report,
                of_switch[MIN(event_meaning(event).severity, event->stale ? SEVERITY_WARN : SEVERITY_FAIL)],
                event, NO_ENDPOINT, label("The NVLink switch at %s", event->pci.text));
        } else if (event->kind == EVENT_AER) {
            check_bus_error(report, event);
        }
    }
    if (log->partial) {
        report_add_finding(report, FINDING_LOG_PARTIAL, HOST, HOST,
                           "The kernel's log no longer goes back to when the GPU driver loaded.");
    }
    return NULL;
}
