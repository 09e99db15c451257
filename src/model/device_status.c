#include "model/device_status.h"

#include "model/field_json.h"

/* A context, or a desktop, takes several times this. */
#define TOKEN_MEMORY_BYTES (16 * MIB)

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

#define RECORD MemoryRepairs
static FIELD_TABLE(repair_fields, "memory_repairs",
    {FIELD(correctable_rows)},
    {FIELD(uncorrectable_rows)},
    {FIELD(retired_pages)},
    {FIELD(pending)},
    {FIELD(failed)});
#undef RECORD

#define RECORD FabricStatus
static FIELD_TABLE(fabric_fields, "fabric",
    {FIELD(state)},
    {FIELD(status)},
    {FIELD(health)});
#undef RECORD

#define RECORD NvlinkErrors
static FIELD_TABLE(nvlink_error_fields, "nvlink_errors",
    COUNTER(crc),
    COUNTER(replays),
    COUNTER(recoveries),
    COUNTER(failed_recoveries));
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
    {FIELD(throttle_reasons_lasting)},
    {FIELD(performance_state)},
    {FIELD(drives_display)},
    {FIELD(highest_celsius)},
    {FIELD(default_power_limit_watts)},
    {FIELD(slowdown_celsius)},
    {FIELD(shutdown_celsius)},
    {FIELD(memory_temperature_celsius)},
    {FIELD(memory_slowdown_celsius)},
    {FIELD(thresholds_from_margin), .flags = FIELD_IF_TRUE},
    {FIELD(ecc_corrected_lifetime)},
    {FIELD(ecc_uncorrected_lifetime)},
    {FIELD(ecc_deferred)},
    {FIELD(repairs), .table = &repair_fields},
    {FIELD(sram_threshold_exceeded)},
    {FIELD(sram_needs_root), .flags = FIELD_IF_TRUE},
    {FIELD(recovery_action)},
    {FIELD(lost), .flags = FIELD_IF_TRUE},
    {FIELD(fabric), .table = &fabric_fields},
    {FIELD(nvlink_errors), .table = &nvlink_error_fields},
    {FIELD(nvlinks_to_best_peer)},
    {FIELD(nvlinks_to_all_peers)},
    {FIELD(xgmi_links)},
    {FIELD(mig_instances), .most = DEVICE_MAX},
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

bool process_holds_memory(const GpuProcess *process) {
    return !IS_KNOWN(process->memory_bytes) || process->memory_bytes.value > TOKEN_MEMORY_BYTES;
}

static void keep_if_raised(FlagFact *flag, FlagFact later) {
    *flag = later.value ? later : *flag;
}

void status_update(DeviceStatus *status, const DeviceStatus *later) {
    note_gain(&status->pcie_replays_gained, status->pcie_replays, later->pcie_replays);
    note_gain(&status->ecc_corrected_gained, status->ecc_corrected, later->ecc_corrected);
    note_gain(&status->ecc_uncorrected_gained, status->ecc_uncorrected, later->ecc_uncorrected);
    NvlinkErrors *const errors = &status->nvlink_errors;
    counter_update(&errors->crc, later->nvlink_errors.crc.total);
    counter_update(&errors->replays, later->nvlink_errors.replays.total);
    counter_update(&errors->recoveries, later->nvlink_errors.recoveries.total);
    counter_update(&errors->failed_recoveries, later->nvlink_errors.failed_recoveries.total);
    keep_if_raised(&status->repairs.pending, later->repairs.pending);
    keep_if_raised(&status->repairs.failed, later->repairs.failed);
    status->recovery_action =
        later->recovery_action.value > 0 ? later->recovery_action : status->recovery_action;
    status->fabric = IS_KNOWN(later->fabric.state) ? later->fabric : status->fabric;
    status->lost |= later->lost;
    const RealFact celsius = later->temperature_celsius;
    if (IS_KNOWN(celsius) && !celsius.implausible && celsius.value > status->highest_celsius.value) {
        status->highest_celsius = celsius;
    }
}

Label describe_throttling(uint64_t reasons) {
    static const char *const names[] = {"idleness",        "application clocks", "the power cap",
                                        "hardware",        "sync boost",         "heat (software)",
                                        "heat (hardware)", "the power brake",    "display clocks"};
    Label text = {{0}};
    for (size_t bit = 0; bit < 63; bit++) {
        if ((reasons >> bit & 1) != 0) {
            TEXT_APPEND(text.text, "%s%s", text.text[0] != '\0' ? ", " : "",
                        bit < COUNT_OF(names) ? names[bit] : "other");
        }
    }
    return reasons == 0 ? label("nothing") : text;
}

const char *describe_recovery(uint64_t action) {
    static const char *const actions[] = {"nothing",
                                          "a reset",
                                          "a reboot of the node",
                                          "its peer traffic to be stopped",
                                          "its work to end, and then a reset",
                                          "its IMEX domain to be recovered",
                                          "a reset of its bus",
                                          "a reboot of the system"};
    return action < COUNT_OF(actions) ? actions[action] : "an action that busmeter does not know";
}
