#include "model/device_status.h"

#include "model/field_json.h"

const char *const process_kind_names[PROCESS_KIND_COUNT] = {"compute", "graphics"};

#define RECORD GpuProcess
static FIELD_TABLE(process_fields, "process",
    {FIELD(pid), .flags = FIELD_ALWAYS},
    {FIELD(kind), CHOICES(process_kind_names)},
    {FIELD(memory_bytes)});
#undef RECORD

#define RECORD GpuPartition
static FIELD_TABLE(partition_fields, "partition",
    {FIELD(multiprocessors)},
    {FIELD(copy_engines)},
    {FIELD(decoders)},
    {FIELD(encoders)},
    {FIELD(jpeg_units)},
    {FIELD(optical_flow_units)},
    {FIELD(gpu_slices)},
    {FIELD(compute_slices)},
    {FIELD(memory_mib)});
#undef RECORD

static json_t *write_implausible(const void *status) {
    json_t *keys = NULL;
    FOR_EACH(field, device_status_fields.fields, device_status_fields.count) {
        if (field->type == FIELD_REAL_FACT && FIELD_MEMBER(RealFact, status, field->offset).implausible) {
            keys = keys != NULL ? keys : json_array();
            json_array_append_new(keys, json_string(field->key));
        }
    }
    return keys;
}

static void read_implausible(void *status, json_t *keys, const JsonPlace *place) {
    const size_t count = json_list_length(keys, SIZE_MAX, place);
    for (size_t i = 0; i < count && json_expect(place, json_is_string(json_array_get(keys, i)),
                                                "holds something other than text");
         i++) {
        const Field *const field =
            field_find(&device_status_fields, json_string_value(json_array_get(keys, i)));
        if (field != NULL && field->type == FIELD_REAL_FACT) {
            FIELD_MEMBER(RealFact, status, field->offset).implausible = true;
        }
    }
}

#define RECORD DeviceStatus
FIELD_TABLE(device_status_fields, "device_status",
    {FIELD(index)},
    {FIELD(board_id)},
    {FIELD(persistence_mode)},
    {FIELD(mig)},
    {FIELD(ecc)},
    {FIELD(vgpu)},
    {FIELD(nvlink_bandwidth_share)},
    {FIELD(sm_clock_mhz)},
    {FIELD(sm_clock_max_mhz)},
    {FIELD(memory_clock_mhz)},
    {FIELD(memory_clock_max_mhz)},
    {FIELD(temperature_celsius)},
    {FIELD(fan_percent)},
    {FIELD(power_watts)},
    {FIELD(power_limit_watts)},
    {FIELD(utilization_percent)},
    {FIELD(throttle_reasons)},
    {FIELD(throttle_reasons_loaded)},
    {FIELD(ecc_corrected)},
    {FIELD(ecc_uncorrected)},
    {FIELD(pcie_replays)},
    {FIELD(ecc_corrected_gained)},
    {FIELD(ecc_uncorrected_gained)},
    {FIELD(pcie_replays_gained)},
    {FIELD(memory_total_bytes)},
    {FIELD(memory_used_bytes)},
    {FIELD(bar1_total_bytes)},
    {FIELD(bar1_used_bytes)},
    {LIST(processes, process_count), .table = &process_fields,
     .state_offset = offsetof(DeviceStatus, processes_state)},
    {FIELD(mig_instance), .table = &partition_fields},
    {COMPUTED("implausible"), .write = write_implausible, .read = read_implausible,
     .schema = "{\"type\": \"array\", \"items\": {\"type\": \"string\"}}"});
