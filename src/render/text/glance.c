/* The tables that open `busmeter info`: a row for each GPU and each NIC. */
#include "model/gpu_models.h"
#include "render/text/text.h"

#include <inttypes.h>

static Label describe_reading(RealFact fact, const char *unit) {
    return !IS_KNOWN(fact) ? (Label){{0}} : fact.implausible ? label("?") : label("%.0f%s", fact.value, unit);
}

/* Such as "120/700 W". */
static Label describe_share(RealFact now, RealFact most, const char *unit) {
    return IS_KNOWN(now) && IS_KNOWN(most)
               ? label("%s/%s", describe_reading(now, "").text, describe_reading(most, unit).text)
               : describe_reading(now, unit);
}

static RealFact in_gibibytes(CountFact bytes) {
    return real_fact(IS_KNOWN(bytes), (double)bytes.value / GIB);
}

static Label describe_ecc(const DeviceStatus *status) {
    return IS_KNOWN(status->ecc_uncorrected)
               ? label("%" PRIu64, status->ecc_uncorrected.value)
               : label("%s", IS_KNOWN(status->ecc) && !status->ecc.value ? "off" : "");
}

static void add_identity(Table *table, const Report *report, const Device *device) {
    const DeviceStatus *const status = &device->status;
    const PcieLink link = device->links.pcie.idle;
    TABLE_ADD(table, endpoint_name(device->id).text, device->pci.text,
              is_chip_to_chip(device) ? "NVLink-C2C"
              : link.generation > 0   ? link_name(link).text
                                      : "",
              !IS_KNOWN(status->persistence_mode) ? ""
              : status->persistence_mode.value    ? "on"
                                                  : "off");
    text_add_state(table, report_severity_of(report, device->id, ABOUT_ANYTHING), false);
    TABLE_ADD(table, device->name);
}

static void add_readings(Table *table, const Device *device) {
    const DeviceStatus *const status = &device->status;
    TABLE_ADD(
        table, endpoint_name(device->id).text, describe_reading(status->temperature_celsius, " C").text,
        describe_share(status->power_watts, status->power_limit_watts, " W").text,
        describe_reading(status->sm_clock_mhz, "").text, describe_reading(status->memory_clock_mhz, "").text,
        IS_KNOWN(status->performance_state) ? label("P%" PRIu64, status->performance_state.value).text : "",
        describe_reading(status->utilization_percent, "%").text,
        describe_share(in_gibibytes(status->memory_used_bytes), in_gibibytes(status->memory_total_bytes),
                       " GiB")
            .text,
        describe_ecc(status).text);
}

void text_readings(const Page *page) {
    Table table = {.alignment = "lrrrrrrrr"};
    TABLE_ADD(&table, "", "temp", "power", "core MHz", "mem MHz", "perf", "busy", "memory", "ECC errors");
    FOR_EACH_DEVICE(device, page->report) {
        const DeviceStatus *const status = &device->status;
        if (device->selected &&
            (IS_KNOWN(status->temperature_celsius) || IS_KNOWN(status->memory_total_bytes))) {
            add_readings(&table, device);
        }
    }
    table_print_under(page, "Readings", &table);
}

void text_glance(const Page *page) {
    const Report *const report = page->report;
    Table table = {.alignment = "llllll"};
    TABLE_ADD(&table, "", "PCI address", "link now", "persistence", "", "name");
    FOR_EACH_DEVICE(device, report) {
        add_identity(&table, report, device);
    }
    FOR_EACH(index, report->host.lost_gpus, report->host.lost_gpu_count) {
        TABLE_ADD(&table, "", "", "", "");
        table_add(&table, COLOUR_RED, "LOST");
        TABLE_ADD(&table, label("nvidia-smi's GPU %u", *index).text);
    }
    table_print_under(page, "GPUs", &table);
    text_readings(page);
    text_nics(page);
}

void text_nics(const Page *page) {
    const Report *const report = page->report;
    Table table = {.alignment = "lllrllll"};
    TABLE_ADD(&table, "", "PCI address", "state", "Gb/s", "layer", "PCIe", "near", "");
    FOR_EACH(nic, report->nics, report->nic_count) {
        TABLE_ADD(&table, nic->id, nic->pci.text,
                  nic->state < PORT_STATE_COUNT ? port_state_names[nic->state] : "",
                  nic->rate > 0 ? label("%g", nic->rate).text : "", nic->link_layer,
                  nic->link.generation > 0 ? link_name(nic->link).text : "", endpoint_name(nic->near).text);
        text_add_state(&table, report_nic_severity(report, nic), false);
    }
    table_print_under(page, "NICs", &table);
}
