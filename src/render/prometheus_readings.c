/* The readings of GPUs and NICs, and the kernel's errors, as gauges. */
#include "render/prometheus.h"
#include "render/prometheus_writer.h"

#include <math.h>

typedef struct {
    FieldType type;
    size_t offset;
    double scale;
    const char *name, *help;
} ReadingGauge;

#define GAUGE(member, scale, name, help)                                                                     \
    { FIELD_TYPE_OF(MEMBER(member)), offsetof(RECORD, member), scale, name, help }

/* clang-format off */
#define RECORD Device
static const ReadingGauge gpu_gauges[] = {
    GAUGE(status.temperature_celsius, 1, "gpu_temperature_celsius", "A GPU's temperature before the run."),
    GAUGE(status.slowdown_celsius, 1, "gpu_slowdown_temperature_celsius", "Where a GPU's hardware slows it."),
    GAUGE(status.memory_temperature_celsius, 1, "gpu_memory_temperature_celsius", "The temperature of a GPU's memory."),
    GAUGE(status.power_watts, 1, "gpu_power_watts", "What a GPU draws before the run."),
    GAUGE(status.power_limit_watts, 1, "gpu_power_limit_watts", "What a GPU may draw."),
    GAUGE(status.sm_clock_mhz, 1e6, "gpu_core_clock_hertz", "A GPU's core clock."),
    GAUGE(status.memory_clock_mhz, 1e6, "gpu_memory_clock_hertz", "A GPU's memory clock."),
    GAUGE(status.utilization_percent, 0.01, "gpu_utilization_ratio", "How busy a GPU is with other work."),
    GAUGE(status.memory_used_bytes, 1, "gpu_memory_used_bytes", "A GPU's memory in use."),
    GAUGE(status.throttle_reasons, 1, "gpu_throttle_reasons", "NVML's bits for what holds a GPU's clocks down."),
    GAUGE(status.ecc_corrected, 1, "gpu_ecc_corrected_errors", "Corrected ECC errors since the driver loaded."),
    GAUGE(status.ecc_uncorrected, 1, "gpu_ecc_uncorrected_errors", "Uncorrected ECC errors since the driver loaded."),
    GAUGE(status.repairs.correctable_rows, 1, "gpu_remapped_correctable_rows", "Rows replaced for corrected errors."),
    GAUGE(status.repairs.uncorrectable_rows, 1, "gpu_remapped_uncorrectable_rows", "Rows replaced for uncorrected errors."),
    GAUGE(status.repairs.retired_pages, 1, "gpu_retired_pages", "Pages of memory that are out of use."),
    GAUGE(status.repairs.pending, 1, "gpu_repair_pending", "1 if bad memory waits for a reset."),
    GAUGE(status.repairs.failed, 1, "gpu_repair_failed", "1 if bad memory could not be replaced."),
    GAUGE(status.sram_threshold_exceeded, 1, "gpu_sram_threshold_exceeded", "1 if SRAM has had too many errors."),
    GAUGE(status.recovery_action, 1, "gpu_recovery_action", "NVML's code for what the driver asks for; 0 is nothing."),
    GAUGE(status.fabric.state, 1, "gpu_fabric_state", "0 no fabric, 1 not started, 2 starting, 3 complete."),
    GAUGE(status.pcie_replays, 1, "gpu_pcie_replays", "PCIe replays since the driver loaded."),
    GAUGE(status.nvlink_errors.crc.total, 1, "gpu_nvlink_crc_errors", "CRC errors on all of a GPU's NVLinks."),
    GAUGE(status.nvlink_errors.replays.total, 1, "gpu_nvlink_replays", "Replays on all of a GPU's NVLinks."),
    GAUGE(status.nvlink_errors.recoveries.total, 1, "gpu_nvlink_recoveries", "Recoveries of all of a GPU's NVLinks."),
    GAUGE(status.xgmi_links, 1, "gpu_xgmi_links", "An AMD GPU's XGMI links."),
    GAUGE(links.aer.correctable.total, 1, "gpu_pcie_correctable_errors", "Corrected errors at the GPU's end of its link."),
    GAUGE(links.aer.nonfatal.total, 1, "gpu_pcie_nonfatal_errors", "Uncorrected errors at the GPU's end of its link."),
    GAUGE(links.aer.fatal.total, 1, "gpu_pcie_fatal_errors", "Fatal errors at the GPU's end of its link."),
};
#undef RECORD

#define RECORD Nic
static const ReadingGauge nic_gauges[] = {
    GAUGE(state, 1, "nic_state", "0 down, 1 initializing, 2 armed, 3 active."),
    GAUGE(rate, GIGA / 8, "nic_bytes_per_second", "The rate of a port's link."),
    GAUGE(link_failures.total, 1, "nic_link_failures", "Times that a port's link went down or passed its threshold of errors."),
    GAUGE(symbol_errors.total, 1, "nic_symbol_errors", "A port's symbol errors."),
    GAUGE(receive_errors.total, 1, "nic_receive_errors", "A port's bad packets and recoveries."),
};
/* clang-format on */

static double read_gauge(const ReadingGauge *gauge, const void *record) {
    switch (gauge->type) {
    case FIELD_REAL_FACT: {
        const RealFact fact = FIELD_MEMBER(const RealFact, record, gauge->offset);
        return IS_KNOWN(fact) && !fact.implausible ? fact.value : NAN;
    }
    case FIELD_COUNT_FACT: {
        const CountFact fact = FIELD_MEMBER(const CountFact, record, gauge->offset);
        return IS_KNOWN(fact) ? (double)fact.value : NAN;
    }
    case FIELD_FLAG_FACT: {
        const FlagFact fact = FIELD_MEMBER(const FlagFact, record, gauge->offset);
        return IS_KNOWN(fact) ? (double)fact.value : NAN;
    }
    case FIELD_REAL:
        return FIELD_MEMBER(const double, record, gauge->offset);
    default: {
        const PortState state = FIELD_MEMBER(const PortState, record, gauge->offset);
        return state < PORT_STATE_COUNT ? (double)state : NAN;
    }
    }
}

static void add_sample(Family *family, const Report *report, const char *key, const char *name,
                       double value) {
    json_t *const labels = prometheus_labels(report);
    json_put_text(labels, key, name);
    family_add(family, labels, value);
}

static void write_events(FILE *stream, const Report *report) {
    Family family = {stream, "kernel_errors", "Lines in the kernel's log since the driver loaded.", NULL};
    FOR_EACH(event, report->kernel_log.events, report->kernel_log.event_count) {
        json_t *const labels = prometheus_labels(report);
        json_put_text(labels, "kind", event->kind < EVENT_KIND_COUNT ? event_kind_names[event->kind] : "");
        json_put_text(labels, "code", event->code > 0 ? label("%u", event->code).text : "");
        json_put_text(labels, "grade", event->grade < GRADE_UNSTATED ? event_grade_names[event->grade] : "");
        json_put_text(labels, "pci", event->pci.text);
        family_add(&family, labels, event->stale ? NAN : (double)event->count);
    }
    family_end(&family);
}

void prometheus_readings(FILE *stream, const Report *report) {
    FOR_EACH(gauge, gpu_gauges, COUNT_OF(gpu_gauges)) {
        Family family = {stream, gauge->name, gauge->help, NULL};
        FOR_EACH_DEVICE(device, report) {
            add_sample(&family, report, "device", endpoint_name(device->id).text,
                       read_gauge(gauge, device) * gauge->scale);
        }
        family_end(&family);
    }
    FOR_EACH(gauge, nic_gauges, COUNT_OF(nic_gauges)) {
        Family family = {stream, gauge->name, gauge->help, NULL};
        FOR_EACH(nic, report->nics, report->nic_count) {
            add_sample(&family, report, "nic", nic->id, read_gauge(gauge, nic) * gauge->scale);
        }
        family_end(&family);
    }
    write_events(stream, report);
}
