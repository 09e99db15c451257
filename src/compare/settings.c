#include "compare/settings.h"

#include "model/result_lookup.h"

#include <math.h>

/* Under a job, as opposed to between two of its steps. */
#define FULLY_BUSY_PERCENT 90

static const char *intern(json_t *pool, const char *text) {
    if (json_object_get(pool, text) == NULL) {
        json_object_set_new_nocheck(pool, text, json_string_nocheck(text));
    }
    return json_string_value(json_object_get(pool, text));
}

static void add(NodeSettings *settings, json_t *pool, NodeSetting setting) {
    if (setting.value[0] != '\0') {
        *APPEND(settings->items, settings->count) =
            (NodeSetting){setting.what, intern(pool, setting.model), intern(pool, setting.value),
                          intern(pool, setting.part)};
    }
}

static void add_gpu(NodeSettings *settings, json_t *pool, const Device *device) {
    const DeviceStatus *const status = &device->status;
    const Label id = endpoint_name(device->id);
    const RealFact watts = status->power_limit_watts;
    const Label power = IS_KNOWN(watts) && !watts.implausible ? label("%.0f W", watts.value) : (Label){{0}};
    const char *const values[][2] = {
        {"VBIOS", device->part.vbios},
        {"ECC mode", !IS_KNOWN(status->ecc) ? ""
                     : status->ecc.value    ? "on"
                                            : "off"},
        {"power limit", power.text},
        {"IOMMU mode", device->iommu < IOMMU_UNKNOWN ? iommu_names[device->iommu] : ""}};
    FOR_EACH(value, values, COUNT_OF(values)) {
        add(settings, pool, (NodeSetting){(*value)[0], device->name, (*value)[1], id.text});
    }
}

NodeSettings settings_of(const Report *report, json_t *pool) {
    NodeSettings settings = {0};
    add(&settings, pool, (NodeSetting){"driver", "", report->sources[SOURCE_NVML].version, ""});
    add(&settings, pool, (NodeSetting){"kernel", "", report->host.kernel, ""});
    add(&settings, pool, (NodeSetting){"firmware", "", report->host.bios, ""});
    FOR_EACH_DEVICE(device, report) {
        if (!device->software) {
            add_gpu(&settings, pool, device);
        }
    }
    FOR_EACH(nic, report->nics, report->nic_count) {
        add(&settings, pool, (NodeSetting){"NIC firmware", nic->model, nic->firmware, nic->id});
    }
    return settings;
}

static float of_count(CountFact count) {
    return IS_KNOWN(count) ? (float)count.value : NAN;
}

static float of_real(RealFact real) {
    return IS_KNOWN(real) && !real.implausible ? (float)real.value : NAN;
}

void readings_of(const Report *report, const Device *device, float readings[READING_COUNT]) {
    const DeviceStatus *const status = &device->status;
    const NvlinkErrors *const nvlinks = &status->nvlink_errors;
    const bool is_full = status->utilization_percent.value >= FULLY_BUSY_PERCENT;
    readings[READING_IDLE_CELSIUS] = !gpu_is_busy(device) ? of_real(status->temperature_celsius) : NAN;
    readings[READING_BUSY_CELSIUS] = is_full ? of_real(status->temperature_celsius) : NAN;
    readings[READING_BURN_CELSIUS] = readings[READING_BURN_TERAFLOPS] = NAN;
    FOR_EACH_RESULT(burn, report, as_burn) {
        if (same_endpoint(burn->device, device->id) && result_is_ok(burn)) {
            readings[READING_BURN_CELSIUS] = of_real(status->highest_celsius);
            readings[READING_BURN_TERAFLOPS] = (float)burn->teraflops;
        }
    }
    readings[READING_ECC_GAINED] = of_count(status->ecc_corrected_gained);
    readings[READING_REPLAYS_GAINED] = of_count(status->pcie_replays_gained);
    readings[READING_NVLINK_GAINED] = of_count(count_sum(nvlinks->crc.gained, nvlinks->replays.gained));
    readings[READING_ECC] = of_count(status->ecc_corrected);
    readings[READING_REPLAYS] = of_count(status->pcie_replays);
    readings[READING_NVLINK] = of_count(count_sum(nvlinks->crc.total, nvlinks->replays.total));
    readings[READING_PCIE_ERRORS] = of_count(device->links.aer.correctable.total);
    readings[READING_REPAIRS] =
        of_count(count_sum(count_sum(status->repairs.correctable_rows, status->repairs.uncorrectable_rows),
                           status->repairs.retired_pages));
}
